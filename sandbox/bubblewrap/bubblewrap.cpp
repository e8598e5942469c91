#include "sandbox/bubblewrap/bubblewrap.h"

#include <fcntl.h>

#include <stdexcept>

#include <fmt/core.h>

#include "sandbox/bubblewrap/diagnosis.h"
#include "sandbox/os/child.h"
#include "sandbox/os/io.h"
#include "sandbox/stage/walled.h"

namespace postern::sandbox {
namespace {

std::vector<std::string> bubblewrap_options(const std::vector<std::string>& mounts, const StageOptions& wanted) {
  std::vector<std::string> options{"--unshare-user", "--unshare-pid",        "--unshare-ipc", "--unshare-uts",
                                   "--unshare-net",  "--unshare-cgroup-try", "--cap-drop",    "ALL",
                                   "--new-session",  "--die-with-parent",    "--as-pid-1"};
  if (!wanted.user_namespaces && !wanted.weaker_nesting) options.emplace_back("--disable-userns");
  options.insert(options.end(), mounts.begin(), mounts.end());
  if (wanted.weaker_nesting) {
    // The kernel keeps a process from the memory, environment and files of any in an outer user namespace.
    options.insert(options.end(), {"--ro-bind", "/proc", "/proc"});
    return options;
  }
  options.insert(options.end(), {"--proc", "/proc"});
  // Root owns the files of /proc, and needs no capability to write the kernel's settings or change their modes.
  if (::geteuid() == 0) options.insert(options.end(), {"--remount-ro", "/proc"});
  return options;
}

Child spawn(const std::string& program, const FileWall& files, const SandboxOptions& wanted, const Channel& stage_end) {
  const Fd options = memory_file(nul_terminated(bubblewrap_options(files.bubblewrap_arguments(), wanted.stage)) +
                                 nul_terminated(wanted.arguments));
  // Run from a descriptor, the binary need not be visible inside.
  const Fd self(checked(::open("/proc/self/exe", O_PATH | O_CLOEXEC), "cannot open Postern's own binary"));
  std::vector<int> passed = files.descriptors();
  passed.insert(passed.end(), wanted.descriptors.begin(), wanted.descriptors.end());
  passed.insert(passed.end(), {options.get(), self.get(), stage_end.fd()});
  return {{program, "--args", std::to_string(options.get()), "--argv0", "postern", "--",
           fmt::format("/proc/self/fd/{}", self.get()), protocol::stage_flag, std::to_string(stage_end.fd())},
          passed};
}

class Bubblewrap final : public Walled {
 public:
  Bubblewrap(const std::string& program, FileWall& files, const SandboxOptions& options,
             std::pair<Channel, Channel> ends)
      : Walled(std::move(ends.first), options, gate_port),
        program_(program),
        files_(files),
        bwrap_(spawn(program, files, options, ends.second)) {}

  ~Bubblewrap() override {
    hang_up();
    // It reaps the stage, which the kernel allows only when the namespace is empty.
    if (kill_stage()) bwrap_.wait();
  }

  Listeners await_ready() override {
    if (!becomes_readable(channel().fd(), patience)) throw diagnosis("bubblewrap does not answer");
    std::optional<Message> ready = channel().receive();
    if (!ready) throw diagnosis(bwrap_.output());
    Listeners listeners = take_listeners(std::move(*ready));
    files_.raise(stage_pid());
    return listeners;
  }

 private:
  CannotStart diagnosis(std::string_view output) const {
    return diagnose(program_, output, NamespaceSwitches::of_this_machine());
  }

  std::runtime_error lost() override {
    kill_stage();
    return std::runtime_error("the sandbox ended before the command did\n" + bwrap_.output());
  }

  std::string program_;
  FileWall& files_;
  Child bwrap_;
};

}  // namespace

std::unique_ptr<Confinement> launch_bubblewrap(const std::string& program, FileWall& files,
                                               const SandboxOptions& options) {
  return std::make_unique<Bubblewrap>(program, files, options, Channel::make_pair());
}

Obstacle find_obstacle(const std::string& program, const StageOptions& options) {
  std::vector<std::string> words = bubblewrap_options({"--ro-bind", "/", "/"}, options);
  words.insert(words.begin(), program);
  words.insert(words.end(), {"--", "/bin/sh", "-c", ":"});
  return obstacle_in(Child(std::move(words), {}).output());
}

}  // namespace postern::sandbox
