#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace postern::sandbox::steward {

// The start and the end of a stream.
struct Excerpt {
  std::string head;
  std::uint64_t left_out = 0;
  std::string tail;

  std::uint64_t stream_size() const { return head.size() + left_out + tail.size(); }
};

// Keeps at most `limit` bytes of a stream, half from each end, in bounded memory.
class ExcerptKeeper {
 public:
  explicit ExcerptKeeper(std::size_t limit) : head_limit_(limit - limit / 2), tail_limit_(limit / 2) {}

  void add(std::string_view bytes) {
    const std::size_t for_head = std::min(bytes.size(), head_limit_ - kept_.head.size());
    kept_.head += bytes.substr(0, for_head);
    kept_.tail += bytes.substr(for_head);
    if (kept_.tail.size() > 2 * tail_limit_) trim();
  }

  // Of what was added since the last call.
  Excerpt take() {
    trim();
    return std::exchange(kept_, {});
  }

 private:
  void trim() {
    const std::size_t excess = kept_.tail.size() - std::min(kept_.tail.size(), tail_limit_);
    kept_.tail.erase(0, excess);
    kept_.left_out += excess;
  }

  std::size_t head_limit_;
  std::size_t tail_limit_;
  Excerpt kept_;
};

}  // namespace postern::sandbox::steward
