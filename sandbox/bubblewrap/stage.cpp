#include "sandbox/bubblewrap/stage.h"

#include <sys/prctl.h>

#include <csignal>
#include <cstring>
#include <fstream>

#include "sandbox/bubblewrap/lockdown.h"
#include "sandbox/exec/listener.h"
#include "sandbox/mounts/backstage.h"
#include "sandbox/os/io.h"
#include "sandbox/sockets/broker.h"
#include "sandbox/stage/protocol.h"
#include "sandbox/stage/service.h"

namespace postern::sandbox {
namespace {

StageOptions options_in(const Message& message) {
  StageOptions options;
  const std::string bytes = content_of(message.files.at(0));
  if (bytes.size() != sizeof options) throw std::runtime_error("the sandbox's options arrived cut short");
  std::memcpy(&options, bytes.data(), sizeof options);
  return options;
}

}  // namespace

Channel lock_down(const Channel& gate) {
  const Message first = gate.receive().value();
  const StageOptions options = options_in(first);
  const Fd network = listen_on_loopback(static_cast<std::uint16_t>(first.number));
  // Landlock is cheaper than the broker, but knows no exceptions and forbids all mounts.
  const bool can_broker = can_broker_sockets();
  const bool prefers_broker = options.names_sockets || options.user_namespaces;
  const bool settled = options.host_sockets || (!(prefers_broker && can_broker) && fence_unix_sockets());
  const bool brokered = can_broker && (!settled || !options.local_binding);
  const UnixSockets unsettled = brokered ? UnixSockets::brokered : UnixSockets::none;
  const Fd execs = hold_execs(brokered);
  filter_system_calls(settled ? UnixSockets::any : unsettled, options.local_binding || brokered, options);
  auto [ours, theirs] = Channel::make_pair();
  gate.send(protocol::ready, brokered ? 1 : 0, {network.get(), theirs.fd(), execs.get()});
  return std::move(ours);
}

void serve_as_first_process(const Channel& gate) {
  // The command runs as the same user. This keeps it from tracing us, and from taking our descriptors.
  const auto close_up = [] { checked(::prctl(PR_SET_DUMPABLE, 0), "cannot make the stage non-dumpable"); };
  serve_job(gate, lock_down(gate), close_up, [] { ::kill(-1, SIGKILL); });
}

void become_stage_if_asked(int argc, char** argv) {
  // Anywhere but as process 1 of its own namespace, the stage's last act would kill all of the user's processes.
  if (argc == 3 && std::strcmp(argv[1], protocol::stage_flag) == 0 && ::getpid() == 1) {
    run_stage(argv[2], serve_as_first_process);
  }
}

bool is_inside_sandbox() {
  if (::access(std::string(backstage_door).c_str(), F_OK) == 0) return true;  // /proc may be the host's.
  std::ifstream words("/proc/1/cmdline");
  std::string word;
  return std::getline(words, word, '\0') && std::getline(words, word, '\0') && word == protocol::stage_flag;
}

}  // namespace postern::sandbox
