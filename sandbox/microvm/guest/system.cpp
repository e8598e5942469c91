#include "sandbox/microvm/guest/system.h"

#include <fcntl.h>
#include <net/if.h>
#include <poll.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <chrono>
#include <filesystem>
#include <thread>

#include <fmt/core.h>

#include "sandbox/guest/guest.h"
#include "sandbox/mounts/backstage.h"
#include "sandbox/network/system_files.h"
#include "sandbox/os/io.h"

namespace postern::sandbox::microvm {
namespace {

namespace fs = std::filesystem;

constexpr const char* new_root = "/new";
constexpr unsigned long no_privilege = MS_NOSUID | MS_NODEV;

void mount_at(const std::string& path, const std::string& source, const char* type, unsigned long flags,
              const std::string& options = {}) {
  if (type != nullptr) fs::create_directories(path);
  checked(::mount(source.c_str(), path.c_str(), type, flags, options.c_str()), "cannot mount " + path);
}

void load_modules() {
  for (int place = 0;; ++place) {
    const Fd file(::open(fmt::format("{}/{}", modules_folder, place).c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) return;
    checked(::syscall(SYS_finit_module, file.get(), "", 0), "cannot load a module of the kernel");
  }
}

// The first number in its name depends on the order in which devices were found.
Fd open_port() {
  for (const fs::directory_entry& entry : fs::directory_iterator("/dev")) {
    if (entry.path().filename().string().starts_with("vport")) {
      return Fd(::open(entry.path().c_str(), O_RDWR | O_CLOEXEC));
    }
  }
  return {};
}

bool has_input(const Fd& port) {
  pollfd watched{.fd = port.get(), .events = POLLIN};
  return ::poll(&watched, 1, 0) > 0 && watched.revents == POLLIN;
}

// Nothing of the workspace is cached, so each side sees the other's changes at once.
void mount_share(const Share& share, std::size_t index) {
  mount_at(new_root + share.guest_path, share_tag(index), "9p", no_privilege | (share.is_writable ? 0 : MS_RDONLY),
           fmt::format("trans=virtio,version=9p2000.L,msize=512000,access=client,cache={}",
                       share.is_writable ? "mmap" : "loose"));
}

void build_dev(uid_t user) {
  mount_at("/dev/pts", "devpts", "devpts", MS_NOSUID | MS_NOEXEC, "ptmxmode=0666,mode=0620");
  mount_at("/dev/shm", "tmpfs", "tmpfs", no_privilege);
  fs::create_symlink("/proc/self/fd", "/dev/fd");
  fs::create_symlink("/proc/self/fd/0", "/dev/stdin");
  fs::create_symlink("/proc/self/fd/1", "/dev/stdout");
  fs::create_symlink("/proc/self/fd/2", "/dev/stderr");
  fs::create_directory(backstage_door);  // By this, Postern knows that it is inside a run.
  const std::string given = Guest().given_folder;
  fs::create_directory(given);
  checked(::chown(given.c_str(), user, user), "cannot hand over " + given);
}

void place_own_program() {
  const std::string path = new_root + std::string(spare_program_path);
  const Fd place(checked(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0), "cannot make " + path));
  mount_at(path, init_path, nullptr, MS_BIND);
  mount_at(path, "", nullptr, MS_BIND | MS_REMOUNT | MS_RDONLY);
}

void raise_loopback() {
  const char* const failure = "cannot bring the loopback up";
  const Fd socket(checked(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), failure));
  ifreq request{};
  std::string_view("lo").copy(request.ifr_name, IFNAMSIZ - 1);
  request.ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING;
  checked(::ioctl(socket.get(), SIOCSIFFLAGS, &request), failure);
}

void set_limits(const Setup& setup) {
  constexpr rlimit usual_descriptors{.rlim_cur = 1024, .rlim_max = 524288};  // As systemd sets them.
  checked(::setrlimit(RLIMIT_NOFILE, &usual_descriptors), "cannot raise the limit on open files");
  if (setup.user_namespaces) return;
  const char* const failure = "cannot forbid user namespaces";
  const Fd most(checked(::open("/proc/sys/user/max_user_namespaces", O_WRONLY | O_CLOEXEC), failure));
  checked(write_all(most.get(), "0") ? 0 : -1, failure);
}

}  // namespace

// The port is announced some time after its driver is loaded, and nothing can be waited on until then.
Fd open_wire() {
  constexpr std::chrono::milliseconds between_looks{2};
  mount_at("/dev", "devtmpfs", "devtmpfs", MS_NOSUID);
  load_modules();
  Fd port = open_port();
  for (; !has_input(port); std::this_thread::sleep_for(between_looks)) {
    if (!port) port = open_port();
  }
  return port;
}

void mount_proc() { mount_at("/proc", "proc", "proc", no_privilege | MS_NOEXEC); }

void build_system(const Setup& setup) {
  const std::string root = new_root;
  constexpr std::string_view name = "localhost";
  checked(::sethostname(name.data(), name.size()), "cannot set the host name");
  raise_loopback();
  build_dev(setup.user);

  mount_at(root, "tmpfs", "tmpfs", no_privilege, "mode=0755");
  for (std::size_t index = 0; index < setup.shares.size(); ++index) mount_share(setup.shares[index], index);
  for (const SymbolicLink& link : setup.links) fs::create_symlink(link.target, root + link.path);
  for (const char* path : {"/tmp", "/var/tmp", "/run"}) mount_at(root + path, "tmpfs", "tmpfs", no_privilege);
  mount_at(root + guest_home, "tmpfs", "tmpfs", no_privilege, fmt::format("mode=0700,uid={0},gid={0}", setup.user));
  mount_at(root + "/sys", "sysfs", "sysfs", no_privilege | MS_NOEXEC | MS_RDONLY);
  place_own_program();
  fs::create_directory(root + "/dev");
  mount_at(root + "/dev", "/dev", nullptr, MS_MOVE);

  fs::current_path(root);
  mount_at("/", ".", nullptr, MS_MOVE);
  checked(::chroot(".") == 0 ? ::chdir("/") : -1, "cannot enter the new root");
  mount_proc();
  set_limits(setup);
  mount_at("/", "", nullptr, MS_REMOUNT | MS_RDONLY | no_privilege);
}

}  // namespace postern::sandbox::microvm
