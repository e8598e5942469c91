#include "sandbox/unconfined/unconfined.h"

#include <sys/socket.h>

#include <cstring>
#include <filesystem>

#include "sandbox/exec/listener.h"
#include "sandbox/os/child.h"
#include "sandbox/os/io.h"
#include "sandbox/stage/service.h"
#include "sandbox/stage/staged.h"

namespace postern::sandbox {
namespace {

constexpr const char* unconfined_flag = "--unconfined-stage";

void hand_over_exec_listener(const Channel& gate) {
  Fd execs;
  try {
    execs = hold_execs();
  } catch (const std::system_error&) {
    gate.send(protocol::ready);
    return;
  }
  gate.send(protocol::ready, 0, {execs.get()});
}

void serve_unconfined(const Channel& gate) {
  hand_over_exec_listener(gate);
  serve_job_among_others(gate, {});
}

class Unconfined final : public Staged {
 public:
  explicit Unconfined(std::pair<Channel, Channel> ends)
      : Staged(std::move(ends.first)),
        stage_({"/proc/self/exe", unconfined_flag, std::to_string(ends.second.fd())}, {ends.second.fd()}) {}

  // The command can stop the stage, so the wait for its end is bounded.
  ~Unconfined() override {
    ::shutdown(channel().fd(), SHUT_WR);
    std::array<char, 64> unread{};
    while (becomes_readable(channel().fd(), patience) && ::read(channel().fd(), unread.data(), unread.size()) > 0) {
    }
  }

  Listeners await_ready() override {
    Message ready = receive();
    Listeners listeners{.network = listen_on_loopback(0)};
    listeners.host_port = port_of(listeners.network);
    if (!ready.files.empty()) listeners.execs = std::move(ready.files[0]);
    return listeners;
  }

  // It has no network but the host's, which the gate reaches only as the policy says.
  Fd open_socket(int /*family*/) override { return {}; }

 private:
  std::runtime_error lost() override {
    return std::runtime_error("the process that minds the command ended before it did\n" + stage_.output());
  }

  Child stage_;
};

class NoWall final : public Backend {
 public:
  std::string program() const override { return "no wall"; }
  Confinement& confinement() override { return *confinement_; }
  void close() override { confinement_.reset(); }
  std::vector<std::string> own_program() const override { return {std::filesystem::read_symlink("/proc/self/exe")}; }

 private:
  std::optional<Unconfined> confinement_{std::in_place, Channel::make_pair()};
};

}  // namespace

std::unique_ptr<Backend> make_unconfined(const Site& /*site*/) { return std::make_unique<NoWall>(); }

void become_unconfined_stage_if_asked(int argc, char** argv) {
  if (argc == 3 && std::strcmp(argv[1], unconfined_flag) == 0) run_stage(argv[2], serve_unconfined);
}

}  // namespace postern::sandbox
