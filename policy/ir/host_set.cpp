#include "policy/ir/host_set.h"

#include "grammar/text/text.h"

namespace postern::policy {
namespace {

constexpr std::size_t block_size = std::size_t{256} * 1024;

}  // namespace

std::string_view HostSet::entry_at(Place place) const {
  const std::string_view rest = std::string_view(blocks_[(place - 1) / block_size]).substr((place - 1) % block_size);
  return rest.substr(0, rest.find('\n'));
}

std::size_t HostSet::slot_of(std::string_view entry) const {
  const std::size_t mask = slots_.size() - 1;
  std::size_t slot = std::hash<std::string_view>{}(entry)&mask;
  while (slots_[slot] != 0 && entry_at(slots_[slot]) != entry) slot = (slot + 1) & mask;
  return slot;
}

// It reads the blocks in order and compares nothing, since each jump into them misses the processor's cache.
void HostSet::grow() {
  slots_.assign(2 * slots_.size(), 0);
  const std::size_t mask = slots_.size() - 1;
  for (std::size_t block = 0; block < blocks_.size(); ++block) {
    for (std::size_t at = 0; at < blocks_[block].size();) {
      const auto place = static_cast<Place>(block * block_size + at + 1);
      const std::string_view entry = entry_at(place);
      std::size_t slot = std::hash<std::string_view>{}(entry)&mask;
      while (slots_[slot] != 0) slot = (slot + 1) & mask;
      slots_[slot] = place;
      at += entry.size() + 1;
    }
  }
}

void HostSet::add(std::string_view entry) {
  Place& slot = slots_[slot_of(entry)];
  if (slot != 0) return;
  if (blocks_.empty() || blocks_.back().size() + entry.size() >= block_size) blocks_.emplace_back().reserve(block_size);
  slot = static_cast<Place>((blocks_.size() - 1) * block_size + blocks_.back().size() + 1);
  blocks_.back().append(entry).push_back('\n');
  if (++size_ > slots_.size() / 2) grow();
}

bool HostSet::matches(std::string_view host) const {
  if (slots_[slot_of(host)] != 0) return true;
  for (std::string rest(host); true; rest.erase(0, 2)) {
    const std::size_t dot = rest.find('.');
    if (dot == std::string::npos) return false;
    if (slots_[slot_of(rest.replace(0, dot, "*"))] != 0) return true;
  }
}

void HostSet::for_each(const std::function<void(std::string_view)>& use) const {
  for (const std::string& block : blocks_) {
    for (const std::string_view entry : grammar::split(block, "\n")) use(entry);
  }
}

}  // namespace postern::policy
