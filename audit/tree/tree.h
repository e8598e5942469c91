// The Merkle tree of RFC 6962. Nothing here does I/O.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "audit/tree/hash.h"

namespace postern::audit {

// The 2^level leaves that end with leaf `last`. Its hash never changes once that leaf is in the tree.
struct Subtree {
  unsigned level = 0;
  std::uint64_t last = 0;
};

// The largest one that starts with leaf `first` and ends before leaf `end`, which must be greater.
Subtree largest_subtree(std::uint64_t first, std::uint64_t end);

// Stands for leaves that are not shown, from `first` to before `end`.
struct Gap {
  std::uint64_t first = 0;
  std::uint64_t end = 0;
  Hash hash;
};

using SubtreeHashes = std::function<Hash(Subtree)>;

// The right edge of a tree: all that it takes to extend the tree and to compute its root, in at most 64 hashes.
class Frontier {
 public:
  Frontier() = default;
  // Of leaves `first` to `end` of a stored tree. `first` is 0, or the start of a subtree that reaches `end`.
  Frontier(std::uint64_t first, std::uint64_t end, const SubtreeHashes& hashes);

  // Returns the hashes of the subtrees that end with this leaf, from level 0 up. They last until the next call.
  std::span<const Hash> append(const Hash& leaf);
  // Returns false, and does nothing, unless the gap is a subtree that starts where this tree ends.
  bool append(const Gap& gap);

  std::uint64_t size() const { return size_; }
  Hash root() const;
  // In the order in which the constructor asks for them.
  std::span<const Hash> peaks() const { return peaks_; }

 private:
  void push(const Hash& hash, unsigned level);

  std::uint64_t size_ = 0;
  std::vector<Hash> peaks_;  // One for each set bit of the size, largest first.
  std::vector<Hash> completed_;
};

using Proof = std::vector<Hash>;

// Each asks for O(log size) hashes, and throws std::out_of_range if its first argument lies past the tree.
Proof prove_inclusion(std::uint64_t index, std::uint64_t size, const SubtreeHashes& hashes);
Proof prove_consistency(std::uint64_t old_size, std::uint64_t size, const SubtreeHashes& hashes);

struct TreeHead {
  std::uint64_t size = 0;
  Hash root;

  bool operator==(const TreeHead&) const = default;
};

bool is_included(std::uint64_t index, const Hash& leaf, const TreeHead& tree, std::span<const Hash> proof);
// Whether `tree` starts with the leaves of `old`.
bool is_consistent(const TreeHead& old, const TreeHead& tree, std::span<const Hash> proof);

}  // namespace postern::audit
