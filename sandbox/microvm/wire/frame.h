// The one byte stream between the gate and a microVM is a sequence of frames. The gate trusts none that it gets.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace postern::sandbox::microvm {

inline constexpr std::uint32_t wire_version = 1;

inline constexpr std::size_t max_payload = std::size_t{64} * 1024;
// For the two frames that hold a command line, of which the kernel takes at most 6 MiB.
inline constexpr std::size_t max_command_payload = std::size_t{8} * 1024 * 1024;

// The other side has broken the protocol.
struct WireError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

enum class FrameKind : std::uint8_t {
  // From either side, about the stream `id`.
  data = 1,
  credit,  // The number says how many more bytes may be sent.
  end,     // No more data will come. The number is 1 if the stream was broken off, in both directions.
  stop,    // No more data is wanted.

  // From the guest.
  ready,       // The number is `wire_version`.
  connection,  // A new stream, to the gate.
  exec,        // A new question. The number has `exec_flags`, and the payload an ExecAttempt or why there is none.
  withdrawn,   // Whoever asked that question has gone.
  exited,      // The number is the status.
  killed,      // The number is the signal.
  stopped,     // The number is the signal.
  key_mode,    // The number is 1 if the terminal now hands over each key, and 0 if it edits lines.
  ports,       // The TCP ports that are listened on. It answers the `ask_ports` with this `id`.

  // From the gate.
  setup,   // The first frame, with a Setup. The number is `wire_version`.
  start,   // With a Start.
  signal,  // The number is the signal.
  resume,  // The number is a Ground.
  wind_down,
  resize,  // With a winsize.
  tell,    // With text for the standard error of whoever asked the question `id`.
  answer,  // The number is 0 if the program may start, or else an errno.
  ask_ports,
  dial,  // A new stream, to the port in the number.
};

// The streams of the command itself. The guest numbers its connections evenly from the first, and the gate oddly.
namespace stream_id {
inline constexpr std::uint32_t input = 0;
inline constexpr std::uint32_t output = 1;
inline constexpr std::uint32_t errors = 2;
inline constexpr std::uint32_t terminal = 3;
inline constexpr std::uint32_t first_connection = 4;
}  // namespace stream_id

namespace exec_flags {
inline constexpr std::uint32_t is_heard = 1;  // The user sees the caller's standard error.
inline constexpr std::uint32_t is_unknown = 2;
}  // namespace exec_flags

// On the wire: the kind in a byte; the id, the number and the payload's size in four bytes each, lowest first.
struct Frame {
  FrameKind kind = FrameKind::data;
  std::uint32_t id = 0;
  std::uint32_t number = 0;
  std::string payload;

  bool operator==(const Frame&) const = default;
};

void append_number(std::string& bytes, std::uint32_t number);
// From the first four bytes.
std::uint32_t number_at(std::string_view bytes);

// Throws WireError if the payload is too large.
void append_frame(std::string& bytes, const Frame& frame);

// If `next` is called until it has nothing after each `feed`, this never holds more than one frame and one feed.
class FrameReader {
 public:
  void feed(std::string_view bytes);
  // Throws WireError as soon as a header is wrong.
  std::optional<Frame> next();

 private:
  std::string buffer_;
  std::size_t taken_ = 0;
};

}  // namespace postern::sandbox::microvm
