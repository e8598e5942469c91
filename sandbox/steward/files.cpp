#include "sandbox/steward/files.h"

#include <fcntl.h>
#include <sys/random.h>

#include <algorithm>
#include <cstdio>
#include <stdexcept>
#include <system_error>

#include <fmt/core.h>

#include "grammar/text/text.h"
#include "sandbox/os/io.h"

namespace postern::sandbox::steward {
namespace {

enum class Missing { fails, is_made };

void refuse_link(const struct stat& status) {
  if (S_ISLNK(status.st_mode)) throw std::runtime_error("a part of the path became a link after it was judged");
}

void require_regular(const struct stat& status) {
  refuse_link(status);
  if (S_ISDIR(status.st_mode)) throw std::runtime_error("it is a folder");
  if (!S_ISREG(status.st_mode)) throw std::runtime_error("it is not a regular file");
}

struct stat status_of(const Fd& file) {
  struct stat status{};
  checked(::fstat(file.get(), &status), "cannot look at it");
  return status;
}

Fd enter(const Fd& folder, const std::string& name, Missing missing) {
  const auto open = [&] { return ::openat(folder.get(), name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC); };
  int opened = open();
  if (opened < 0 && errno == ENOENT && missing == Missing::is_made) {
    if (::mkdirat(folder.get(), name.c_str(), 0777) != 0 && errno != EEXIST) checked(-1, "cannot make its folder");
    opened = open();
  }
  Fd entered(checked(opened, "cannot reach it"));
  refuse_link(status_of(entered));
  return entered;
}

// One name at a time, each from the descriptor of the one before.
Fd reach(std::string_view path, Missing missing) {
  Fd place(checked(::open("/", O_PATH | O_CLOEXEC), "cannot open /"));
  for (const std::string_view name : grammar::split(path, "/")) place = enter(place, std::string(name), missing);
  return place;
}

struct Entry {
  Fd folder;
  std::string name;
};

Entry entry_of(const std::string& path, Missing missing) {
  const std::size_t slash = path.rfind('/');
  return {reach(path.substr(0, slash), missing), path == "/" ? "." : path.substr(slash + 1)};
}

std::string draft_name() {
  std::uint64_t number = 0;
  checked(::getrandom(&number, sizeof number, GRND_INSECURE), "cannot name a temporary file");
  return fmt::format(".postern-{:016x}", number);
}

void fill_draft(const Fd& draft, std::string_view bytes, const std::optional<struct stat>& old) {
  if (old) {
    // Only root may give a file away. For anyone else it becomes theirs, as when an editor saves it.
    if (::fchown(draft.get(), old->st_uid, old->st_gid) != 0 && errno != EPERM && errno != EINVAL) {
      checked(-1, "cannot keep its owner");
    }
    checked(::fchmod(draft.get(), old->st_mode & 0777), "cannot keep its permissions");
  }
  checked(write_all(draft.get(), bytes) ? ::fsync(draft.get()) : -1, "cannot write it");
}

}  // namespace

Fd open_folder(const std::string& path) { return reach(path, Missing::fails); }

FilePart read_file(const std::string& path, std::uint64_t offset, std::size_t length) {
  const auto [folder, name] = entry_of(path, Missing::fails);
  require_regular(status_of(enter(folder, name, Missing::fails)));  // To open a device can be to act on it.
  constexpr int flags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
  const Fd file(checked(::openat(folder.get(), name.c_str(), flags), "cannot open it"));
  const struct stat status = status_of(file);
  require_regular(status);

  FilePart part{.file_size = static_cast<std::uint64_t>(status.st_size)};
  std::string block(std::size_t{64} * 1024, '\0');
  while (part.bytes.size() < length) {
    const std::size_t wanted = std::min(block.size(), length - part.bytes.size());
    const auto place = static_cast<off_t>(offset + part.bytes.size());
    const ssize_t count = checked(::pread(file.get(), block.data(), wanted, place), "cannot read it");
    if (count == 0) break;
    part.bytes.append(block, 0, count);
  }
  return part;
}

void write_file(const std::string& path, std::string_view bytes) {
  const auto [folder, name] = entry_of(path, Missing::is_made);
  std::optional<struct stat> old;
  if (struct stat status{}; ::fstatat(folder.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0) {
    require_regular(status);
    checked(::faccessat(folder.get(), name.c_str(), W_OK, 0), "cannot change it");
    old = status;
  }

  const std::string draft = draft_name();
  constexpr int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
  const Fd file(checked(::openat(folder.get(), draft.c_str(), flags, old ? 0600 : 0666), "cannot write in its folder"));
  try {
    fill_draft(file, bytes, old);
    // This replaces a link that has appeared, and never follows it.
    checked(::renameat(folder.get(), draft.c_str(), folder.get(), name.c_str()), "cannot replace it in one step");
  } catch (...) {
    ::unlinkat(folder.get(), draft.c_str(), 0);
    throw;
  }
}

std::optional<struct stat> status_of(const std::string& path) try {
  return status_of(reach(path, Missing::fails));
} catch (const std::system_error& error) {
  if (error.code().value() != ENOENT && error.code().value() != ENOTDIR) throw;
  return std::nullopt;
}

void require_access(std::string path, int mode) {
  std::optional<struct stat> status = status_of(path);
  while (!status) {
    path.resize(path.rfind('/'));
    status = status_of(path);
  }
  if (S_ISSOCK(status->st_mode)) throw std::runtime_error("a placeholder stands there");
  checked(::access(path.empty() ? "/" : path.c_str(), mode), "it is closed");
}

}  // namespace postern::sandbox::steward
