#include "sandbox/sockets/broker.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <list>
#include <memory>
#include <mutex>
#include <system_error>
#include <utility>

#include <fmt/core.h>

#include "sandbox/exec/caller_view.h"
#include "sandbox/mounts/host_files.h"
#include "sandbox/os/io.h"
#include "sandbox/os/thread.h"
#include "sandbox/sockets/peer.h"

namespace postern::sandbox {
namespace {

// SIOCUNIXFILE, whose header clashes with the C library's.
constexpr unsigned long open_bound_file = SIOCPROTOPRIVATE;

bool is_unix(const Fd& socket) {
  int family = 0;
  socklen_t size = sizeof family;
  checked(::getsockopt(socket.get(), SOL_SOCKET, SO_DOMAIN, &family, &size), "cannot inspect a socket");
  return family == AF_UNIX;
}

// Empty for an abstract name, which the socket's own network namespace confines.
std::string socket_file_in(const std::string& address) {
  sockaddr_un named{};
  if (address.size() > sizeof named) throw std::system_error(EINVAL, std::generic_category());
  std::memcpy(&named, address.data(), address.size());
  if (named.sun_family != AF_UNIX) return {};
  return {named.sun_path, ::strnlen(named.sun_path, sizeof named.sun_path)};
}

int error_of(int result) { return result == 0 ? 0 : errno; }

// The files of the sockets that have listened inside. `bind` always makes a new file, and each is held open, so none
// can come to stand for a socket of the host's.
class OwnSockets {
 public:
  void add(Fd file) {
    const std::lock_guard lock(mutex_);
    files_.remove_if([&](const Fd& held) {
      struct stat status{};
      return ::fstat(held.get(), &status) != 0 || status.st_nlink == 0 || is_same_file(held, file);
    });
    if (files_.size() == capacity) files_.pop_back();
    files_.push_front(std::move(file));
  }

  bool has(const Fd& file) {
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find_if(files_, [&](const Fd& held) { return is_same_file(held, file); });
    if (found == files_.end()) return false;
    files_.splice(files_.begin(), files_, found);
    return true;
  }

 private:
  static constexpr std::size_t capacity = 256;

  std::mutex mutex_;
  std::list<Fd> files_;  // The one that was used last comes first.
};

// A `connect` can block for as long as its server likes, so nothing waits for these threads. They share the broker.
class Broker : public std::enable_shared_from_this<Broker> {
 public:
  Broker(Fd listener, SocketRules rules) : listener_(std::move(listener)), rules_(std::move(rules)) {}

  void take(const SocketCall& call) {
    const std::lock_guard lock(mutex_);
    calls_.push_back(call);
    if (workers_ == max_workers) return;
    try {
      start_without_signals([self = shared_from_this()] { self->work(); }).detach();
      ++workers_;
    } catch (const std::system_error&) {
      calls_.pop_back();
      listener_.fail(call, ENOBUFS);
    }
  }

 private:
  static constexpr std::size_t max_workers = 64;

  std::optional<SocketCall> next_call() {
    const std::lock_guard lock(mutex_);
    if (calls_.empty()) {
      --workers_;
      return std::nullopt;
    }
    const SocketCall call = calls_.front();
    calls_.pop_front();
    return call;
  }

  void work() {
    while (const std::optional<SocketCall> call = next_call()) {
      try {
        Caller caller(call->thread);
        const Fd socket = caller.descriptor(call->socket);
        checked(socket.get(), "cannot take its socket");
        if (call->kind == SocketCall::Kind::listen) {
          listen(*call, socket);
        } else {
          listener_.fail(*call, connect(*call, caller, socket));
        }
      } catch (const std::system_error& error) {
        listener_.fail(*call, error.code().value() != 0 ? error.code().value() : EACCES);
      } catch (const std::exception&) {
        listener_.fail(*call, EACCES);
      }
    }
  }

  void listen(const SocketCall& call, const Fd& socket) {
    if (!listener_.is_waiting(call)) return;
    const bool local = is_unix(socket);
    // A stream that a server of the host accepted, and then handed in, has that server's file.
    Fd file(local ? ::ioctl(socket.get(), open_bound_file) : -1);
    if (file && !is_connected(socket.get())) own_.add(std::move(file));
    // Where any socket may listen, a swap gains nothing, and clients see the true server in SO_PEERCRED.
    if (rules_.local_binding) return listener_.proceed(call);
    listener_.fail(call, local ? error_of(::listen(socket.get(), call.number)) : EPERM);
  }

  // Returns 0 or an errno.
  int connect(const SocketCall& call, Caller& caller, const Fd& socket) {
    if (call.number < 0 || std::cmp_greater(call.number, sizeof(sockaddr_storage))) return EINVAL;
    std::string address = caller.read_bytes(call.address, call.number);
    const CallerView view(caller);  // Also to connect with no more privilege than the caller has.
    Fd target;
    if (const std::string path = is_unix(socket) ? socket_file_in(address) : ""; !path.empty()) {
      target = view.open_followed(view.absolute(AT_FDCWD, path));
      // The error is that of a socket whose server has gone, so that programs replace what an earlier run left.
      if (!rules_.host_sockets && !own_.has(target) && !is_named(target)) return ECONNREFUSED;
      sockaddr_un checked_file{.sun_family = AF_UNIX};
      fmt::format_to(checked_file.sun_path, "/proc/self/fd/{}", target.get());
      address.assign(reinterpret_cast<const char*>(&checked_file), sizeof checked_file);
    }
    if (!listener_.is_waiting(call)) return ESRCH;
    return error_of(::connect(socket.get(), reinterpret_cast<const sockaddr*>(address.data()),
                              static_cast<socklen_t>(address.size())));
  }

  bool is_named(const Fd& target) const {
    return std::ranges::any_of(
        rules_.host_paths, [&](const std::string& path) { return is_same_file(open_plainly(root_, path), target); });
  }

  ExecListener listener_;
  SocketRules rules_;
  Fd root_ = open_root();
  OwnSockets own_;
  std::mutex mutex_;
  std::deque<SocketCall> calls_;
  std::size_t workers_ = 0;
};

}  // namespace

bool can_broker_sockets() {
  // Without a killable wait, a signal would have the caller repeat a `connect` that has been made.
  const unsigned long flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
  const bool knows_flag = ::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, nullptr) < 0 && errno == EFAULT;
  return knows_flag && ::syscall(SYS_pidfd_getfd, -1, 0, 0) < 0 && errno == EBADF;
}

SocketHandler broker_sockets(const Fd& listener, SocketRules rules) {
  const auto broker = std::make_shared<Broker>(duplicate(listener.get()), std::move(rules));
  return [broker](const SocketCall& call) { broker->take(call); };
}

}  // namespace postern::sandbox
