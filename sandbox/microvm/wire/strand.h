// One end of one of the streams that share the wire. It sends only what the other end has room for, so a stream that
// nobody reads holds up no other.
#pragma once

#include <poll.h>

#include <cstddef>
#include <cstdint>
#include <string>

#include "sandbox/microvm/wire/frame.h"
#include "sandbox/os/fd.h"

namespace postern::sandbox::microvm {

// What a stream may have on its way in each direction.
inline constexpr std::size_t stream_window = std::size_t{128} * 1024;

enum class Flow {
  source,      // It is only read.
  sink,        // It is only written.
  connection,  // A socket, each direction of which ends by itself.
  terminal,    // Both directions end together.
};

// Methods append their frames to `wire`.
class Strand {
 public:
  // `file` may be a blocking one that others have open too.
  Strand(std::uint32_t id, Fd file, Flow flow);

  // Its descriptor is negative if there is nothing to wait for.
  pollfd interest(bool wire_has_room) const;
  void advance(const pollfd& polled, std::string& wire);
  // Takes `data`, `credit`, `end` or `stop`. Throws WireError.
  void receive(const Frame& frame, std::string& wire);

  bool is_finished() const { return !reads_ && !writes_; }

 private:
  void read(std::string& wire);
  void write(std::string& wire);
  void finish_writing();

  std::uint32_t id_;
  Fd file_;
  Flow flow_;
  bool reads_;
  bool writes_;
  bool is_socket_ = false;
  std::size_t largest_write_ = stream_window;
  std::size_t credit_ = stream_window;
  std::string pending_;
  std::size_t uncredited_ = 0;  // Written, though the other end has not been told yet.
  bool has_ended_ = false;
  bool is_broken_off_ = false;
};

}  // namespace postern::sandbox::microvm
