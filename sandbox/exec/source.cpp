#include "sandbox/exec/source.h"

#include <sys/stat.h>

#include "sandbox/os/io.h"

namespace postern::sandbox {
namespace {

Fd standard_error_of(const ExecCall& call) try {
  return Caller(call.thread).standard_error();
} catch (const std::exception&) {
  return {};
}

bool is_seen_by_user(const Fd& stream, std::optional<std::uint64_t> pipe_to_user) {
  struct stat theirs{};
  struct stat ours{};
  if (::fstat(stream.get(), &theirs) != 0) return false;
  if (S_ISFIFO(theirs.st_mode) && theirs.st_ino == pipe_to_user) return true;
  return ::isatty(stream.get()) == 1 ||
         (::fstat(STDERR_FILENO, &ours) == 0 && theirs.st_dev == ours.st_dev && theirs.st_ino == ours.st_ino);
}

}  // namespace

bool LocalExecs::tell(const ExecCall& call, std::string_view text) {
  const Fd stream = standard_error_of(call);
  // Otherwise the thread's number may have passed to another.
  return listener_.is_waiting(call) && write_at_once(stream, text) && is_seen_by_user(stream, pipe_to_user_);
}

bool LocalExecs::is_heard(const ExecCall& call) const {
  return is_seen_by_user(standard_error_of(call), pipe_to_user_);
}

}  // namespace postern::sandbox
