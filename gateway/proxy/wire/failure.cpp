#include "gateway/proxy/wire/failure.h"

#include <algorithm>
#include <new>

#include <fmt/core.h>

#include "grammar/text/text.h"
#include "policy/net/percent.h"

namespace postern::gateway {
namespace {

constexpr std::size_t max_reason_phrase = 400;

// Clients disagree on what other bytes mean in a status line.
std::string reason_phrase(std::string text) {
  if (text.size() > max_reason_phrase) text = text.substr(0, max_reason_phrase) + "...";
  std::ranges::replace_if(text, [](char c) { return c < ' ' || c > '~'; }, '?');
  return text;
}

// `text` is printable, so it has no control characters.
std::string json_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c;
  }
  return quoted + '"';
}

std::string grpc_message(std::string_view text) {
  return policy::percent_encoded(text, [](char c) { return c >= ' ' && c <= '~' && c != '%'; });
}

const char* grpc_code(Status status) {
  constexpr const char* permission_denied = "7";
  constexpr const char* internal = "13";
  constexpr const char* unavailable = "14";
  if (status == Status::forbidden) return permission_denied;
  return status < Status::bad_gateway ? internal : unavailable;
}

}  // namespace

Failure::Failure(const Refusal& refusal)
    : std::runtime_error(refusal.cause),
      status_(refusal.kind == Refusal::Kind::by_policy ? Status::forbidden : Status::unavailable),
      action_(refusal.awaits_approval ? "" : refusal.action),
      next_step_(refusal.next_step) {}

Failure Failure::answered_with(Answer answer) const {
  Failure failure = *this;
  failure.answer_ = std::make_shared<const Answer>(std::move(answer));
  return failure;
}

Answer Failure::answer(AnswerFormat format) const {
  if (answer_) return *answer_;
  const std::string cause = grammar::printable(what());
  const std::string speaker = cause.starts_with("Postern ") ? "" : "Postern: ";
  const std::string first = action_.empty() ? speaker + cause : fmt::format("Postern refused {}: {}", action_, cause);
  const std::string line = next_step_.empty() ? first : fmt::format("{}. {}", first, next_step_);
  Answer answer{.head = {.status = static_cast<int>(status_), .reason = speaker + reason_phrase(cause)}};
  if (format == AnswerFormat::grpc) {
    answer.head.headers = {{"Content-Type", "application/grpc"},
                           {"grpc-status", grpc_code(status_)},
                           {"grpc-message", grpc_message(line)}};
  } else if (format == AnswerFormat::json) {
    // npm prints `error`, and the clients of many APIs print `message`.
    answer.head.headers = {{"Content-Type", "application/json"}};
    answer.body = fmt::format("{{\"error\": {0}, \"message\": {0}}}\n", json_string(line));
  } else {
    answer.head.headers = {{"Content-Type", "text/plain; charset=utf-8"}};
    answer.body = next_step_.empty() ? first + "\n" : fmt::format("{}\n{}\n", first, next_step_);
  }
  return answer;
}

Failure failure_from(const std::exception& error) {
  if (const auto* failure = dynamic_cast<const Failure*>(&error)) return *failure;
  const bool lacks_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
  return {Status::unavailable, lacks_memory ? "the gate has run out of memory" : error.what()};
}

}  // namespace postern::gateway
