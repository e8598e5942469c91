// The Model Context Protocol on stdio: JSON-RPC, one message a line. Nothing here does any I/O.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "gateway/mcp/catalogue.h"
#include "gateway/mcp/result.h"

namespace postern::gateway::mcp {

inline constexpr std::size_t max_line_bytes = std::size_t{16} << 20;

namespace rpc_error {
inline constexpr int parse = -32700;
inline constexpr int invalid_request = -32600;
inline constexpr int no_such_method = -32601;
inline constexpr int invalid_params = -32602;
inline constexpr int busy = -32000;
}  // namespace rpc_error

struct ToolRequest {
  std::string name;
  const Tool* tool = nullptr;  // Null if there is none of that name.
  Arguments arguments;
  std::string problem;  // Why the call is unusable, if it is. Safe to print.
};

struct Incoming {
  enum class Kind { ignored, invalid, initialize, ping, list_tools, call_tool, cancel };

  Kind kind = Kind::ignored;
  std::string id;  // As JSON, or empty. For `cancel`, that of the request to be cancelled.
  std::string protocol_version;
  ToolRequest call;
  int error = 0;  // These two are for `invalid`.
  std::string problem;
};

class LineReader {
 public:
  void feed(std::string_view bytes) { buffer_ += bytes; }
  // Nothing until more is fed. A line past the limit is `invalid` at once, and the rest of it is dropped.
  std::optional<Incoming> next();

 private:
  std::string buffer_;
  std::size_t searched_ = 0;
  bool is_dropping_ = false;
};

// Each is a whole line. Bytes that are not UTF-8 become U+FFFD.
std::string initialize_reply(const Incoming& request, const std::string& version, const std::string& instructions);
std::string empty_reply(const std::string& id);
std::string tools_reply(const std::string& id);
std::string result_reply(const std::string& id, const Result& result);
std::string error_reply(const std::string& id, int code, const std::string& message);

}  // namespace postern::gateway::mcp
