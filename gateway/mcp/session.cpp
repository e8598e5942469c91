#include "gateway/mcp/session.h"

#include <system_error>

#include <fmt/core.h>

#include "gateway/mcp/briefing.h"
#include "gateway/mcp/call.h"
#include "gateway/mcp/jobs.h"

namespace postern::gateway::mcp {
namespace {

// Once the input has ended, how often to look whether the last call has.
constexpr int idle_check_milliseconds = 10;

}  // namespace

Session::Session(Client& client, Environment& environment, std::string version)
    : client_(client), environment_(environment), version_(std::move(version)) {}

Session::~Session() {
  environment_.steward.lose("the server was stopped, and the environment with it");
  {
    const std::lock_guard lock(mutex_);
    for (auto& [id, call] : calls_) call.stop.request_stop();
  }
  threads_.join();
  environment_.jobs.settle();
}

bool Session::serve(int events) {
  while (true) {
    while (std::optional<Incoming> message = client_.next()) take(std::move(*message));
    if (client_.exit_status() || (client_.has_said_all() && is_idle())) return true;
    if (!client_.wait({environment_.steward.lost(), events}, client_.has_said_all() ? idle_check_milliseconds : -1)) {
      environment_.steward.lose("the environment has ended");
      return false;
    }
  }
}

void Session::take(Incoming message) {
  using Kind = Incoming::Kind;
  switch (message.kind) {
    case Kind::ignored: return;
    case Kind::invalid: return client_.send(error_reply(message.id, message.error, message.problem));
    case Kind::initialize:
      return client_.send(initialize_reply(message, version_, environment_.briefing.tell(environment_)));
    case Kind::ping: return client_.send(empty_reply(message.id));
    case Kind::list_tools: return client_.send(tools_reply(message.id));
    case Kind::call_tool: return begin_call(std::move(message));
    case Kind::cancel: return cancel(message.id);
  }
}

void Session::begin_call(Incoming message) {
  const std::string id = message.id;
  std::unique_lock lock(mutex_);
  std::string obstacle;
  if (calls_.contains(id)) {
    obstacle = error_reply(id, rpc_error::invalid_request, "an open call has that id");
  } else if (calls_.size() >= max_calls) {
    obstacle = error_reply(id, rpc_error::busy, fmt::format("{} calls are open, which is the limit", max_calls));
  } else {
    try {
      threads_.start(
          [this, message = std::move(message), stop = calls_[id].stop.get_token()] { answer(message, stop); });
      return;
    } catch (const std::system_error& error) {
      calls_.erase(id);
      obstacle = error_reply(id, rpc_error::busy, fmt::format("the call cannot be served now: {}", error.what()));
    }
  }
  lock.unlock();
  client_.send(obstacle);
}

void Session::answer(const Incoming& message, const std::stop_token& stop) {
  Result result = perform(environment_, message.call, stop);
  {
    const std::lock_guard lock(mutex_);
    if (calls_.extract(message.id).mapped().is_cancelled) return;
  }
  if (message.call.tool == nullptr) {
    return client_.send(error_reply(message.id, rpc_error::invalid_params, message.call.problem));
  }
  environment_.briefing.add_news(environment_, result);
  client_.send(result_reply(message.id, result));
}

void Session::cancel(const std::string& id) {
  const std::lock_guard lock(mutex_);
  const auto call = calls_.find(id);
  if (call == calls_.end()) return;
  call->second.is_cancelled = true;
  call->second.stop.request_stop();
}

bool Session::is_idle() {
  const std::lock_guard lock(mutex_);
  return calls_.empty();
}

}  // namespace postern::gateway::mcp
