// Either end of the wire: a loop that carries the streams, and hands every other frame to its owner.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "sandbox/microvm/wire/frame.h"
#include "sandbox/microvm/wire/strand.h"
#include "sandbox/os/fd.h"

namespace postern::sandbox::microvm {

// With `stream_window`, this bounds what a guest can make the gate hold.
inline constexpr std::size_t max_streams = 1024;

// Only `post` may be called from a thread other than the one that calls `turn`.
class Link {
 public:
  using Job = std::function<void()>;

  explicit Link(Fd wire);

  // Waits until something has happened, and deals with it. Returns false once the wire has closed. Throws WireError,
  // and whatever `handle` or a job throws.
  bool turn(const std::function<void(const Frame&)>& handle, int timeout_ms = -1);

  void post(Job job);
  void send(const Frame& frame) { append_frame(unsent_, frame); }

  // Without a file, or past `max_streams`, the stream is broken off at once.
  void carry(std::uint32_t id, Fd file, Flow flow);
  bool carries(std::uint32_t id) const { return strands_.contains(id); }
  bool is_full() const { return strands_.size() >= max_streams; }

  // `job` runs whenever `fd` is readable. An empty one ends the watch.
  void watch(int fd, Job job);
  // The same for a socket that listens, except that it rests while there is no room for a stream.
  void watch_listener(int fd, Job job);

 private:
  struct Watch {
    Job job;
    bool needs_room = false;
  };

  bool receive(const std::function<void(const Frame&)>& handle);
  bool flush();
  void run_posted();

  Fd wire_;
  FrameReader reader_;
  std::string incoming_;
  std::string unsent_;
  std::map<std::uint32_t, Strand> strands_;
  std::map<int, Watch> watches_;
  Fd wake_;
  std::mutex mutex_;
  std::vector<Job> posted_;
};

}  // namespace postern::sandbox::microvm
