// The gate's end of the steward's pipes. All that comes back is untrusted, and so is given only so much time and
// memory.
#pragma once

#include <chrono>
#include <cstdint>
#include <future>
#include <map>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>
#include <thread>

#include "sandbox/confinement.h"
#include "sandbox/steward/protocol.h"

namespace postern::gateway::mcp {

// A request may or may not have been carried out. The message says what became of the environment, and is safe to
// print.
class EnvironmentLost : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The steward says that it could not do it. The message is safe to print.
class RequestFailed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Every method may be called from any thread. Once the link is lost, it stays so.
class StewardLink {
 public:
  using Message = sandbox::steward::Message;
  using Clock = std::chrono::steady_clock;

  // For what the steward does at once.
  static constexpr std::chrono::seconds patience{60};

  struct Request {
    std::string id;
    std::future<Message> reply;
  };

  // Starts the steward as the confinement's job, and waits for its greeting. Throws std::runtime_error.
  StewardLink(sandbox::Confinement& confinement, const sandbox::Invocation& invocation);
  ~StewardLink();
  StewardLink(const StewardLink&) = delete;
  StewardLink& operator=(const StewardLink&) = delete;

  // `message` is a kind and its arguments. If the link is lost, the reply says so.
  Request send(Message message);
  // These two give the results, or throw EnvironmentLost or RequestFailed. A late reply loses the link.
  Message await(Request& request, std::optional<Clock::duration> limit = patience);
  Message ask(Message message);

  // Fails every request, now and later. The first cause stays.
  void lose(const std::string& cause);
  [[noreturn]] void lose_as_garbled();
  // Readable once the link is lost.
  int lost() const { return lost_.get(); }
  bool is_lost() const;

 private:
  void transmit(std::string_view frame);
  void receive();
  void deliver(Message reply);

  sandbox::Fd to_steward_;
  sandbox::Fd from_steward_;
  sandbox::Fd complaints_;  // Its standard error.
  sandbox::Fd lost_;

  std::mutex writing_;
  std::mutex mutex_;
  std::map<std::string, std::promise<Message>> awaited_;
  std::uint64_t sent_ = 0;
  std::optional<std::string> cause_;
  std::thread receiver_;
};

}  // namespace postern::gateway::mcp
