#include "sandbox/stage/service.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdio>
#include <fstream>

#include "sandbox/os/signals.h"
#include "sandbox/stage/job.h"
#include "sandbox/stage/protocol.h"

namespace postern::sandbox {
namespace {

// The stage inherits whatever Postern's own parent left open.
Channel close_all_but(int channel) {
  constexpr int kept = 3;
  checked(::dup2(channel, kept), "cannot keep the gate's channel");
  ::closefrom(kept + 1);
  return Channel(Fd(kept));
}

bool lend_socket(const Channel& requests) {
  const std::optional<Message> request = requests.receive();
  if (!request) return false;
  const Fd socket(::socket(request->number, SOCK_STREAM | SOCK_CLOEXEC, 0));
  return socket ? requests.send(protocol::socket, 0, {socket.get()}) : requests.send(protocol::socket, errno);
}

bool obey(const Channel& gate, Job& job) {
  const std::optional<Message> order = gate.receive();
  if (!order) return false;
  if (order->kind == protocol::signal) job.signal(order->number);
  if (order->kind == protocol::wind_down) job.wind_down();
  if (order->kind == protocol::resume) job.resume(static_cast<Ground>(order->number));
  return true;
}

// Returns whether the command is still there.
bool report(const Channel& gate, Job& job, const std::function<void()>& clear_out) {
  while (const std::optional<CommandEvent> event = job.reap()) {
    if (event->kind == CommandEvent::Kind::stopped) {
      gate.send(protocol::stopped, event->number);
      continue;
    }
    clear_out();  // What the command left behind gets no time after its end is known.
    gate.send(event->kind == CommandEvent::Kind::exited ? protocol::exited : protocol::killed, event->number);
    return false;
  }
  return true;
}

// Orphans become the stage's children, so each round reaches the next generation. A child's number is its own until it
// is reaped.
void kill_descendants() {
  while (true) {
    std::vector<pid_t> killed;
    std::ifstream children("/proc/thread-self/children");
    for (pid_t child = 0; children >> child;) {
      if (::kill(child, SIGKILL) == 0) killed.push_back(child);
    }
    if (killed.empty()) return;
    for (const pid_t child : killed) ::waitpid(child, nullptr, 0);
  }
}

}  // namespace

void run_stage(const char* channel_number, void (*work)(const Channel& gate)) {
  try {
    ::prctl(PR_SET_NAME, "postern-stage");  // Or `ps` would show the number of the descriptor that it was run from.
    work(close_all_but(std::stoi(channel_number)));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    ::_exit(run_status::postern_failed);
  }
  ::_exit(0);
}

Fd listen_on_loopback(std::uint16_t port) {
  const char* const failure = "cannot listen on the command's loopback";
  Fd listener(checked(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), failure));
  const sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  checked(::bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), failure);
  checked(::listen(listener.get(), SOMAXCONN), failure);
  return listener;
}

std::uint16_t port_of(const Fd& listener) {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  checked(::getsockname(listener.get(), reinterpret_cast<sockaddr*>(&address), &size), "cannot find the gate's port");
  return ntohs(address.sin_port);
}

void serve_job(const Channel& gate, const Channel& socket_requests, const std::function<void()>& before_start,
               const std::function<void()>& clear_out) {
  std::optional<Message> start = gate.receive();
  if (!start) return;

  before_start();
  const SignalQueue children{SIGCHLD};
  Job job(protocol::read_start(std::move(*start)));
  if (const Fd master = job.take_master()) gate.send(protocol::terminal, 0, {master.get()});

  std::array<pollfd, 3> watched{{{gate.fd(), POLLIN}, {socket_requests.fd(), POLLIN}, {children.fd(), POLLIN}}};
  while (true) {
    checked(TEMP_FAILURE_RETRY(::poll(watched.data(), watched.size(), -1)), "cannot wait");
    if (watched[0].revents != 0 && !obey(gate, job)) return;
    if (watched[1].revents != 0 && !lend_socket(socket_requests)) return;
    if (watched[2].revents != 0) {
      children.next();
      if (!report(gate, job, clear_out)) return;
    }
  }
}

void serve_job_among_others(const Channel& gate, const Channel& socket_requests) {
  checked(::prctl(PR_SET_CHILD_SUBREAPER, 1), "cannot adopt the command's orphans");
  // A signal for all that is called `postern` must leave the stage to clear out.
  const auto outlast_gate = [] { block_signals({SIGHUP, SIGINT, SIGQUIT, SIGTERM}); };
  serve_job(gate, socket_requests, outlast_gate, kill_descendants);
  kill_descendants();
}

}  // namespace postern::sandbox
