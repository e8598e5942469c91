// How the tree and its checkpoint lie in the database's tables.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "audit/note/key.h"
#include "audit/store/database.h"
#include "audit/tree/tree.h"

namespace postern::audit {

// Big-endian, so that records sort by it.
std::string seq_key(std::uint64_t seq);

void write_format(Transaction& transaction);
void write_checkpoint(Transaction& transaction, std::string_view checkpoint);
// Throws if the store has a format that this version does not know.
std::string_view read_checkpoint(Transaction& transaction);
TreeHead verify_stored_checkpoint(std::string_view checkpoint, const VerifierKey& key,
                                  const std::filesystem::path& store);

// The notes of a KeyChain.
std::string_view read_handovers(Transaction& transaction);
void write_handovers(Transaction& transaction, std::string_view notes);
// How many of the first records the store has only the hashes of.
std::uint64_t read_archived(Transaction& transaction);
void write_archived(Transaction& transaction, std::uint64_t count);

// With those that were archived.
std::uint64_t read_size(Transaction& transaction);

// Adds a record to `tree`, and returns its value in Table::hashes.
std::string append_leaf(Frontier& tree, std::string_view record);
// From the value of the subtree's last record.
std::optional<Hash> subtree_in(std::string_view hashes, Subtree subtree);
Hash read_subtree(Transaction& transaction, Subtree subtree);
// Throws DamagedLog unless the stored tree is the one that `key` signed last.
Frontier read_signed_tree(Transaction& transaction, const VerifierKey& key);

}  // namespace postern::audit
