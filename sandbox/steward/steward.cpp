#include "sandbox/steward/steward.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <deque>
#include <map>
#include <stdexcept>

#include "sandbox/confinement.h"
#include "sandbox/os/io.h"
#include "sandbox/os/remote_files.h"
#include "sandbox/os/signals.h"
#include "sandbox/steward/files.h"
#include "sandbox/steward/process.h"

namespace postern::sandbox {
namespace steward {
namespace {

// Past this many, the oldest is closed, and its writers get SIGPIPE.
constexpr std::size_t max_stray_pipes = 256;

std::vector<std::string> words_in(std::string_view bytes) {
  std::vector<std::string> words;
  for (std::size_t end = 0; (end = bytes.find('\0')) != std::string_view::npos; bytes.remove_prefix(end + 1)) {
    words.emplace_back(bytes.substr(0, end));
  }
  return words;
}

Order order_in(const Message& message) {
  const std::chrono::seconds limit(number_in(message.at(3)));
  return {.folder = message.at(2),
          .time_limit = limit.count() > 0 ? std::optional(limit) : std::nullopt,
          .kept_bytes = number_in(message.at(4)),
          .words = words_in(message.at(5)),
          .variables = words_in(message.at(6))};
}

Message do_file_call(const Message& message) {
  const std::string& kind = message.at(1);
  const std::string& path = message.at(2);
  if (kind == request::read) {
    FilePart part = read_file(path, number_in(message.at(3)), number_in(message.at(4)));
    return {std::to_string(part.file_size), std::move(part.bytes)};
  }
  if (kind == request::stat) {
    const std::optional<struct stat> status = status_of(path);
    if (!status) return {};
    return {std::to_string(status->st_mode), std::to_string(status->st_size),
            std::to_string(std::max<time_t>(status->st_mtime, 0))};
  }
  if (kind == request::write) {
    write_file(path, message.at(3));
    return {};
  }
  if (kind == request::may_read || kind == request::may_write) {
    require_access(path, kind == request::may_read ? R_OK : W_OK);
    return {};
  }
  return answer_file_question(kind, path).value();
}

std::string success(const std::string& id, Message results) {
  results.insert(results.begin(), {id, done});
  return framed(results);
}

void send(const std::string& frame) { checked(write_all(STDOUT_FILENO, frame) ? 0 : -1, "cannot answer the gate"); }

class Steward {
 public:
  // Until the gate hangs up. The stage then ends whatever still runs.
  void serve() {
    send(success(greeting_id, {version}));
    while (step()) finish_processes();
  }

 private:
  bool step() {
    std::vector<pollfd> watched{{STDIN_FILENO, POLLIN, 0}, {children_.fd(), POLLIN, 0}};
    for (const auto& [id, process] : processes_) {
      for (const Fd& pipe : process.pipes()) watched.push_back({pipe.get(), POLLIN, 0});
    }
    for (const Fd& pipe : stray_pipes_) watched.push_back({pipe.get(), POLLIN, 0});
    checked(TEMP_FAILURE_RETRY(::poll(watched.data(), watched.size(), milliseconds_left())), "cannot wait");

    auto next = watched.begin() + 2;
    for (auto& [id, process] : processes_) {
      for (std::size_t stream = 0; stream < process.pipes().size(); ++stream) {
        if (next++->revents != 0) process.read_pipe(stream);
      }
    }
    for (Fd& pipe : stray_pipes_) {
      if (next++->revents != 0 && ::read(pipe.get(), block_.data(), block_.size()) == 0) pipe = {};
    }
    std::erase_if(stray_pipes_, [](const Fd& pipe) { return !pipe; });
    if (watched[1].revents != 0) reap();
    return watched[0].revents == 0 || take_requests();
  }

  int milliseconds_left() const {
    const Clock::time_point now = Clock::now();
    Clock::time_point first = now + std::chrono::hours(1);
    for (const auto& [id, process] : processes_) first = std::min(first, process.alarm().value_or(first));
    return static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(std::max(first, now) - now).count());
  }

  void reap() {
    children_.next();
    int status = 0;
    for (pid_t child = 0; (child = ::waitpid(-1, &status, WNOHANG)) > 0;) {
      for (auto& [id, process] : processes_) process.note_exit(child, status);
    }
  }

  bool take_requests() {
    const ssize_t count = ::read(STDIN_FILENO, block_.data(), block_.size());
    if (count <= 0) return count < 0 && (errno == EAGAIN || errno == EINTR);
    requests_.feed({block_.data(), static_cast<std::size_t>(count)});
    while (const std::optional<Message> message = requests_.next()) send(obey(*message));
    return true;
  }

  // Gives the reply, which is empty if it comes later.
  std::string obey(const Message& message) try {
    const std::string& id = message[0];
    const std::string& kind = message[1];
    if (kind == request::start) {
      processes_.try_emplace(id, order_in(message));
      return {};
    }
    if (kind != request::collect && kind != request::stop) return success(id, do_file_call(message));
    const auto found = processes_.find(message.at(2));
    if (found == processes_.end()) return success(id, {});
    if (kind == request::collect) return success(id, found->second.collect());
    found->second.stop(ending::stopped);
    return success(id, {});
  } catch (const std::exception& error) {
    return framed({message[0], failed, error.what()});
  }

  void finish_processes() {
    for (auto entry = processes_.begin(); entry != processes_.end();) {
      std::optional<Message> results = entry->second.advance();
      if (!results) {
        ++entry;
        continue;
      }
      send(success(entry->first, std::move(*results)));
      for (Fd& pipe : entry->second.release_pipes()) {
        if (pipe) stray_pipes_.push_back(std::move(pipe));
      }
      entry = processes_.erase(entry);
    }
    while (stray_pipes_.size() > max_stray_pipes) stray_pipes_.pop_front();
  }

  SignalQueue children_{SIGCHLD};
  MessageReader requests_;
  std::map<std::string, Process> processes_;  // By the ID of their `start`.
  std::deque<Fd> stray_pipes_;                // Of ended commands. What comes through them is dropped.
  std::array<char, 65536> block_{};
};

}  // namespace
}  // namespace steward

void become_steward_if_asked(int argc, char** argv) {
  if (argc != 2 || std::strcmp(argv[1], steward::flag) != 0) return;
  try {
    ::prctl(PR_SET_NAME, "postern-steward");
    // Commands run as the same user. This keeps them from tracing us, and from taking our descriptors.
    checked(::prctl(PR_SET_DUMPABLE, 0), "cannot make the steward non-dumpable");
    checked(::prctl(PR_SET_CHILD_SUBREAPER, 1), "cannot adopt orphans");
    // A file that grows past a limit must fail its own call, and not end the environment.
    block_signals({SIGPIPE, SIGXFSZ});
    steward::Steward().serve();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    ::_exit(run_status::postern_failed);
  }
  ::_exit(0);
}

}  // namespace postern::sandbox
