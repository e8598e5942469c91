#include "gateway/hub/server/http/server.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <stop_token>
#include <thread>

#include <fmt/core.h>

#include "gateway/hub/server/http/conversation.h"
#include "gateway/hub/server/log.h"
#include "gateway/proxy/io/socket.h"

namespace postern::gateway::hub {
namespace {

using Clock = Conversation::Clock;
using Need = Conversation::Need;
using Owned = std::unique_ptr<Conversation>;
using sandbox::checked;

// Takes conversations that need a worker, and gives them back when the work is done.
class Workers {
 public:
  Workers() : finished_(checked(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "cannot start the workers")) {
    threads_.reserve(worker_count);
    for (std::size_t i = 0; i < worker_count; ++i) {
      threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
    }
  }

  // It can be read when there is something to take back.
  int fd() const { return finished_.get(); }

  void give(Owned conversation) {
    const std::lock_guard lock(mutex_);
    waiting_.push_back(std::move(conversation));
    has_work_.notify_one();
  }

  std::vector<Owned> take_back() {
    eventfd_t count = 0;
    ::eventfd_read(fd(), &count);
    const std::lock_guard lock(mutex_);
    return std::exchange(done_, {});
  }

 private:
  void work(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (has_work_.wait(lock, stop, [this] { return !waiting_.empty(); }) && !stop.stop_requested()) {
      Owned conversation = std::move(waiting_.front());
      waiting_.pop_front();
      lock.unlock();
      // After an outage, those who waited this long have given up.
      if (Clock::now() < conversation->deadline()) conversation->work();
      lock.lock();
      done_.push_back(std::move(conversation));
      ::eventfd_write(fd(), 1);
    }
  }

  sandbox::Fd finished_;
  std::mutex mutex_;
  std::condition_variable_any has_work_;
  std::deque<Owned> waiting_;
  std::vector<Owned> done_;
  std::vector<std::jthread> threads_;
};

class Loop {
 public:
  Loop(Site& site, int listener, int stop)
      : site_(site),
        listener_(listener),
        stop_(stop),
        events_(checked(::epoll_create1(EPOLL_CLOEXEC), "cannot watch connections")) {
    for (const int fd : {listener_, stop_, workers_.fd()}) watch(fd, EPOLLIN);
  }

  void run() {
    std::array<epoll_event, 256> ready{};
    while (true) {
      const int count = ::epoll_wait(events_.get(), ready.data(), ready.size(), 1000);
      for (int i = 0; i < count; ++i) {
        if (ready[i].data.fd == stop_) return;
        handle(ready[i].data.fd);
      }
      if (Clock::now() >= next_sweep_) sweep();
    }
  }

 private:
  bool watch(int fd, std::uint32_t events) const {
    epoll_event wanted{.events = events, .data = {.fd = fd}};
    return ::epoll_ctl(events_.get(), EPOLL_CTL_MOD, fd, &wanted) == 0 ||
           ::epoll_ctl(events_.get(), EPOLL_CTL_ADD, fd, &wanted) == 0;
  }

  void handle(int fd) {
    if (fd == listener_) return accept();
    if (fd == workers_.fd()) {
      for (Owned& conversation : workers_.take_back()) {
        --at_work_;
        if (Clock::now() < conversation->deadline()) advance(std::move(conversation));
      }
    } else if (auto node = watched_.extract(fd)) {
      advance(std::move(node.mapped()));
    }
  }

  void accept() {
    sockaddr_storage peer{};
    socklen_t size = sizeof peer;
    auto* const address = reinterpret_cast<sockaddr*>(&peer);
    sandbox::Fd socket(::accept4(listener_, address, &size, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!socket) {
      if (errno == EMFILE || errno == ENFILE) watch(listener_, 0);  // Until the next sweep.
      return;
    }
    if (watched_.size() + at_work_ >= max_clients) {
      return log_problem(fmt::format("turning clients away: this replica has {} already", max_clients));
    }
    const int on = 1;
    ::setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    advance(std::make_unique<Conversation>(site_, std::move(socket), SocketAddress::from(*address).address));
  }

  void advance(Owned conversation) {
    const Need need = conversation->advance();
    const int fd = conversation->fd();
    if (need == Need::worker) {
      ++at_work_;
      workers_.give(std::move(conversation));
    } else if (need != Need::nothing && watch(fd, (need == Need::readable ? EPOLLIN : EPOLLOUT) | EPOLLONESHOT)) {
      watched_.emplace(fd, std::move(conversation));
    }
  }

  void sweep() {
    const Clock::time_point now = Clock::now();
    std::erase_if(watched_, [&](const auto& entry) { return entry.second->deadline() <= now; });
    watch(listener_, EPOLLIN);
    next_sweep_ = now + std::chrono::seconds(1);
  }

  Site& site_;
  int listener_;
  int stop_;
  sandbox::Fd events_;
  std::map<int, Owned> watched_;
  std::size_t at_work_ = 0;
  Clock::time_point next_sweep_;
  Workers workers_;
};

void repeat(const Chore& chore, Hub& hub, const std::stop_token& stop) {
  std::mutex mutex;
  std::condition_variable_any stopped;
  std::unique_lock lock(mutex);
  do {
    try {
      chore.work(hub);
    } catch (const std::exception& error) {
      log_problem(error.what());
    }
  } while (!stopped.wait_for(lock, stop, chore.interval, [&] { return stop.stop_requested(); }));
}

}  // namespace

void serve(const Listener& listener, Router& router, Hub& hub, int stop) {
  Site site{router, hub, listener.tls, listener.proxies};
  for (std::size_t i = 0; i < site.responses.size(); ++i) {
    site.responses[i] = &router.metrics().counter(fmt::format("postern_hub_responses_total{{status=\"{}xx\"}}", i + 1),
                                                  "Responses of this replica");
  }
  std::vector<std::jthread> chores;
  chores.reserve(router.chores().size());
  for (const Chore& chore : router.chores()) {
    chores.emplace_back([&chore, &hub](const std::stop_token& token) { repeat(chore, hub, token); });
  }
  Loop(site, listener.socket.get(), stop).run();
}

}  // namespace postern::gateway::hub
