#include "sandbox/exec/listener.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <array>
#include <cstddef>
#include <vector>

#include <seccomp.h>

namespace postern::sandbox {
namespace {

// Since Linux 6.6, the caller and the gate can take turns on one processor, which saves waking another.
constexpr unsigned long set_listener_flags = SECCOMP_IOW(4, std::uint64_t);
constexpr unsigned long wake_on_same_processor = 1;

ExecCall call_of(const seccomp_notif& notice) {
  ExecCall call{{notice.id, static_cast<pid_t>(notice.pid)}, AT_FDCWD};
  const auto& given = notice.data.args;
  if (notice.data.nr == SYS_execve) {
    call.path = given[0];
    call.arguments = given[1];
  } else {
    call.folder = static_cast<int>(given[0]);
    call.path = given[1];
    call.arguments = given[2];
    call.path_may_be_empty = (given[4] & AT_EMPTY_PATH) != 0;
  }
  return call;
}

SocketCall socket_call_of(const seccomp_notif& notice) {
  const auto& given = notice.data.args;
  const bool connects = notice.data.nr == SYS_connect;
  return {{notice.id, static_cast<pid_t>(notice.pid)},
          connects ? SocketCall::Kind::connect : SocketCall::Kind::listen,
          static_cast<int>(given[0]),
          given[1],
          static_cast<int>(given[connects ? 2 : 1])};
}

// Calls of other architectures pass: in a sandbox, another filter kills them.
std::vector<sock_filter> filter_holding(const std::vector<std::uint32_t>& calls) {
  auto left = static_cast<std::uint8_t>(calls.size());
  std::vector<sock_filter> code{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, arch)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ::seccomp_arch_native(), 0, static_cast<std::uint8_t>(left + 1)),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
  for (const std::uint32_t call : calls) code.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, left--, 0));
  code.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
  code.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF));
  return code;
}

}  // namespace

// libseccomp 2.5 cannot ask for a killable wait.
Fd hold_execs(bool with_socket_calls) {
  std::vector<sock_filter> code = with_socket_calls
                                      ? filter_holding({SYS_execve, SYS_execveat, SYS_connect, SYS_listen})
                                      : filter_holding({SYS_execve, SYS_execveat});
  const sock_fprog program{.len = static_cast<unsigned short>(code.size()), .filter = code.data()};
  const auto load = [&](unsigned long flags) {
    return static_cast<int>(
        ::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER | flags, &program));
  };
  const char* const failure = "cannot watch which programs start";
  checked(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), failure);
  // With this flag, which came with Linux 5.19, a signal cannot make a call fail once the gate has taken it.
  const int listener = load(SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV);
  Fd held(checked(listener < 0 && errno == EINVAL ? load(0) : listener, failure));
  ::ioctl(held.get(), set_listener_flags, wake_on_same_processor);
  return held;
}

std::optional<ExecCall> ExecListener::next(int stop) const {
  while (true) {
    std::array<pollfd, 2> watched{{{.fd = listener_.get(), .events = POLLIN}, {.fd = stop, .events = POLLIN}}};
    checked(TEMP_FAILURE_RETRY(::poll(watched.data(), watched.size(), -1)), "cannot wait");
    if (watched[1].revents != 0 || (watched[0].revents & POLLHUP) != 0) return std::nullopt;
    if ((watched[0].revents & POLLIN) == 0) continue;
    seccomp_notif notice{};
    if (::ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_RECV, &notice) != 0) {
      // ENOENT: a signal took the caller away. If it calls again, that is a new call.
      if (errno != ENOENT && errno != EINTR) checked(-1, "cannot learn which program starts");
    } else if (notice.data.nr == SYS_execve || notice.data.nr == SYS_execveat) {
      return call_of(notice);
    } else {
      sockets_(socket_call_of(notice));
    }
  }
}

bool ExecListener::is_waiting(const HeldCall& call) const {
  return TEMP_FAILURE_RETRY(::ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_ID_VALID, &call.id)) == 0;
}

void ExecListener::proceed(const HeldCall& call) const {
  seccomp_notif_resp answer{.id = call.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
  TEMP_FAILURE_RETRY(::ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_SEND, &answer));
}

void ExecListener::fail(const HeldCall& call, int error) const {
  seccomp_notif_resp answer{.id = call.id, .error = -error};
  TEMP_FAILURE_RETRY(::ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_SEND, &answer));
}

}  // namespace postern::sandbox
