#include "gateway/proxy/proxy.h"

#include <list>
#include <thread>

#include <fmt/core.h>

#include "gateway/hub/client/link.h"
#include "gateway/proxy/serve/dialogue.h"
#include "gateway/proxy/serve/errand.h"
#include "gateway/proxy/serve/headroom.h"
#include "sandbox/os/descriptor_limit.h"
#include "sandbox/os/thread.h"

namespace postern::gateway {
namespace {

// How often deadlines and the policy's files are looked at.
constexpr std::chrono::milliseconds check_interval{100};

// With nobody to accept or to keep deadlines, the proxy must not seem to be alive.
void rethrow(const std::exception_ptr& error) {
  if (error) std::rethrow_exception(error);
}

void turn_away(const sandbox::Fd& socket, const Failure& cause) {
  const std::string reply = cause.answer().text({});
  ::send(socket.get(), reply.data(), reply.size(), MSG_NOSIGNAL);
}

}  // namespace

class Proxy::Server {
 public:
  Server(Gate& gate, sandbox::Fd listener, ProxyOptions options)
      : services_(gate, std::move(options), SocketAddress::local_to(listener.get())),
        listener_(services_.executor(), listener.release()),
        stopped_(services_.executor()) {
    sandbox::allow_all_descriptors();  // A run's wall stands by now, so its command keeps the usual limit.
    listener_.native_non_blocking(true);
    spawn(services_.executor(), accept_clients(), rethrow);
    spawn(services_.executor(), keep_checking(), rethrow);
    // `splice` and OpenSSL have no flag against SIGPIPE.
    thread_ = sandbox::start_without_signals([this] { services_.io->run(); });
  }

  ~Server() {
    run_soon(services_.executor(), [this] { stop(); });
    thread_.join();
  }

  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  void adopt(sandbox::Fd socket, policy::Endpoint target) {
    run_soon(services_.executor(),
             [this, owned = std::make_shared<sandbox::Fd>(std::move(socket)), target = std::move(target)] {
               if (!services_.stopping) welcome(std::move(*owned), target);
             });
  }

 private:
  Task<> accept_clients() {
    while (!services_.stopping) {
      sandbox::Fd socket(::accept4(listener_.native_handle(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
      const int error = errno;
      if (socket) {
        welcome(std::move(socket));
      } else if (error != EAGAIN && error != ECONNABORTED) {
        // Out of descriptors or memory. Clients wait in the listener's queue meanwhile.
        services_.pool.clear();
        Event never(services_.executor());
        co_await never.wait(Clock::now() + check_interval);
        continue;
      }
      boost::system::error_code cancelled;
      auto token = boost::asio::redirect_error(as_task, cancelled);
      co_await listener_.async_wait(Descriptor::wait_read, token);
    }
  }

  void welcome(sandbox::Fd socket, const std::optional<policy::Endpoint>& dialled = std::nullopt) {
    if (sessions_.size() >= services_.options.limits.connections + services_.waiting) {
      return turn_away(
          socket, {Status::unavailable, fmt::format("{} connections are open, which is the limit", sessions_.size())});
    }
    if (!headroom_.allows(sessions_.size())) return turn_away(socket, failure_from(std::bad_alloc()));
    try {
      const auto session = sessions_.emplace(sessions_.end(), services_, std::move(socket), dialled);
      spawn(services_.executor(), serve_client(*session),
            [this, session](const std::exception_ptr& /*from draining*/) { sessions_.erase(session); });
    } catch (const boost::system::system_error&) {
      services_.pool.clear();  // The kernel can watch no more sockets. This client's is closed.
    }
  }

  Task<> keep_checking() {
    while (true) {
      const bool stopped = co_await stopped_.wait(Clock::now() + check_interval);
      if (stopped) co_return;
      services_.refresh_rulebook();
      check_lockout();
      const Clock::time_point now = Clock::now();
      for (Session& session : sessions_) session.client.check_deadline(now);
      for (Errand* errand : services_.errands) errand->check(now);
      services_.pool.close_idle_since(now - services_.options.limits.idle_upstream);
    }
  }

  // The gate refuses new requests by itself. What it admitted before must not outlast the hub's word.
  void check_lockout() {
    const hub::Link* const link = services_.gate.hub_link();
    const std::optional<Refusal> lockout = link != nullptr ? link->lockout() : std::nullopt;
    if (std::exchange(is_locked_out_, lockout.has_value()) || !lockout) return;
    for (Errand* errand : services_.errands) errand->interrupt(Failure(*lockout));
  }

  // The thread ends once every session has.
  void stop() {
    services_.stopping = true;
    stopped_.set();
    listener_.close();
    const Failure cause(Status::unavailable, "the proxy was stopped");
    for (Errand* errand : services_.errands) errand->interrupt(cause);
    for (Session& session : sessions_) session.client.interrupt(cause);
    services_.pool.clear();
  }

  Services services_;
  Headroom headroom_;
  Descriptor listener_;
  Event stopped_;
  std::list<Session> sessions_;
  bool is_locked_out_ = false;
  std::thread thread_;
};

Proxy::Proxy(Gate& gate, sandbox::Fd listener, ProxyOptions options)
    : server_(std::make_unique<Server>(gate, std::move(listener), std::move(options))) {}

Proxy::~Proxy() = default;

void Proxy::adopt(sandbox::Fd socket, policy::Endpoint target) const {
  server_->adopt(std::move(socket), std::move(target));
}

}  // namespace postern::gateway
