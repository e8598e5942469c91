#include "sandbox/mounts/host_files.h"

#include <dirent.h>
#include <linux/openat2.h>
#include <pwd.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <future>

#include <fmt/core.h>

#include "grammar/text/text.h"
#include "sandbox/os/io.h"
#include "sandbox/plan/paths.h"

namespace postern::sandbox {
namespace {

FileKind kind_of_type(unsigned type) {
  if (type == DT_DIR) return FileKind::folder;
  return type == DT_LNK ? FileKind::link : FileKind::file;
}

FileKind kind_at(int folder, const char* path) {
  struct stat status{};
  if (::fstatat(folder, path, &status, AT_SYMLINK_NOFOLLOW) == 0) return kind_of_type(IFTODT(status.st_mode));
  return is_missing_error() ? FileKind::missing : FileKind::unknown;
}

}  // namespace

FileKind HostSnapshot::kind_of(const std::string& path) const { return kind_at(AT_FDCWD, spelled(path).c_str()); }

Listing HostSnapshot::list(const std::string& folder) const {
  const Fd opened(::open(spelled(folder).c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (opened) return list_entries(opened);
  if (errno == ENOENT) return std::vector<FolderEntry>();
  return std::nullopt;
}

// Most of a large walk is the kernel's time for these, so two threads share them.
std::vector<Listing> HostSnapshot::list_each(std::span<const std::string> folders) const {
  constexpr std::size_t worth_a_thread = 64;
  if (folders.size() < worth_a_thread) return Snapshot::list_each(folders);
  const std::size_t half = folders.size() / 2;
  auto others = std::async([&] { return Snapshot::list_each(folders.subspan(half)); });
  std::vector<Listing> listings = Snapshot::list_each(folders.first(half));
  std::ranges::move(others.get(), std::back_inserter(listings));
  return listings;
}

std::string HostSnapshot::link_target(const std::string& link) const { return std::filesystem::read_symlink(link); }

std::optional<std::string> HostSnapshot::text_of(const std::string& file) const {
  // Merely opening a device can set it off.
  struct stat status{};
  if (::lstat(file.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return read_small_file(Fd(::open(file.c_str(), O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC)));
}

std::optional<std::string> read_small_file(const Fd& file) {
  constexpr off_t max_size = 1 << 20;
  struct stat status{};
  if (::fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > max_size) return std::nullopt;
  std::string text(status.st_size, '\0');
  if (::read(file.get(), text.data(), text.size()) != status.st_size) return std::nullopt;
  return text;
}

Fd open_plainly(const Fd& root, std::string_view path, int flags) {
  const std::string relative = path.empty() ? "." : std::string(path.substr(1));
  open_how how{.flags = static_cast<unsigned>(flags | O_NOFOLLOW | O_CLOEXEC), .resolve = RESOLVE_NO_SYMLINKS};
  return Fd(static_cast<int>(::syscall(SYS_openat2, root.get(), relative.c_str(), &how, sizeof how)));
}

Fd open_root() { return Fd(checked(::open("/", O_PATH | O_CLOEXEC), "cannot open /")); }

bool lock_patiently(const Fd& file, int kind) {
  constexpr int patience_milliseconds = 10000;
  for (int waited = 0; ::flock(file.get(), kind | LOCK_NB) != 0; ++waited) {
    if (errno != EWOULDBLOCK || waited == patience_milliseconds) return false;
    ::usleep(1000);
  }
  return true;
}

bool is_missing_error() { return errno == ENOENT || errno == ENOTDIR; }

Listing list_entries(const Fd& folder) {
  std::vector<FolderEntry> entries;
  alignas(dirent64) std::array<char, 32768> buffer;  // NOLINT(*-member-init): clearing it for each folder is slow.
  while (const auto size = ::getdents64(folder.get(), buffer.data(), buffer.size())) {
    if (size < 0) return errno == ENOENT ? std::optional(entries) : std::nullopt;
    for (ssize_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(&buffer[at]);
      at += entry->d_reclen;
      const std::string_view name = entry->d_name;
      if (name == "." || name == "..") continue;
      entries.push_back({std::string(name), entry->d_type == DT_UNKNOWN ? kind_at(folder.get(), entry->d_name)
                                                                        : kind_of_type(entry->d_type)});
    }
  }
  return entries;
}

void fail_to(std::string_view verb, std::string_view path) {
  const int error = errno;
  throw std::system_error(error, std::generic_category(),
                          fmt::format("cannot {} {}", verb, grammar::printable(spelled(path))));
}

std::vector<std::string> HostSnapshot::named_git_configs() const {
  std::vector<std::string> files;
  for (const auto& [name, rest] :
       {std::pair("GIT_CONFIG_SYSTEM", ""), {"GIT_CONFIG_GLOBAL", ""}, {"XDG_CONFIG_HOME", "/git/config"}}) {
    if (const std::string value = own_variable(name); value.starts_with('/')) files.push_back(value + rest);
  }
  return files;
}

std::optional<std::string> HostSnapshot::home_of(const std::string& user) const {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> texts{};
  ::getpwnam_r(user.c_str(), &entry, texts.data(), texts.size(), &found);
  return found != nullptr ? std::optional<std::string>(found->pw_dir) : std::nullopt;
}

}  // namespace postern::sandbox
