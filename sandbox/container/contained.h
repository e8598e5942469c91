// The gate's end of a stage that an engine starts.
#pragma once

#include <functional>
#include <string>

#include "policy/ir/settings.h"
#include "sandbox/container/engine.h"
#include "sandbox/environment.h"
#include "sandbox/stage/walled.h"

namespace postern::sandbox::container {

struct Launch {
  Words words;  // For the engine.
  Fd door;
  std::uint16_t port = gate_port;
  // It is given the engine's output if the stage never calls, and may throw a better error than the usual one.
  std::function<void(const std::string&)> explain;
};

class Contained final : public Walled {
 public:
  Contained(const Engine& engine, Launch launch, const policy::Settings& settings);
  ~Contained() override;

  Listeners await_ready() override;

  const Words& warnings() const { return warnings_; }
  // These two are known once it is ready. The variables are the image's or the container's.
  const Variables& variables() const { return variables_; }
  uid_t user_on_host() const { return user_on_host_; }

 private:
  Contained(const Engine& engine, Launch launch, const policy::Settings& settings, std::pair<Channel, Channel> ends);

  void await(int source);
  Message next_message(const Channel& source);
  [[noreturn]] void fail_to_start();
  std::string engine_output();
  std::runtime_error lost() override;

  Launch launch_;
  Channel stage_end_;
  Child client_;
  ProcessHandle client_handle_;
  Words warnings_;
  Variables variables_;
  uid_t user_on_host_ = 0;
};

}  // namespace postern::sandbox::container
