// The gate cannot survive every failed allocation, so a growing crowd is turned away while some memory is left.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <new>

namespace postern::gateway {

// Whether there is memory for more than `crowd` connections or requests. It looks only at every so many, by borrowing
// pieces that are small enough to come from what an earlier crowd has given back.
inline bool has_headroom(std::size_t crowd) {
  constexpr std::size_t step = 64;
  constexpr std::size_t piece_size = std::size_t{64} * 1024;
  if (crowd == 0 || crowd % step != 0) return true;
  std::array<void*, 2 * step> pieces{};
  for (void*& piece : pieces) piece = ::operator new(piece_size, std::nothrow);
  const bool got_all = std::ranges::count(pieces, nullptr) == 0;
  for (void* piece : pieces) ::operator delete(piece);
  return got_all;
}

}  // namespace postern::gateway
