#include "sandbox/os/child.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>

#include "sandbox/os/io.h"

namespace postern::sandbox {
namespace {

class SpawnSettings {
 public:
  SpawnSettings(int output, const std::vector<int>& passed) {
    ::posix_spawn_file_actions_init(&files_);
    ::posix_spawn_file_actions_addopen(&files_, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    ::posix_spawn_file_actions_adddup2(&files_, output, STDOUT_FILENO);
    ::posix_spawn_file_actions_adddup2(&files_, output, STDERR_FILENO);
    for (const int fd : passed) ::posix_spawn_file_actions_adddup2(&files_, fd, fd);  // Clears close-on-exec.

    sigset_t signals;
    ::sigemptyset(&signals);
    ::posix_spawnattr_init(&attributes_);
    ::posix_spawnattr_setsigmask(&attributes_, &signals);
    // Other ignored signals stay ignored, as `nohup` expects.
    for (const int number : {SIGCHLD, SIGPIPE, SIGXFSZ}) ::sigaddset(&signals, number);
    ::posix_spawnattr_setsigdefault(&attributes_, &signals);
    ::posix_spawnattr_setflags(&attributes_, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  }
  ~SpawnSettings() {
    ::posix_spawnattr_destroy(&attributes_);
    ::posix_spawn_file_actions_destroy(&files_);
  }
  SpawnSettings(const SpawnSettings&) = delete;
  SpawnSettings& operator=(const SpawnSettings&) = delete;

  pid_t spawn(std::vector<std::string>& words, std::vector<std::string>& environment) const {
    pid_t pid = 0;
    const int error = ::posix_spawn(&pid, words.front().c_str(), &files_, &attributes_, exec_list(words).data(),
                                    exec_list(environment).data());
    if (error != 0) throw std::system_error(error, std::generic_category(), "cannot run " + words.front());
    return pid;
  }

 private:
  posix_spawn_file_actions_t files_{};
  posix_spawnattr_t attributes_{};
};

}  // namespace

Child::Child(std::vector<std::string> words, const std::vector<int>& passed, std::vector<std::string> environment)
    : output_(memory_file()) {
  // If it were left ignored, the kernel would reap the child and its pid could be reused before we kill it.
  std::signal(SIGCHLD, SIG_DFL);
  pid_ = SpawnSettings(output_.get(), passed).spawn(words, environment);
}

Child::~Child() {
  // Its whole group: a child that bubblewrap has only just made would wait for its parent for ever.
  if (pid_ != 0) ::kill(-pid_, SIGKILL);
  wait();
}

void Child::wait() {
  if (pid_ != 0) TEMP_FAILURE_RETRY(::waitpid(pid_, nullptr, 0));
  pid_ = 0;
}

std::string Child::output() {
  wait();
  return content_of(output_);
}

// glibc 2.36 declares its wrappers for these two calls without C linkage.
ProcessHandle::ProcessHandle(pid_t pid)
    : fd_(static_cast<int>(checked(::syscall(SYS_pidfd_open, pid, 0), "cannot get hold of a process"))) {}

void ProcessHandle::kill() const { ::syscall(SYS_pidfd_send_signal, fd_.get(), SIGKILL, nullptr, 0); }

}  // namespace postern::sandbox
