#include "sandbox/os/forked.h"

#include <fcntl.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <csignal>

#include <fmt/core.h>

#include "sandbox/os/fd.h"

namespace postern::sandbox {
namespace {

Fd namespace_of(pid_t member, std::string_view kind, std::string_view failure) {
  return Fd(checked(::open(fmt::format("/proc/{}/ns/{}", member, kind).c_str(), O_RDONLY | O_CLOEXEC), failure));
}

bool is_ours(const Fd& space, std::string_view kind, std::string_view failure) {
  struct stat theirs{};
  struct stat ours{};
  checked(::fstat(space.get(), &theirs), failure);
  checked(::stat(fmt::format("/proc/self/ns/{}", kind).c_str(), &ours), failure);
  return theirs.st_dev == ours.st_dev && theirs.st_ino == ours.st_ino;
}

}  // namespace

void detach(int channel) {
  sigset_t all{};
  ::sigfillset(&all);
  ::sigprocmask(SIG_SETMASK, &all, nullptr);
  ::setsid();
  ::umask(0);
  if (channel > 0) ::close_range(0, channel - 1, 0);
  ::close_range(channel + 1, ~0U, 0);
}

bool shares_namespace(pid_t member, std::string_view kind) {
  constexpr std::string_view failure = "cannot look at a process's namespaces";
  return is_ours(namespace_of(member, kind, failure), kind, failure);
}

void join_namespace(pid_t member, std::string_view kind, std::string_view failure) {
  const Fd space = namespace_of(member, kind, failure);
  const Fd owner(checked(::ioctl(space.get(), NS_GET_USERNS), failure));
  // Root's containers belong to root's own user namespace, which cannot be joined again.
  if (!is_ours(owner, "user", failure)) checked(::setns(owner.get(), CLONE_NEWUSER), failure);
  checked(::setns(space.get(), 0), failure);
}

}  // namespace postern::sandbox
