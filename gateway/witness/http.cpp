#include "gateway/witness/http.h"

#include <stdexcept>

#include <fmt/core.h>

#include "gateway/proxy/io/blocking.h"

namespace postern::gateway {
namespace {

// Room for a proof and for a dozen post-quantum signatures.
constexpr std::size_t max_body_bytes = 64 << 10;

}  // namespace

WitnessReply post_to_witness(const policy::Url& url, std::string_view body, Deadline deadline) {
  auto [head, answer] = post_once(url, "", body, max_body_bytes, {deadline});
  const std::string* type = head.find("content-type");
  return {head.status, std::move(answer), type != nullptr ? *type : ""};
}

void answer_one_call(sandbox::Fd socket, const std::function<WitnessReply(const WitnessCall&)>& answer,
                     Deadline deadline) {
  BlockingConnection connection(std::move(socket), {deadline});
  WitnessReply reply;
  try {
    MessageReader reader(MessageReader::Kind::request);
    std::string body = connection.read_message(reader, max_body_bytes);
    reply = answer({reader.head().method, reader.head().target, std::move(body)});
  } catch (const std::runtime_error& error) {
    reply = {400, fmt::format("{}\n", error.what())};
  }
  connection.write(
      fmt::format("HTTP/1.1 {} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\n"
                  "X-Content-Type-Options: nosniff\r\nConnection: close\r\n\r\n{}",
                  reply.status, usual_reason(reply.status), reply.content_type, reply.body.size(), reply.body));
}

}  // namespace postern::gateway
