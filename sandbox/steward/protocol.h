// What the gate and the steward say to each other, on the steward's standard input and output.
//
// A message is a list of texts. A request is ID, KIND and its arguments. Its one reply is ID, then `done` and the
// results or `failed` and the reason; replies come in any order. The steward begins with the version, unasked.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace postern::sandbox::steward {

inline constexpr const char* flag = "--steward";
inline constexpr const char* version = "postern steward 1";
inline constexpr const char* greeting_id = "0";
inline constexpr const char* done = "done";
inline constexpr const char* failed = "failed";

// Besides the questions of sandbox/os/remote_files.h. No link is followed on the way to a PATH or a FOLDER.
namespace request {
// FOLDER, SECONDS (0 for no limit), BYTES to keep of each stream, the words, the variables (both `nul_terminated`).
// The reply comes when the command has ended: an `ending`, the status, and what `collect` would give.
inline constexpr const char* start = "start";
// The ID of a `start`. For output and then errors, since it was last asked: the head, the bytes left out, the tail.
inline constexpr const char* collect = "collect";
inline constexpr const char* stop = "stop";            // The ID of a `start`.
inline constexpr const char* read = "read";            // PATH, OFFSET, LENGTH. The file's size, and the bytes.
inline constexpr const char* write = "write";          // PATH, BYTES.
inline constexpr const char* stat = "stat";            // PATH. Its mode, size and time; or nothing if it is missing.
inline constexpr const char* may_read = "may_read";    // PATH. It fails if the wall keeps that closed.
inline constexpr const char* may_write = "may_write";  // Likewise.
}  // namespace request

namespace ending {
inline constexpr const char* exited = "exited";
inline constexpr const char* timed_out = "timed_out";
inline constexpr const char* stopped = "stopped";
}  // namespace ending

// Between SIGTERM and SIGKILL.
inline constexpr std::chrono::seconds grace{5};

inline constexpr std::size_t max_message_bytes = std::size_t{16} << 20;
inline constexpr std::size_t max_message_texts = 500'000;

using Message = std::vector<std::string>;

// All of these throw std::runtime_error on what is malformed or past a limit.
std::string framed(const Message& message);
std::uint64_t number_in(std::string_view text);

class MessageReader {
 public:
  void feed(std::string_view bytes) { buffer_ += bytes; }
  // Nothing until more is fed.
  std::optional<Message> next();

 private:
  std::string buffer_;
};

}  // namespace postern::sandbox::steward
