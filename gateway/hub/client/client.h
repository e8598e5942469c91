// A gate's calls to its hub. Each request is signed with the gate's log key, and each answer with the hub's pinned key.
#pragma once

#include <chrono>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

#include <nlohmann/json_fwd.hpp>

#include "gateway/hub/client/enrolment.h"

namespace postern::gateway::hub {

// There was no answer that the hub had signed, or the hub has no database just now. The request may have taken effect.
class Unreachable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Reply {
  int status = 0;
  std::string body;

  bool ok() const { return status / 100 == 2; }
  // Throws std::runtime_error with `error()` unless it is `ok()`.
  nlohmann::json json() const;
  // The hub's words for a refusal, safe to print.
  std::string error() const;
};

// For one thread at a time. It keeps its connection between calls, and sends a request again if that had been closed,
// so every route for gates must be safe to repeat.
class Client {
 public:
  static constexpr std::chrono::seconds usual_patience{10};

  explicit Client(Enrolment enrolment);
  ~Client();
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;

  const Enrolment& enrolment() const;

  // `target` is a path and perhaps a query. They throw Unreachable.
  Reply call(std::string_view method, std::string_view target, std::string_view body,
             std::chrono::milliseconds patience = usual_patience);
  Reply post(std::string_view target, const nlohmann::json& body);

  // From any thread: ends the call in progress, and makes every later one fail.
  void cancel();

 private:
  Reply call_once(std::string_view method, std::string_view target, std::string_view body,
                  std::chrono::milliseconds patience);

  struct State;
  std::unique_ptr<State> state_;
};

inline std::chrono::milliseconds time_until(std::chrono::steady_clock::time_point deadline) {
  return std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
}

}  // namespace postern::gateway::hub
