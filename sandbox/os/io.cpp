#include "sandbox/os/io.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <array>
#include <cstdlib>
#include <stdexcept>

namespace postern::sandbox {

Fd memory_file(std::string_view content) {
  Fd file(checked(::memfd_create("postern", MFD_CLOEXEC), "cannot make a file in memory"));
  checked(write_all(file.get(), content) ? ::lseek(file.get(), 0, SEEK_SET) : -1, "cannot write a file in memory");
  return file;
}

std::string content_of(const Fd& file) {
  struct stat status{};
  checked(::fstat(file.get(), &status), "cannot read a file");
  std::string content(status.st_size, '\0');
  content.resize(checked(::pread(file.get(), content.data(), content.size(), 0), "cannot read a file"));
  return content;
}

PipeEnds make_pipe(int flags) {
  std::array<int, 2> ends{};
  checked(::pipe2(ends.data(), O_CLOEXEC | flags), "cannot make a pipe");
  return {Fd(ends[0]), Fd(ends[1])};
}

bool is_same_file(const Fd& one, const Fd& other) {
  struct stat first{};
  struct stat second{};
  return ::fstat(one.get(), &first) == 0 && ::fstat(other.get(), &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

std::string own_variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value != nullptr ? value : "";
}

Fd duplicate(int fd) { return Fd(checked(::fcntl(fd, F_DUPFD_CLOEXEC, 3), "cannot copy a descriptor")); }

void make_nonblocking(const Fd& file) {
  checked(::fcntl(file.get(), F_SETFL, O_NONBLOCK), "cannot make a descriptor non-blocking");
}

bool write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(fd, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(written);
    } else if (errno == EAGAIN) {
      pollfd room{.fd = fd, .events = POLLOUT};
      ::poll(&room, 1, -1);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

bool write_at_once(const Fd& file, std::string_view bytes) {
  const auto is_all = [&](ssize_t written) { return written == std::ssize(bytes); };
  const auto write_to = [&](const Fd& target) { return is_all(::write(target.get(), bytes.data(), bytes.size())); };
  struct stat status{};
  if (::fstat(file.get(), &status) != 0 || (::fcntl(file.get(), F_GETFL) & O_ACCMODE) == O_RDONLY) return false;
  if (S_ISREG(status.st_mode)) return write_to(file);
  if (S_ISSOCK(status.st_mode)) {
    return is_all(::send(file.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL));
  }
  if (S_ISFIFO(status.st_mode)) {
    // Another user's pipe cannot be opened again, but a splice need not wait whatever the pipe's flags are.
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_NONBLOCK | O_CLOEXEC) != 0) return false;
    const Fd source(ends[0]);
    return write_to(Fd(ends[1])) &&
           is_all(::splice(source.get(), nullptr, file.get(), nullptr, bytes.size(), SPLICE_F_NONBLOCK));
  }
  const std::string name = "/proc/self/fd/" + std::to_string(file.get());
  return ::isatty(file.get()) == 1 && write_to(Fd(::open(name.c_str(), O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)));
}

bool becomes_readable(int fd, std::chrono::milliseconds patience) {
  pollfd watched{.fd = fd, .events = POLLIN};
  return checked(TEMP_FAILURE_RETRY(::poll(&watched, 1, static_cast<int>(patience.count()))), "cannot wait") > 0;
}

std::string nul_terminated(const std::vector<std::string>& words) {
  std::string bytes;
  for (const std::string& word : words) {
    // It would split the word, and the second half could be taken for an option.
    if (word.find('\0') != std::string::npos) throw std::invalid_argument("an argument contains a NUL byte");
    bytes.append(word).push_back('\0');
  }
  return bytes;
}

std::vector<char*> exec_list(std::vector<std::string>& words) {
  std::vector<char*> list;
  list.reserve(words.size() + 1);
  for (std::string& word : words) list.push_back(word.data());
  list.push_back(nullptr);
  return list;
}

}  // namespace postern::sandbox
