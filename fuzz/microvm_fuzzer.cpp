// The input is all that a guest sends. It is either refused, or read as frames that encode back to the same bytes
// however it was cut up.
#include <fcntl.h>

#include <string>
#include <string_view>
#include <vector>

#include "fuzz/target.h"
#include "sandbox/microvm/wire/payloads.h"
#include "sandbox/microvm/wire/strand.h"

namespace {

using namespace postern::sandbox;
using namespace postern::sandbox::microvm;

// Those that come before the first fault.
std::vector<Frame> frames_in(std::string_view bytes, std::size_t piece) {
  std::vector<Frame> frames;
  FrameReader reader;
  try {
    for (std::size_t at = 0; at < bytes.size(); at += piece) {
      reader.feed(bytes.substr(at, piece));
      while (std::optional<Frame> frame = reader.next()) frames.push_back(std::move(*frame));
    }
  } catch (const WireError&) {
    return frames;
  }
  return frames;
}

void check_attempt(const std::string& payload) {
  const ExecAttempt attempt = read_attempt(payload);
  require(encoded(attempt) == payload && !attempt.arguments.empty() && !attempt.programs.empty());
  for (const AttemptedProgram& program : attempt.programs) require(program.paths.at(0).starts_with('/'));
}

// Returns whether it was accepted.
bool take(const Frame& frame, Strand& strand) try {
  if (frame.kind == FrameKind::exec) check_attempt(frame.payload);
  if (frame.kind == FrameKind::ports) require(encoded(read_ports(frame.payload)) == frame.payload);
  if (frame.kind <= FrameKind::stop) {
    std::string replies;
    strand.receive(frame, replies);
    strand.advance({.events = POLLOUT, .revents = POLLOUT}, replies);
  }
  return true;
} catch (const WireError&) {
  return false;
}

}  // namespace

void try_input(std::string_view input) {
  const std::vector<Frame> frames = frames_in(input, input.size() + 1);
  require(frames == frames_in(input, 7));

  std::string again;
  for (const Frame& frame : frames) append_frame(again, frame);
  require(input.starts_with(again));

  Strand strand(stream_id::terminal, Fd(::open("/dev/null", O_RDWR | O_CLOEXEC)), Flow::terminal);
  for (const Frame& frame : frames) {
    if (!take(frame, strand)) break;
  }
}
