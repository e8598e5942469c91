#include "sandbox/container/contained.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "grammar/text/text.h"
#include "policy/ir/setting.h"
#include "sandbox/bubblewrap/backend.h"
#include "sandbox/mounts/host_files.h"
#include "sandbox/os/io.h"
#include "sandbox/os/signals.h"

namespace postern::sandbox::container {
namespace {

// An engine needs less than a second for either. This is for a machine that is very busy.
constexpr std::chrono::minutes engine_patience{2};

SandboxOptions options_for(const policy::Settings& settings) {
  SandboxOptions options{.stage = stage_options(settings)};
  options.stage.weaker_nesting = true;  // /proc/sys is read-only, so the filter must refuse user namespaces.
  options.stage.names_sockets = false;
  return options;
}

// Without those that the engine or we put there, and that would hide the host's terminal or lead past the gate.
Variables variables_in(const Fd& file) {
  const std::string text = read_small_file(file).value_or("");
  Variables variables;
  for (const std::string_view entry : grammar::split(text, std::string_view("\0", 1))) {
    const std::string_view name = entry.substr(0, entry.find('='));
    const bool is_dropped =
        name == "TERM" || name == "LD_PRELOAD" || name == "LD_AUDIT" || grammar::lower_case(name).ends_with("_proxy");
    if (!is_dropped && name != entry) variables.emplace(name, entry.substr(name.size() + 1));
  }
  return variables;
}

}  // namespace

Contained::Contained(const Engine& engine, Launch launch, const policy::Settings& settings)
    : Contained(engine, std::move(launch), settings, Channel::make_pair()) {}

Contained::Contained(const Engine& engine, Launch launch, const policy::Settings& settings,
                     std::pair<Channel, Channel> ends)
    : Walled(std::move(ends.first), options_for(settings), launch.port),
      launch_(std::move(launch)),
      stage_end_(std::move(ends.second)),
      client_(engine.start(launch_.words)),
      client_handle_(client_.handle()) {
  if (!settings.list(policy::Setting::sandbox_socket_paths).empty()) {
    warnings_.emplace_back("`sandbox.socket_paths` opens no socket of the host to a container");
  }
}

// The stage ends when it finds no gate, whether or not it has called yet. The client then clears up after it.
Contained::~Contained() {
  launch_.door = {};
  hang_up();
  pollfd ended{.fd = client_handle_.fd(), .events = POLLIN};
  TEMP_FAILURE_RETRY(::poll(&ended, 1, std::chrono::milliseconds(engine_patience).count()));
}

Listeners Contained::await_ready() {
  const char* const failure = "cannot take the container's call";
  await(launch_.door.get());
  const Channel caller(Fd(checked(::accept4(launch_.door.get(), nullptr, nullptr, SOCK_CLOEXEC), failure)));
  launch_.door = {};
  ucred peer{};
  socklen_t size = sizeof peer;
  checked(::getsockopt(caller.fd(), SOL_SOCKET, SO_PEERCRED, &peer, &size), failure);
  user_on_host_ = peer.uid;

  const Message greeting = next_message(caller);
  require(greeting, protocol::ready, 1);
  variables_ = variables_in(greeting.files[0]);
  caller.send(protocol::options, 0, {stage_end_.fd()});
  stage_end_ = {};
  return take_listeners(next_message(channel()));
}

// The signals are blocked, to be passed to the command later.
void Contained::await(int source) {
  constexpr int between_looks_ms = 100;
  const auto deadline = std::chrono::steady_clock::now() + engine_patience;
  while (std::chrono::steady_clock::now() < deadline) {
    std::array<pollfd, 2> watched{{{source, POLLIN}, {client_handle_.fd(), POLLIN}}};
    checked(TEMP_FAILURE_RETRY(::poll(watched.data(), watched.size(), between_looks_ms)), "cannot wait");
    if (watched[0].revents != 0) return;
    if (watched[1].revents != 0) fail_to_start();
    if (std::ranges::any_of(std::array{SIGINT, SIGTERM, SIGHUP, SIGQUIT}, is_pending)) {
      throw std::runtime_error("interrupted while the container was starting; the command was not started");
    }
  }
  client_handle_.kill();
  throw std::runtime_error("the container engine does not answer" + last_lines(client_.output()));
}

Message Contained::next_message(const Channel& source) {
  await(source.fd());
  std::optional<Message> message = source.receive();
  if (!message) fail_to_start();
  return std::move(*message);
}

void Contained::fail_to_start() {
  const std::string output = engine_output();
  if (launch_.explain) launch_.explain(output);
  throw std::runtime_error("the container engine cannot start the command:" + last_lines(output));
}

std::string Contained::engine_output() {
  if (!becomes_readable(client_handle_.fd(), engine_patience)) client_handle_.kill();
  return client_.output();
}

std::runtime_error Contained::lost() {
  kill_stage();
  return std::runtime_error("the container, or Postern's process in it, ended before the command did" +
                            last_lines(engine_output()));
}

}  // namespace postern::sandbox::container
