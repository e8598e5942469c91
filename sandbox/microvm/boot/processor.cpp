#include "sandbox/microvm/boot/processor.h"

#include <fcntl.h>
#include <linux/kvm.h>
#include <sys/ioctl.h>

#include <chrono>
#include <cstring>
#include <thread>

#include <fmt/core.h>

#include "grammar/text/diagnostic.h"
#include "sandbox/os/fd.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace postern::sandbox::microvm {

#ifdef __x86_64__
namespace {

using Clock = std::chrono::steady_clock;

bool has_feature(unsigned leaf, unsigned bit_of_ecx) {
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
  return __get_cpuid(leaf, &eax, &ebx, &ecx, &edx) != 0 && (ecx & (1U << bit_of_ecx)) != 0;
}

// Inside another virtual machine the device is often there, and good for nothing.
std::optional<std::string> obstacle_to_kvm() {
  const bool has_vmx_or_svm = has_feature(1, 5) || has_feature(0x80000001, 2);
  if (!has_vmx_or_svm) return "this processor offers no virtualisation";
  const Fd device(::open(kvm_device, O_RDWR | O_CLOEXEC));
  if (!device) return fmt::format("{} cannot be opened ({})", kvm_device, std::strerror(errno));
  const Fd machine(static_cast<int>(TEMP_FAILURE_RETRY(::ioctl(device.get(), KVM_CREATE_VM, 0))));
  if (machine && Fd(::ioctl(machine.get(), KVM_CREATE_VCPU, 0))) return std::nullopt;
  return fmt::format("KVM cannot make a machine ({})", std::strerror(errno));
}

struct Reading {
  Clock::time_point time;
  std::uint64_t count = 0;
};

// Of a few tries, the one that was interrupted least.
Reading read_counter() {
  constexpr int tries = 8;
  Reading best;
  Clock::duration shortest = Clock::duration::max();
  for (int done = 0; done < tries; ++done) {
    const Reading reading{Clock::now(), __builtin_ia32_rdtsc()};
    if (const Clock::duration taken = Clock::now() - reading.time; taken < shortest) {
      shortest = taken;
      best = reading;
    }
  }
  return best;
}

std::uint64_t measure_counter_khz() {
  constexpr std::chrono::milliseconds interval{5};
  constexpr std::uint64_t nanoseconds_in_a_millisecond = 1'000'000;
  const Reading first = read_counter();
  std::this_thread::sleep_for(interval);
  const Reading second = read_counter();
  return (second.count - first.count) * nanoseconds_in_a_millisecond /
         std::chrono::nanoseconds(second.time - first.time).count();
}

}  // namespace

Processor choose_processor(const std::string& wanted) {
  if (wanted == "emulation") return {fmt::format("{} asks for that", accelerator_variable), measure_counter_khz()};
  if (!wanted.empty() && wanted != "auto" && wanted != "kvm") {
    throw grammar::BadValue(fmt::format("{} cannot be `{}`", accelerator_variable, wanted),
                            "it is `auto`, `kvm` or `emulation`");
  }
  const std::optional<std::string> obstacle = obstacle_to_kvm();
  if (!obstacle) return {};
  if (wanted != "kvm") return {obstacle, measure_counter_khz()};
  throw grammar::BadValue(fmt::format("{} asks for KVM, but {}", accelerator_variable, *obstacle),
                          "unset it to fall back on emulation");
}
#else
Processor choose_processor(const std::string& /*wanted*/) {
  throw grammar::BadValue("the backend `microvm` needs an x86-64 machine", "use `sandbox` or `container`");
}
#endif

}  // namespace postern::sandbox::microvm
