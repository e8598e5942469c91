#include "gateway/hub/client/client.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "audit/encoding/as_json.h"
#include "audit/encoding/encoding.h"
#include "audit/encoding/sodium.h"
#include "audit/store/log_reader.h"
#include "gateway/hub/client/transport.h"
#include "gateway/hub/protocol/call.h"
#include "gateway/hub/protocol/upload.h"
#include "gateway/json/json_check.h"
#include "grammar/text/text.h"

namespace postern::gateway::hub {
namespace {

constexpr std::size_t max_error_bytes = 400;

bool is_signed(const RawReply& reply, std::string_view request, const audit::VerifierKey& hub) {
  const std::string* const header = reply.head.find(answer_signature_header);
  const std::optional<std::string> signature = header != nullptr ? audit::from_base64(*header) : std::nullopt;
  return signature && hub.verifies(answer_text(request, reply.head.status, reply.body), *signature);
}

// A log that cannot be read has none to show.
std::string handovers_of(const Enrolment& enrolment) try {
  return audit::LogReader(audit::LogFolder(enrolment.state)).handovers();
} catch (const std::runtime_error&) {
  return {};
}

}  // namespace

nlohmann::json Reply::json() const {
  if (!ok()) throw std::runtime_error(error());
  if (const auto problem = find_json_problem(body)) throw std::runtime_error("bad answer from the hub: " + *problem);
  return audit::as_json(body);
}

std::string Reply::error() const {
  const nlohmann::json words = find_json_problem(body) ? nullptr : nlohmann::json::parse(body)["error"];
  if (!words.is_string()) return fmt::format("it answered with status {}", status);
  return grammar::printable(words.get<std::string>().substr(0, max_error_bytes));
}

struct Client::State {
  explicit State(Enrolment given) : enrolment(std::move(given)), transport(enrolment.url) {}

  const Enrolment enrolment;
  Transport transport;
};

Client::Client(Enrolment enrolment) : state_(std::make_unique<State>(std::move(enrolment))) {}

Client::~Client() = default;

const Enrolment& Client::enrolment() const { return state_->enrolment; }

void Client::cancel() { state_->transport.cancel(); }

Reply Client::post(std::string_view target, const nlohmann::json& body) {
  return call("POST", target, body.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

Reply Client::call(std::string_view method, std::string_view target, std::string_view body,
                   std::chrono::milliseconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  Reply reply = call_once(method, target, body, patience);
  // The hub may not have heard yet that the log has a new key.
  const std::string handovers = reply.status == 401 ? handovers_of(enrolment()) : "";
  if (handovers.empty()) return reply;
  call_once("POST", fmt::format("{}/{}", handover_path, enrolment().gate), handovers, time_until(deadline));
  return call_once(method, target, body, time_until(deadline));
}

Reply Client::call_once(std::string_view method, std::string_view target, std::string_view body,
                        std::chrono::milliseconds patience) try {
  GateCredentials credentials{enrolment().gate, policy::now(), audit::random_bytes(16)};
  const std::string text = request_text(enrolment().hub_key, credentials, method, target, body);
  // The log's key may have been replaced since the last call.
  credentials.signature = audit::LogFolder(enrolment().state).read_key().sign(text);
  RawReply raw = state_->transport.exchange({.method = std::string(method),
                                             .target = std::string(target),
                                             .headers = {{"Authorization", credentials.header()}}},
                                            body, patience);
  const bool is_from_hub = is_signed(raw, text, enrolment().hub_key);
  Reply reply{raw.head.status, std::move(raw.body)};
  if (reply.status >= 500) throw std::runtime_error(reply.error());
  if (!is_from_hub) {
    throw std::runtime_error(fmt::format("the answer, of status {}, is not signed by the pinned key {}{}", reply.status,
                                         enrolment().hub_key.label(),
                                         reply.ok() ? "" : "; it says, unverified: " + reply.error()));
  }
  return reply;
} catch (const std::runtime_error& error) {
  throw Unreachable(grammar::printable(fmt::format("cannot reach the hub at {}: {}", enrolment().url, error.what())));
}

}  // namespace postern::gateway::hub
