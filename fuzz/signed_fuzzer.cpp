// Any bytes as what a peer has signed. The target signs them itself, so that they reach what lies past the signature.
#include <algorithm>
#include <span>
#include <stdexcept>
#include <string>

#include <fmt/core.h>

#include "audit/approval/passkey_signature.h"
#include "audit/encoding/encoding.h"
#include "audit/note/checkpoint.h"
#include "fuzz/target.h"
#include "gateway/hub/protocol/confirmation.h"
#include "gateway/hub/protocol/rule_set.h"
#include "gateway/hub/server/evidence/intake.h"
#include "gateway/witness/protocol.h"
#include "grammar/text/text.h"

namespace {

using namespace postern;
using namespace postern::gateway;

const audit::SigningKey& key() {
  static const auto key = audit::SigningKey::generate("example.com/log");
  return key;
}

std::string signature_of(std::string_view text) { return audit::to_base64(key().sign(text)); }

void as_rule_set(std::string_view bytes) {
  if (!bytes.starts_with("postern rule set")) return;
  const auto rewritten = [](const std::string& text) {
    return sign_rule_set(hub::open_rule_set(text, key().verifier()), key());
  };
  const std::string once = rewritten(fmt::format("{}{}\n", bytes, signature_of(bytes)));
  require(rewritten(once) == once);
}

void as_confirmation(std::string_view bytes) {
  if (!bytes.starts_with("postern confirmation")) return;
  const auto read =
      hub::open_confirmation(fmt::format("{}signature {}\n", bytes, signature_of(bytes)), key().verifier());
  require(!read || bytes.find(fmt::format("\nperson {}\n", read->person)) != npos || read->person.empty());
}

// What the hub accepts is the tree that was signed, or the start of it.
void take(hub::Upload upload, const audit::TreeHead& head) {
  upload.checkpoint = sign_checkpoint(head, key());
  const hub::Intake intake = take_in({.key = key().verifier()}, upload, key().verifier());
  const audit::Frontier& tree = intake.log.tree;
  require(tree.size() <= head.size && std::ssize(intake.entries) == std::ranges::count(upload.records, '\n'));
  require(intake.covered.has_value() == (audit::TreeHead{tree.size(), tree.root()} == head));
}

void as_upload_of_any_tree(std::string_view bytes) {
  const hub::Upload upload = hub::Upload::parse(bytes);
  take(upload, audit::Checkpoint::parse(upload.checkpoint).unverified_head());
}

void as_upload_of_its_own_tree(std::string_view bytes) {
  hub::Upload upload = hub::Upload::parse(bytes);
  audit::Frontier tree;
  upload.base = {0, tree.root()};
  upload.proof.clear();
  for (const audit::Gap& gap : upload.gaps) tree.append(gap);
  for (std::string_view rest = upload.records; const auto record = audit::take_until(rest, '\n');) {
    tree.append(audit::leaf_hash(*record));
  }
  take(upload, {tree.size(), tree.root()});
}

// Nobody can find a proof that leads from a root which is no tree's.
void as_call_to_witness(std::string_view bytes) {
  const AddCheckpoint call = AddCheckpoint::parse(bytes);
  require(check_signer(call, std::span(&key().verifier(), 1)).has_value());
  static const audit::Hash secret = audit::leaf_hash(key().secret_text());
  require(call.checkpoint.unverified_head().root == secret || check_growth(call, {call.old_size, secret}).has_value());
}

// A key, a signature and an origin, a line each.
void as_passkey(std::string_view bytes) {
  const std::string_view passkey = audit::take_until(bytes, '\n').value_or("");
  const std::string_view signature = audit::take_until(bytes, '\n').value_or("");
  require(!audit::passkey_signed(passkey, signature, "what nobody signed"));
  require(!audit::is_origin_of(bytes, "a.test") || bytes == "https://a.test" || bytes.starts_with("https://a.test:"));
}

}  // namespace

void try_input(std::string_view input) {
  for (const auto read : {as_rule_set, as_confirmation, as_upload_of_any_tree, as_upload_of_its_own_tree,
                          as_call_to_witness, as_passkey}) {
    try {
      read(input);
    } catch (const std::runtime_error& refusal) {
      require(*refusal.what() != '\0');
    }
  }
}
