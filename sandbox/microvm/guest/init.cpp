#include "sandbox/microvm/guest/init.h"

#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <sys/reboot.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdio>
#include <cstring>

#include "sandbox/bubblewrap/lockdown.h"
#include "sandbox/microvm/guest/agent.h"
#include "sandbox/microvm/guest/system.h"
#include "sandbox/os/descriptor_limit.h"
#include "sandbox/os/signals.h"
#include "sandbox/stage/service.h"
#include "sandbox/stage/staged.h"

namespace postern::sandbox::microvm {
namespace {

// As process 1 of a namespace of its own, it is safe from the command's `kill -1`, and the init is out of sight.
void serve_as_stage(const Channel& init) {
  const auto user = static_cast<uid_t>(init.receive().value().number);
  checked(::unshare(CLONE_NEWNS), "cannot make a mount namespace");
  mount_proc();
  checked(::setsid(), "cannot make a session");
  const char* const failure = "cannot become the user";
  checked(::setgroups(0, nullptr), failure);
  checked(::setgid(user), failure);
  checked(::setuid(user), failure);
  {
    const Fd network = listen_on_loopback(gate_port);
    const Fd execs = hold_execs();
    filter_system_calls(UnixSockets::any, true, {});  // Or a 32-bit `execve` would go unheld.
    init.send(protocol::ready, 0, {network.get(), execs.get()});
  }
  serve_job(init, {}, [] {}, [] { ::kill(-1, SIGKILL); });
}

pid_t fork_stage(const Channel& its_end) {
  const char* const failure = "cannot start the stage";
  const Fd own_namespace(checked(::open("/proc/self/ns/pid", O_RDONLY | O_CLOEXEC), failure));
  checked(::unshare(CLONE_NEWPID), failure);
  const pid_t pid = checked(::fork(), failure);
  if (pid == 0) run_stage(std::to_string(its_end.fd()).c_str(), serve_as_stage);
  checked(::setns(own_namespace.get(), CLONE_NEWPID), failure);  // Or no thread could be started.
  return pid;
}

class Stage final : public Staged {
 public:
  Stage(uid_t user, std::pair<Channel, Channel> ends) : Staged(std::move(ends.first)), pid_(fork_stage(ends.second)) {
    channel().send(protocol::options, static_cast<std::int32_t>(user));
  }

  Listeners await_ready() override {
    Message ready = receive();
    require(ready, protocol::ready, 2);
    return {.network = std::move(ready.files[0]), .execs = std::move(ready.files[1])};
  }

  // The machine is switched off when the end is known. A file that is mapped reaches the host only as its process goes.
  CommandEvent next_event() override {
    const CommandEvent event = Staged::next_event();
    if (event.kind != CommandEvent::Kind::stopped) TEMP_FAILURE_RETRY(::waitpid(pid_, nullptr, 0));
    return event;
  }

  Fd open_socket(int /*family*/) override { return {}; }

 private:
  std::runtime_error lost() override { return std::runtime_error("the guest's stage ended before the command did"); }

  pid_t pid_;
};

void serve() {
  Link link(open_wire());
  const Setup setup = await_setup(link);
  build_system(setup);
  Stage stage(setup.user, Channel::make_pair());
  block_signals({SIGPIPE});
  allow_all_descriptors();
  serve_gate(link, stage, setup.user, [](const timespec& time) { ::clock_settime(CLOCK_REALTIME, &time); });
}

}  // namespace

void become_init_if_asked(int argc, char** argv) {
  // Anywhere else, this would rearrange a real machine's mounts and then restart it.
  if (argc != 2 || std::strcmp(argv[1], init_flag) != 0 || ::getpid() != 1 || std::strcmp(argv[0], init_path) != 0) {
    return;
  }
  try {
    serve();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    ::tcdrain(STDERR_FILENO);
  }
  ::reboot(RB_AUTOBOOT);  // QEMU ends instead.
  ::_exit(run_status::postern_failed);
}

}  // namespace postern::sandbox::microvm
