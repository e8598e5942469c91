#include "sandbox/microvm/backend.h"

#include <array>
#include <cstdlib>
#include <filesystem>

#include <fmt/core.h>

#include "grammar/text/diagnostic.h"
#include "sandbox/bubblewrap/backend.h"
#include "sandbox/bubblewrap/bubblewrap.h"
#include "sandbox/guest/guest.h"
#include "sandbox/microvm/boot/cache.h"
#include "sandbox/microvm/machine.h"
#include "sandbox/microvm/qemu.h"
#include "sandbox/mounts/mounted_policy.h"
#include "sandbox/os/io.h"

namespace postern::sandbox::microvm {
namespace {

namespace fs = std::filesystem;
using grammar::BadValue;

constexpr unsigned default_cpus = 2;
constexpr std::uint64_t default_memory_mib = 2048;
constexpr std::uint64_t least_memory_mib = 256;

constexpr std::array system_folders{"/usr", "/etc", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"};

void require_unplanted(const Site& site, const std::string& path) {
  if (!site.could_be_planted(path)) return;
  throw BadValue(fmt::format("the microVM needs {}, which a confined command could have written", path),
                 "keep it outside the workspace and every writable path");
}

// It has nothing but the system folders to run from.
std::string find_qemu(const Site& site) {
  for (const char* path : {"/usr/local/bin/qemu-system-x86_64", "/usr/bin/qemu-system-x86_64"}) {
    if (::access(path, X_OK) != 0) continue;
    require_unplanted(site, path);
    return path;
  }
  throw BadValue("there is no `qemu-system-x86_64` in /usr/bin or /usr/local/bin",
                 "install QEMU, as with `sudo apt install qemu-system-x86`");
}

Kernel find_trusted_kernel(const Site& site) {
  const std::string named = own_variable(kernel_variable);
  Kernel kernel = find_kernel(named.empty() ? "/" : fs::absolute(named));
  require_unplanted(site, kernel.image);
  for (const fs::path& module : kernel.modules) require_unplanted(site, module);
  return kernel;
}

Hardware size_hardware(const BackendOptions& options) {
  Hardware hardware{.processor = choose_processor(own_variable(accelerator_variable)),
                    .cpus = options.cpus.value_or(default_cpus),
                    .memory_mib = options.memory_mib.value_or(default_memory_mib)};
  if (hardware.memory_mib < least_memory_mib) {
    throw BadValue(fmt::format("a microVM needs at least {} MiB of memory", least_memory_mib));
  }
  return hardware;
}

// What the guest gets of the host. QEMU gets the same, and no more.
struct View {
  explicit View(const Guest& guest) {
    for (const char* path : system_folders) {
      if (fs::is_symlink(path)) {
        excerpt.links.push_back({path, fs::read_symlink(path)});
      } else if (fs::is_directory(path)) {
        exports.push_back({path, {path}});
      }
    }
    for (const SharedFolder& folder : guest.shared) {
      exports.push_back({folder.host, {folder.guest, folder.guest == guest_workspace}});
    }
    for (const Export& each : exports) excerpt.folders.insert(each.host_path);
  }

  std::vector<Export> exports;
  Excerpt excerpt{.rewritten = {{"/etc/passwd", passwd_with_agent}, {"/etc/group", group_with_agent}}};
};

// The guest sees the owners that QEMU sees. So the host's user gets the number of the guest's, and owns the workspace.
SandboxOptions sandbox_options(const Site& site, const Hardware& hardware, const BootFiles& boot, uid_t user) {
  SandboxOptions options{.stage = {.weaker_nesting = stage_options(site.loaded.policy->settings()).weaker_nesting},
                         .arguments = {"--uid", std::to_string(user), "--gid", std::to_string(user), "--ro-bind-fd",
                                       std::to_string(boot.kernel.get()), kernel_path, "--ro-bind-fd",
                                       std::to_string(boot.initramfs.get()), initramfs_path},
                         .descriptors = {boot.kernel.get(), boot.initramfs.get()}};
  if (!hardware.processor.emulated_because) {
    options.arguments.insert(options.arguments.end(), {"--dev-bind", kvm_device, kvm_device});
  }
  return options;
}

std::vector<std::string> tools_of(const Site& site) {
  return site.options.tools ? std::vector{*site.options.tools} : std::vector<std::string>();
}

class MicroVm final : public Backend {
 public:
  explicit MicroVm(const Site& site)
      : hardware_(size_hardware(site.options)),
        qemu_(find_qemu(site)),
        kernel_(find_trusted_kernel(site)),
        bubblewrap_(find_bubblewrap(site).path),
        guest_(Guest::of(site)),
        view_(guest_),
        files_(as_mounts_see_it(site.loaded, tools_of(site)), site.places, site.time, site.fields, view_.excerpt) {
    hardware_.exports = view_.exports;
    Setup setup{.user = site.options.user == GuestUser::root ? 0 : agent_id,
                .user_namespaces = stage_options(site.loaded.policy->settings()).user_namespaces,
                .links = view_.excerpt.links};
    for (const Export& each : view_.exports) setup.shares.push_back(each.share);
    const BootFiles boot = open_boot_files(kernel_, site.places.state);
    auto sandbox = launch_bubblewrap(bubblewrap_, files_, sandbox_options(site, hardware_, boot, setup.user));
    machine_ = std::make_unique<Machine>(std::move(sandbox), qemu_words(qemu_, hardware_), std::move(setup));
  }

  std::string program() const override {
    return fmt::format("QEMU ({}) with {}, and Linux {}", qemu_,
                       hardware_.processor.emulated_because ? "software emulation" : "KVM", kernel_.release);
  }
  Confinement& confinement() override { return *machine_; }
  void close() override { machine_.reset(); }
  FileWall* files() override { return &files_; }
  const Guest* guest() const override { return &guest_; }
  std::vector<std::string> own_program() const override { return {files_.own_program()}; }

  std::vector<std::string> warnings() const override {
    const std::optional<std::string>& cause = hardware_.processor.emulated_because;
    if (!cause) return {};
    return {"the microVM runs on software emulation, which is slow, since " + *cause};
  }

 private:
  Hardware hardware_;
  std::string qemu_;
  Kernel kernel_;
  std::string bubblewrap_;
  Guest guest_;
  View view_;
  FileWall files_;
  std::unique_ptr<Machine> machine_;
};

}  // namespace
}  // namespace postern::sandbox::microvm

namespace postern::sandbox {

std::unique_ptr<Backend> make_microvm(const Site& site) { return std::make_unique<microvm::MicroVm>(site); }

}  // namespace postern::sandbox
