#include "sandbox/steward/process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdlib>
#include <exception>

#include <fmt/core.h>

#include "grammar/text/text.h"
#include "sandbox/confinement.h"
#include "sandbox/os/io.h"
#include "sandbox/steward/files.h"

namespace postern::sandbox::steward {
namespace {

// No signal tells of the end of a group's last member, unless that is our child.
constexpr std::chrono::milliseconds group_check_pause{20};

[[noreturn]] void become_command(Order& order, const Fd& folder, const std::array<Fd, 2>& outputs) {
  try {
    const char* const failure = "cannot set up the command";
    checked(::dup2(outputs[1].get(), STDERR_FILENO), failure);
    checked(::dup2(checked(::open("/dev/null", O_RDONLY), failure), STDIN_FILENO), failure);
    checked(::dup2(outputs[0].get(), STDOUT_FILENO), failure);
    checked(::setsid(), failure);
    checked(::fchdir(folder.get()), "cannot enter " + order.folder);
    ::closefrom(STDERR_FILENO + 1);
    // The exec guard must read the arguments, and the link to the gate is no longer here to be taken.
    checked(::prctl(PR_SET_DUMPABLE, 1), failure);
    for (std::string& variable : order.variables) checked(::putenv(variable.data()), failure);
    sigset_t none;
    ::sigemptyset(&none);
    ::sigprocmask(SIG_SETMASK, &none, nullptr);
    const std::vector<char*> words = exec_list(order.words);
    checked(::execv(words.front(), words.data()), "cannot run " + order.words.front());
  } catch (const std::exception& error) {
    write_all(STDERR_FILENO, fmt::format("postern: {}\n", grammar::printable(error.what())));
  }
  ::_exit(run_status::cannot_execute);
}

// Until the child has made its session, only its own number reaches it.
void signal_group(pid_t leader, bool leader_is_reaped, int number) {
  if (::kill(-leader, number) != 0 && !leader_is_reaped) ::kill(leader, number);
}

}  // namespace

Process::Process(Order order) : kept_{ExcerptKeeper(order.kept_bytes), ExcerptKeeper(order.kept_bytes)} {
  const Fd folder = open_folder(order.folder);
  std::array<Fd, 2> outputs;
  for (std::size_t stream = 0; stream < outputs.size(); ++stream) {
    PipeEnds ends = make_pipe();
    pipes_[stream] = std::move(ends.reader);
    outputs[stream] = std::move(ends.writer);
    make_nonblocking(pipes_[stream]);
  }
  pid_ = checked(::fork(), "cannot start a process");
  if (pid_ == 0) become_command(order, folder, outputs);
  if (order.time_limit) deadline_ = Clock::now() + *order.time_limit;
}

std::size_t Process::read_once(std::size_t stream) {
  static std::array<char, 65536> block{};
  const ssize_t count = pipes_[stream] ? ::read(pipes_[stream].get(), block.data(), block.size()) : 0;
  if (count == 0) pipes_[stream] = {};
  if (count <= 0) return 0;
  kept_[stream].add({block.data(), static_cast<std::size_t>(count)});
  return count;
}

// No more than the pipe can hold, since a writer may fill it as fast as it is read.
void Process::read_pipe(std::size_t stream) {
  if (!pipes_[stream]) return;
  for (long left = ::fcntl(pipes_[stream].get(), F_GETPIPE_SZ); left > 0;) {
    const std::size_t count = read_once(stream);
    if (count == 0) return;
    left -= static_cast<long>(count);
  }
}

Message Process::collect() {
  Message texts;
  for (std::size_t stream = 0; stream < kept_.size(); ++stream) {
    read_pipe(stream);
    const Excerpt excerpt = kept_[stream].take();
    texts.insert(texts.end(), {excerpt.head, std::to_string(excerpt.left_out), excerpt.tail});
  }
  return texts;
}

void Process::note_exit(pid_t child, int wait_status) {
  if (child != pid_) return;
  status_ = WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

void Process::stop(const char* why) {
  if (stopped_as_ != nullptr || status_) return;
  stopped_as_ = why;
  deadline_ = Clock::now() + grace;
  signal_group(pid_, false, SIGTERM);
  signal_group(pid_, false, SIGCONT);  // What is stopped could not act on it.
}

std::optional<Clock::time_point> Process::alarm() const {
  return stopped_as_ != nullptr && deadline_ ? Clock::now() + group_check_pause : deadline_;
}

std::optional<Message> Process::advance() {
  if (deadline_ && Clock::now() >= *deadline_) {
    deadline_.reset();
    stopped_as_ != nullptr ? signal_group(pid_, status_.has_value(), SIGKILL) : stop(ending::timed_out);
  }
  // A shell dies of SIGTERM at once, while its children may still be cleaning up.
  const bool is_in_grace = stopped_as_ != nullptr && deadline_;
  if (!status_ || (is_in_grace && ::kill(-pid_, 0) == 0)) return std::nullopt;
  Message reply = collect();
  reply.insert(reply.begin(), {stopped_as_ != nullptr ? stopped_as_ : ending::exited, std::to_string(*status_)});
  return reply;
}

}  // namespace postern::sandbox::steward
