#include "sandbox/exec/caller_view.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>

#include <array>

#include <climits>
#include <fmt/core.h>

#include "grammar/text/diagnostic.h"
#include "sandbox/plan/paths.h"

namespace postern::sandbox {
namespace {

constexpr std::string_view cannot_examine = "cannot examine its file";
constexpr std::size_t examined_bytes = 256;  // BINPRM_BUF_SIZE

// Capabilities belong to a thread, and the permitted ones can be taken up again.
void use_capabilities(bool used) {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  if (::syscall(SYS_capget, &header, sets.data()) != 0) return;
  for (auto& set : sets) set.effective = used ? set.permitted : 0;
  ::syscall(SYS_capset, &header, sets.data());
}

// Tells what the caller's own look-up would meet from a fault of ours, such as having no descriptor left.
[[noreturn]] void throw_lookup_error() {
  const int error = errno;
  for (const int shared : {ENOENT, ENOTDIR, EACCES, ELOOP, ENAMETOOLONG}) {
    if (error == shared) throw ExecFails(error);
  }
  throw std::system_error(error, std::generic_category(), std::string(cannot_examine));
}

struct stat status_of(const Fd& file) {
  struct stat status{};
  checked(::fstat(file.get(), &status), cannot_examine);
  return status;
}

struct statfs mount_of(const Fd& file) {
  struct statfs mount{};
  checked(::fstatfs(file.get(), &mount), cannot_examine);
  return mount;
}

bool is_in_proc(const Fd& file) { return mount_of(file).f_type == PROC_SUPER_MAGIC; }
bool is_on_writable_mount(const Fd& file) { return (mount_of(file).f_flags & ST_RDONLY) == 0; }

std::string read_link(const Fd& folder, const std::string& name) {
  std::array<char, PATH_MAX> target{};
  const ssize_t size = ::readlinkat(folder.get(), name.c_str(), target.data(), target.size());
  if (size < 0) throw_lookup_error();
  return {target.data(), static_cast<std::size_t>(size)};
}

// Only for links in /proc, which lead straight to an open file and not through a path.
Fd open_through(const Fd& folder, const std::string& link) {
  Fd file(::openat(folder.get(), link.c_str(), O_PATH | O_CLOEXEC));
  if (!file) throw_lookup_error();
  return file;
}

std::string start_of(const Fd& program, const std::string& path) {
  const std::string failure = fmt::format("cannot read {}, to see whether it is a script", path);
  // Without O_NONBLOCK, a lease on the file would make this wait.
  const std::string name = fmt::format("/proc/self/fd/{}", program.get());
  const Fd file(checked(::open(name.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC), failure));
  std::string start(examined_bytes, '\0');
  checked(::read(file.get(), start.data(), start.size()), failure);
  return start;
}

bool is_executable(const Fd& file) {
  return S_ISREG(status_of(file).st_mode) && ::faccessat(file.get(), "", X_OK, AT_EMPTY_PATH | AT_EACCESS) == 0;
}

}  // namespace

CallerView::CallerView(const Caller& caller, Privilege privilege)
    : caller_(caller), root_(checked(::openat(caller.folder().get(), "root", O_PATH | O_CLOEXEC), cannot_examine)) {
  if (privilege == Privilege::drop) use_capabilities(false);
}

CallerView::~CallerView() { use_capabilities(true); }

// The path's last name may be a link, which is then what is opened. No other may be.
Fd CallerView::try_open(const std::string& path) const {
  const open_how how{.flags = O_PATH | O_NOFOLLOW | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS};
  return Fd(static_cast<int>(::syscall(SYS_openat2, root_.get(), path.c_str(), &how, sizeof how)));
}

Fd CallerView::open(const std::string& path) const {
  Fd file = try_open(path);
  if (!file) throw_lookup_error();
  return file;
}

// The text of a link in /proc is only a description. It counts if it leads to the same file.
std::optional<std::string> CallerView::path_behind(const Fd& folder, const std::string& link) const {
  std::string path = read_link(folder, link);
  const struct stat real = status_of(open_through(folder, link));
  if (const Fd named = path.starts_with('/') ? try_open(path) : Fd()) {
    const struct stat found = status_of(named);
    if (found.st_dev == real.st_dev && found.st_ino == real.st_ino) return path;
  }
  if (S_ISDIR(real.st_mode)) throw ExecFails(ENOENT);  // What a path through it reaches could not be named.
  return std::nullopt;
}

std::string CallerView::absolute(int folder, const std::string& path) const {
  if (path.starts_with('/')) return path;
  const std::string link = folder == AT_FDCWD ? "cwd" : fmt::format("fd/{}", folder);
  const std::string start = path_behind(caller_.folder(), link).value_or("/proc/thread-self/" + link);
  return path.empty() ? start : start + "/" + path;
}

std::optional<std::string> CallerView::link_target(const std::string& path) const {
  if (path == "/proc/self" || path == "/proc/thread-self") {
    struct stat ours{};
    const bool is_hosts = ::stat("/proc", &ours) == 0 && ours.st_dev == status_of(open("/proc")).st_dev;
    const pid_t process = is_hosts ? caller_.outer_process() : caller_.inner_process();
    if (path == "/proc/self") return std::to_string(process);
    return fmt::format("{}/task/{}", process, is_hosts ? caller_.outer_thread() : caller_.inner_thread());
  }
  const Fd file = open(path);
  if (!S_ISLNK(status_of(file).st_mode)) return std::nullopt;
  // The folder tells which mount this is, since 9p cannot say that of a link.
  const Fd folder = open(std::string(parent_of(path)) + "/");
  const struct statfs mount = mount_of(folder);
  if (mount.f_type == PROC_SUPER_MAGIC) return path_behind(folder, std::string(last_name_of(path)));
  met_writable_link_ = met_writable_link_ || (mount.f_flags & ST_RDONLY) == 0;
  return read_link(file, "");
}

bool CallerView::is_program(const std::string& path) const {
  const Fd file = try_open(path);
  return file && is_executable(file);
}

Fd CallerView::open_followed(const std::string& path) const try {
  return open(policy::follow_links(*this, path).back());
} catch (const grammar::BadValue&) {
  throw ExecFails(ELOOP);
}

ProgramFile CallerView::open_program(const std::string& path) const try {
  met_writable_link_ = false;
  ProgramFile program{.paths = policy::follow_links(*this, path)};
  const std::string end = program.paths.back();
  Fd file = open(end);
  if (S_ISLNK(status_of(file).st_mode) && is_in_proc(file)) {
    const std::string description = read_link(file, "");
    program.paths.push_back(description.substr(0, description.rfind(" (deleted)")));
    program.has_no_path = true;
    file = open_through(open(std::string(parent_of(end))), std::string(last_name_of(end)));
  }
  if (!is_executable(file)) throw ExecFails(EACCES);
  program.start = start_of(file, end);
  program.is_on_writable_mount = !is_on_writable_mount(root_) && (met_writable_link_ || is_on_writable_mount(file));
  return program;
} catch (const grammar::BadValue&) {
  throw ExecFails(ELOOP);
}

}  // namespace postern::sandbox
