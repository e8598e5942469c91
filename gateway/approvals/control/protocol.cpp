#include "gateway/approvals/control/protocol.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "audit/encoding/as_json.h"
#include "audit/tree/hash.h"

namespace postern::gateway {
namespace {

using Json = nlohmann::json;
using sandbox::checked;

constexpr std::array<std::string_view, 3> verbs{"list", "approve", "deny"};

std::string written(Json message) {
  message["v"] = control_version;
  return message.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Json parsed(const std::string& text) {
  Json message = audit::as_json(text);
  if (message.at("v") != control_version) throw std::runtime_error("the other side is another version of Postern");
  return message;
}

}  // namespace

std::string encode_call(const ControlCall& call) {
  return written({{"verb", verbs.at(static_cast<std::size_t>(call.verb))},
                  {"id", call.id},
                  {"ids_only", call.ids_only},
                  {"reason", call.reason},
                  {"signature", call.signature}});
}

ControlCall decode_call(const std::string& text) {
  const Json json = parsed(text);
  const auto* verb = std::ranges::find(verbs, json.at("verb").get<std::string>());
  if (verb == verbs.end()) throw std::runtime_error("this version of Postern does not know that call");
  ControlCall call{static_cast<ControlCall::Verb>(verb - verbs.begin()), json.at("id"), json.at("ids_only"),
                   json.at("reason"), json.at("signature")};
  if (call.reason.size() > max_reason_bytes) {
    throw std::runtime_error(fmt::format("a reason may have {} bytes", max_reason_bytes));
  }
  return call;
}

std::string encode_reply(const ControlReply& reply) {
  return written({{"error", reply.error}, {"requests", reply.requests}, {"goes_on", reply.goes_on}});
}

ControlReply decode_reply(const std::string& text) {
  const Json json = parsed(text);
  return {json.at("error"), json.at("requests"), json.at("goes_on")};
}

std::string state_tag(const std::filesystem::path& state) {
  constexpr std::size_t length = 16;
  std::error_code closed;
  std::filesystem::path path = std::filesystem::weakly_canonical(state, closed);
  if (closed) path = state.lexically_normal();
  return audit::Sha256().add((path / "").native()).finish().hex().substr(0, length);
}

std::string control_name(const std::filesystem::path& state, std::string_view run) {
  return fmt::format("postern/{}/{}/{}", ::geteuid(), state_tag(state), run);
}

AbstractAddress::AbstractAddress(std::string_view name) {
  const std::size_t length = name.copy(&address.sun_path[1], sizeof address.sun_path - 1);
  size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length);
}

void set_patience(const sandbox::Fd& socket, std::chrono::seconds patience) {
  const timeval time{.tv_sec = patience.count()};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
    checked(::setsockopt(socket.get(), SOL_SOCKET, option, &time, sizeof time), "cannot set up a control socket");
  }
}

ucred peer_of(const sandbox::Fd& socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  checked(::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size), "cannot tell who is on the other side");
  return peer;
}

void send_message(const sandbox::Fd& socket, std::string_view text) {
  while (!text.empty()) {
    const ssize_t sent = TEMP_FAILURE_RETRY(::send(socket.get(), text.data(), text.size(), MSG_NOSIGNAL));
    text.remove_prefix(checked(sent, "cannot send"));
  }
  ::shutdown(socket.get(), SHUT_WR);
}

std::string receive_message(const sandbox::Fd& socket, std::size_t max_bytes) {
  std::string text;
  std::array<char, 16384> buffer{};
  while (text.size() <= max_bytes) {
    const ssize_t size = TEMP_FAILURE_RETRY(::recv(socket.get(), buffer.data(), buffer.size(), 0));
    if (size < 0 && errno == EAGAIN) throw std::runtime_error("it does not answer; it may be stopped");
    if (checked(size, "cannot receive") == 0) return text;
    text.append(buffer.data(), size);
  }
  throw std::runtime_error("the message is too long");
}

}  // namespace postern::gateway
