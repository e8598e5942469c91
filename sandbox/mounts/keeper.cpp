#include "sandbox/mounts/keeper.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <stdexcept>

#include <fmt/core.h>

#include "sandbox/mounts/cover_watch.h"
#include "sandbox/mounts/host_files.h"
#include "sandbox/mounts/mounter.h"
#include "sandbox/os/forked.h"

namespace postern::sandbox {
namespace {

// The keeper's first message is this, or why it failed. Each later one is an incident: its kind in a
// byte, then its subject.
constexpr std::string_view ready = "ready";
constexpr std::size_t max_message = 8192;
// With this many, the channel still has room for the reason for stopping a run.
constexpr std::size_t max_reported_paths = 16;

void tell(const Fd& channel, std::string_view message) {
  ::send(channel.get(), message.data(), message.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
}

void report(const Fd& channel, Incident::Kind kind, const std::string& subject) {
  tell(channel, static_cast<char>(kind) + subject);
}

// Empty at the end.
std::string hear(const Fd& channel, int flags = 0) {
  std::string message(max_message, '\0');
  const auto size = TEMP_FAILURE_RETRY(::recv(channel.get(), message.data(), message.size(), flags));
  message.resize(std::max<ssize_t>(size, 0));
  return message;
}

void join(pid_t init) {
  constexpr std::string_view failure = "cannot join the sandbox to mount its covers";
  if (std::filesystem::read_symlink(fmt::format("/proc/{}/cwd", init)) != "/") {
    throw std::runtime_error("the sandbox has left / before its covers were mounted");
  }
  join_namespace(init, "mnt", failure);
}

void keep(const MountPlan& plan, Mounter& mounter, const Fd& channel, const Fd& sandbox) {
  CoverWatch watch(plan);
  PathSet reported;
  while (watch.wait(channel, sandbox)) {
    for (const auto& path : mounter.repair()) {
      if (reported.size() > max_reported_paths || !reported.insert(path).second) continue;
      if (reported.size() > max_reported_paths) {
        report(channel, Incident::Kind::more_covered_again, "");
      } else {
        report(channel, Incident::Kind::covered_again, path);
      }
    }
  }
}

[[noreturn]] void run_keeper(const MountPlan& plan, pid_t init, const Fd& channel) {
  detach(channel.get());
  const Fd sandbox(static_cast<int>(::syscall(SYS_pidfd_open, init, 0)));
  bool is_ready = false;
  try {
    checked(sandbox.get(), "cannot find the sandbox to mount its covers");
    join(init);
    Mounter mounter(plan);
    tell(channel, ready);
    is_ready = true;
    keep(plan, mounter, channel, sandbox);
  } catch (const std::exception& error) {
    if (is_ready) {
      report(channel, Incident::Kind::stopped, error.what());
    } else {
      tell(channel, error.what());
    }
  }
  // No command runs unwatched, or outlives its placeholders.
  if (::syscall(SYS_pidfd_send_signal, sandbox.get(), SIGKILL, nullptr, 0) == 0) {
    pollfd ended{.fd = sandbox.get(), .events = POLLIN};
    ::poll(&ended, 1, -1);
  }
  ::_exit(0);
}

}  // namespace

Keeper::Keeper(const MountPlan& plan, pid_t init) {
  constexpr std::string_view failure = "cannot start the process that mounts covers";
  std::array<int, 2> ends{};
  checked(::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()), failure);
  channel_ = Fd(ends[0]);
  {
    const Fd far_end(ends[1]);
    pid_ = checked(::fork(), failure);
    if (pid_ == 0) run_keeper(plan, init, far_end);
  }
  if (const std::string answer = hear(channel_); answer != ready) {
    stop();
    throw std::runtime_error(answer.empty() ? "the process that mounts covers died" : answer);
  }
}

std::vector<Incident> Keeper::finish() {
  std::vector<Incident> incidents;
  if (!stop()) {
    incidents.push_back(
        {Incident::Kind::unwatched, "the process that keeps covers in place was killed during the run"});
  }
  for (std::string message; !(message = hear(channel_, MSG_DONTWAIT)).empty();) {
    incidents.push_back({static_cast<Incident::Kind>(message.front()), message.substr(1)});
  }
  return incidents;
}

bool Keeper::stop() {
  if (pid_ == 0) return true;
  ::shutdown(channel_.get(), SHUT_WR);
  int status = 0;
  TEMP_FAILURE_RETRY(::waitpid(pid_, &status, 0));
  pid_ = 0;
  return status == 0;
}

}  // namespace postern::sandbox
