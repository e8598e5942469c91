// The input is read as all that a client sends, and as all that an environment sends. Every line of the client can be
// answered with one line, and the environment's messages are either refused or encode back to the same bytes.
#include <stdexcept>
#include <string>
#include <string_view>

#include "fuzz/target.h"
#include "gateway/mcp/wire.h"
#include "sandbox/steward/protocol.h"

namespace {

namespace mcp = postern::gateway::mcp;
namespace steward = postern::sandbox::steward;

std::string answers_to_client(std::string_view bytes, std::size_t piece) {
  std::string answers;
  mcp::LineReader reader;
  for (std::size_t at = 0; at < bytes.size(); at += piece) {
    reader.feed(bytes.substr(at, piece));
    while (const std::optional<mcp::Incoming> message = reader.next()) {
      const bool is_call = message->kind == mcp::Incoming::Kind::call_tool;
      require(!is_call || message->call.tool != nullptr || !message->call.problem.empty());
      const std::string line = mcp::error_reply(message->id, message->error, message->problem + message->call.problem);
      require(line.find('\n') == line.size() - 1);
      answers += line;
    }
  }
  return answers;
}

// Those that come before the first fault, encoded again.
std::string messages_of_environment(std::string_view bytes, std::size_t piece) {
  std::string again;
  steward::MessageReader reader;
  try {
    for (std::size_t at = 0; at < bytes.size(); at += piece) {
      reader.feed(bytes.substr(at, piece));
      while (const std::optional<steward::Message> message = reader.next()) again += steward::framed(*message);
    }
  } catch (const std::runtime_error&) {
    return again;
  }
  return again;
}

}  // namespace

void try_input(std::string_view input) {
  require(answers_to_client(input, input.size() + 1) == answers_to_client(input, 7));
  const std::string messages = messages_of_environment(input, input.size() + 1);
  require(input.starts_with(messages) && messages == messages_of_environment(input, 7));
}
