// The names of a long list, in little more memory than their letters.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace postern::policy {

class HostSet {
 public:
  // `entry` is a checked name, or `*.` and one for its subdomains.
  void add(std::string_view entry);

  bool matches(std::string_view host) const;
  std::size_t size() const { return size_; }
  // In the order of their first adding.
  void for_each(const std::function<void(std::string_view)>& use) const;

 private:
  using Place = std::uint32_t;  // Counts through the blocks, from 1.

  std::string_view entry_at(Place place) const;
  // The slot that has it, or the free one where it belongs.
  std::size_t slot_of(std::string_view entry) const;
  void grow();

  std::vector<std::string> blocks_;                   // Lines. They never move, so growing needs no second copy.
  std::vector<Place> slots_ = std::vector<Place>(2);  // Open addressing; the size is a power of two, and 0 is free.
  std::size_t size_ = 0;
};

}  // namespace postern::policy
