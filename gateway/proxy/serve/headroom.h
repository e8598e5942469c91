// The gate cannot survive every failed allocation, so a growing crowd is turned away while some memory is left.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <new>

namespace postern::gateway {

class Headroom {
 public:
  // Whether there is memory for more than `crowd` connections or requests. It looks only once the crowd has grown by a
  // step, by borrowing pieces that are small enough to come from what an earlier crowd has given back.
  bool allows(std::size_t crowd) {
    smallest_ = std::min(smallest_, crowd);
    if (crowd < smallest_ + step) return true;
    std::array<void*, 2 * step> pieces{};
    for (void*& piece : pieces) piece = ::operator new(piece_size, std::nothrow);
    const bool got_all = std::ranges::count(pieces, nullptr) == 0;
    for (void* piece : pieces) ::operator delete(piece);
    if (got_all) smallest_ = crowd;
    return got_all;
  }

 private:
  static constexpr std::size_t step = 64;
  static constexpr std::size_t piece_size = std::size_t{64} * 1024;

  std::size_t smallest_ = 0;  // Since the last look.
};

}  // namespace postern::gateway
