#include "sandbox/microvm/qemu.h"

#include <fmt/core.h>

#include "sandbox/microvm/guest/init.h"

namespace postern::sandbox::microvm {
namespace {

// A single comma would begin another option.
std::string as_option_value(std::string_view text) {
  std::string value;
  for (const char c : text) value.append(c == ',' ? 2 : 1, c);
  return value;
}

std::string kernel_line(const Processor& processor) {
  // With `panic` and `reboot`, a guest that fails ends QEMU.
  std::string line = "console=ttyS0 loglevel=1 panic=-1 reboot=t cryptomgr.notests no_timer_check";
  if (processor.emulated_because) {
    line += fmt::format(" tsc=reliable tsc_early_khz={} mitigations=off", processor.counter_khz);
  }
  return fmt::format("{} -- {}", line, init_flag);
}

}  // namespace

std::vector<std::string> qemu_words(const std::string& program, const Hardware& hardware) {
  std::vector<std::string> words{program, "-nodefaults", "-no-user-config", "-no-reboot"};
  const auto add = [&](const char* option, const std::string& value) { words.insert(words.end(), {option, value}); };
  const bool is_emulated = hardware.processor.emulated_because.has_value();
  add("-machine", "microvm,pit=on,pic=on,rtc=on");
  add("-accel", is_emulated ? "tcg" : "kvm");
  // Without RDRAND, the first program that wants random numbers would wait for them.
  add("-cpu", is_emulated ? "qemu64,+ssse3,+sse4.1,+sse4.2,+popcnt,+rdrand" : "host");
  add("-smp", std::to_string(hardware.cpus));
  add("-m", fmt::format("{}M", hardware.memory_mib));
  add("-sandbox", "on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny");
  add("-display", "none");
  add("-nic", "none");
  add("-kernel", kernel_path);
  add("-initrd", initramfs_path);
  add("-append", kernel_line(hardware.processor));
  add("-chardev", "file,id=console,path=/proc/self/fd/1");
  add("-serial", "chardev:console");
  add("-chardev", "socket,id=wire,fd=0");
  add("-device", "virtio-serial-device,max_ports=2");
  add("-device", "virtserialport,chardev=wire");
  for (std::size_t index = 0; index < hardware.exports.size(); ++index) {
    const auto& [host_path, share] = hardware.exports[index];
    // Covers lie on another device than what they cover, so their inode numbers must be told apart.
    add("-fsdev", fmt::format("local,id={},security_model=none,multidevs=remap,readonly={},path={}", share_tag(index),
                              share.is_writable ? "off" : "on", as_option_value(host_path)));
    add("-device", fmt::format("virtio-9p-device,fsdev={0},mount_tag={0}", share_tag(index)));
  }
  return words;
}

}  // namespace postern::sandbox::microvm
