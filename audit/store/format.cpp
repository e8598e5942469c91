#include "audit/store/format.h"

#include <fmt/core.h>

#include "audit/encoding/encoding.h"
#include "audit/note/checkpoint.h"
#include "audit/store/damaged.h"

namespace postern::audit {
namespace {

constexpr std::string_view store_format = "1";
constexpr std::string_view format_key = "format";
constexpr std::string_view checkpoint_key = "checkpoint";
constexpr std::string_view handovers_key = "handovers";
constexpr std::string_view archived_key = "archived";

std::string_view read_head(Transaction& transaction, std::string_view key) {
  if (const auto value = transaction.get(Table::head, key)) return *value;
  throw DamagedLog(transaction.file(), fmt::format("has no {}", key));
}

}  // namespace

std::string seq_key(std::uint64_t seq) { return to_big_endian(seq); }

void write_format(Transaction& transaction) { transaction.put(Table::head, format_key, store_format); }

void write_checkpoint(Transaction& transaction, std::string_view checkpoint) {
  transaction.put(Table::head, checkpoint_key, checkpoint);
}

std::string_view read_checkpoint(Transaction& transaction) {
  if (const std::string_view format = read_head(transaction, format_key); format != store_format) {
    throw std::runtime_error(fmt::format("{} has format {}, and this Postern knows format {}\nUse a newer Postern.",
                                         transaction.file().string(), format, store_format));
  }
  return read_head(transaction, checkpoint_key);
}

TreeHead verify_stored_checkpoint(std::string_view checkpoint, const VerifierKey& key,
                                  const std::filesystem::path& store) try {
  return Checkpoint::parse(checkpoint).verify(key);
} catch (const std::runtime_error& error) {
  throw DamagedLog(store, fmt::format("has a bad checkpoint: {}", error.what()));
}

std::string_view read_handovers(Transaction& transaction) {
  return transaction.get(Table::head, handovers_key).value_or("");
}

void write_handovers(Transaction& transaction, std::string_view notes) {
  transaction.put(Table::head, handovers_key, notes);
}

std::uint64_t read_archived(Transaction& transaction) {
  return from_big_endian(transaction.get(Table::head, archived_key).value_or(""));
}

void write_archived(Transaction& transaction, std::uint64_t count) {
  transaction.put(Table::head, archived_key, to_big_endian(count));
}

std::uint64_t read_size(Transaction& transaction) {
  return read_archived(transaction) + transaction.count(Table::records);
}

std::string append_leaf(Frontier& tree, std::string_view record) {
  std::string hashes;
  for (const Hash& hash : tree.append(leaf_hash(record))) hashes += hash.view();
  return hashes;
}

std::optional<Hash> subtree_in(std::string_view hashes, Subtree subtree) {
  const std::size_t offset = subtree.level * Hash::length;
  return offset < hashes.size() ? Hash::from_bytes(hashes.substr(offset, Hash::length)) : std::nullopt;
}

Hash read_subtree(Transaction& transaction, Subtree subtree) {
  const auto hash = subtree_in(transaction.get(Table::hashes, seq_key(subtree.last)).value_or(""), subtree);
  if (!hash) throw DamagedLog(transaction.file(), fmt::format("lacks a hash of record {}", subtree.last));
  return *hash;
}

Frontier read_signed_tree(Transaction& transaction, const VerifierKey& key) {
  const TreeHead head = verify_stored_checkpoint(read_checkpoint(transaction), key, transaction.file());
  Frontier tree(0, head.size, [&](Subtree subtree) { return read_subtree(transaction, subtree); });
  if (tree.root() != head.root || read_size(transaction) != head.size) {
    throw DamagedLog(transaction.file(), "does not match its own checkpoint");
  }
  return tree;
}

}  // namespace postern::audit
