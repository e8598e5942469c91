#include "audit/os/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <memory>
#include <system_error>
#include <utility>

#include <fmt/core.h>

namespace postern::audit {

namespace fs = std::filesystem;

File::File(std::filesystem::path path, int flags, mode_t mode)
    : path_(std::move(path)), fd_(::open(path_.c_str(), flags | O_CLOEXEC | O_NOCTTY, mode)) {
  if (fd_ < 0) fail("open");
}

File File::open_regular(const std::filesystem::path& path) {
  File file(path, O_RDONLY | O_NONBLOCK);
  struct stat status{};
  if (::fstat(file.fd_, &status) < 0) file.fail("inspect");
  if (!S_ISREG(status.st_mode)) throw std::runtime_error(fmt::format("{} is not a regular file", path.string()));
  return file;
}

File::File(File&& other) noexcept : path_(std::move(other.path_)), fd_(std::exchange(other.fd_, -1)) {}

File::~File() {
  if (fd_ >= 0) ::close(fd_);
}

void File::read(const std::function<void(std::string_view)>& take) const {
  constexpr std::size_t piece_bytes = 65536;
  const auto piece = std::make_unique_for_overwrite<char[]>(piece_bytes);
  while (const ssize_t count = TEMP_FAILURE_RETRY(::read(fd_, piece.get(), piece_bytes))) {
    if (count < 0) fail("read");
    take({piece.get(), static_cast<std::size_t>(count)});
  }
}

std::string File::read_small() const {
  constexpr std::size_t max_bytes = 1 << 20;
  std::string bytes;
  read([&](std::string_view piece) {
    bytes += piece;
    if (bytes.size() > max_bytes) {
      throw std::runtime_error(fmt::format("{} is over 1 MiB, so it is no key or checkpoint", path_.string()));
    }
  });
  return bytes;
}

void File::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(::write(fd_, bytes.data(), bytes.size()));
    if (count < 0) fail("write");
    bytes.remove_prefix(count);
  }
}

void File::sync() const {
  if (::fsync(fd_) < 0) fail("write");
}

bool File::lock(int operation) const {
  if (TEMP_FAILURE_RETRY(::flock(fd_, operation)) == 0) return true;
  if (errno != EWOULDBLOCK) fail("lock");
  return false;
}

void File::fail(std::string_view verb) const {
  const int error = errno;
  throw std::system_error(error, std::generic_category(), fmt::format("cannot {} {}", verb, path_.string()));
}

void replace_file(const fs::path& path, const std::function<void(const File&)>& fill, mode_t mode) {
  const fs::path draft = path.string() + ".partial";
  fs::remove(draft);
  try {
    const File file(draft, O_WRONLY | O_CREAT | O_EXCL, mode);
    fill(file);
    file.sync();
    fs::rename(draft, path);
  } catch (const std::exception&) {
    std::error_code ignored;
    fs::remove(draft, ignored);
    throw;
  }
}

void replace_file(const fs::path& path, std::string_view bytes, mode_t mode) {
  replace_file(path, [&](const File& file) { file.write(bytes); }, mode);
}

std::optional<std::string> read_if_there(const fs::path& path) try {
  return File::open_regular(path).read_small();
} catch (const std::system_error& error) {
  if (error.code() != std::errc::no_such_file_or_directory) throw;
  return std::nullopt;
}

bool is_there(const fs::path& path) {
  std::error_code error;
  const fs::file_status status = fs::symlink_status(path, error);
  if (!fs::status_known(status)) throw std::system_error(error, fmt::format("cannot look for {}", path.string()));
  return fs::exists(status);
}

void sync_folder(const fs::path& folder) { File(folder / ".", O_RDONLY | O_DIRECTORY).sync(); }

void make_private_folders(const fs::path& folder) {
  std::error_code unknown;
  if (folder.empty() || fs::is_directory(folder, unknown)) return;
  make_private_folders(folder.parent_path());
  if (::mkdir(folder.c_str(), S_IRWXU) < 0 && errno != EEXIST) {
    const int error = errno;
    throw std::system_error(error, std::generic_category(), fmt::format("cannot make {}", folder.string()));
  }
  sync_folder(fs::absolute(folder).parent_path());
}

DraftFolder::DraftFolder(fs::path path) : path_(std::move(path)) { make_private_folders(path_); }

DraftFolder::~DraftFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace postern::audit
