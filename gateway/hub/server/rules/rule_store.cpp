#include "gateway/hub/server/rules/rule_store.h"

#include <algorithm>

#include "audit/tree/hash.h"

namespace postern::gateway::hub {
namespace {

void store(Connection& connection, const HubKeys& keys, const RuleSet& rules, std::string_view note) {
  const std::string signed_text = sign_rule_set(rules, keys.signing);
  connection.execute(
      "INSERT INTO rule_sets (serial, issued_at, issuer, digest, signed, note) VALUES ($1, $2, $3, $4, $5, $6)",
      {rules.serial, rules.issued, rules.issuer, audit::Sha256().add(signed_text).finish().hex(), signed_text, note});
}

std::string_view what_changed(const RuleSet& before, const RuleSet& after) {
  if (before.files != after.files || before.entry != after.entry) return "New rules";
  if (before.four_eyes != after.four_eyes) return after.four_eyes ? "Four eyes on" : "Four eyes off";
  return before.approvers != after.approvers ? "The approvers or their keys changed" : "A higher serial";
}

}  // namespace

void issue_first_rule_set(Connection& connection, const HubKeys& keys) {
  store(connection, keys, {.serial = 1, .issued = policy::now(), .issuer = "the hub"}, "No rules yet");
}

RuleSet current_rule_set(Connection& connection, const HubKeys& keys) {
  const Row row = connection.query_one("SELECT signed FROM rule_sets ORDER BY serial DESC LIMIT 1").value();
  return open_rule_set(row.text(0), keys.signing.verifier());
}

RuleSet issue_rule_set(Connection& connection, const HubKeys& keys, const std::string& issuer,
                       const std::function<void(RuleSet&)>& change) {
  connection.query("SELECT 1 FROM hub FOR UPDATE");
  const RuleSet before = current_rule_set(connection, keys);
  RuleSet after = before;
  change(after);
  if (after == before) return after;
  after.serial = std::max(after.serial, before.serial + 1);
  after.issued = policy::now();
  after.issuer = issuer;
  store(connection, keys, after, what_changed(before, after));
  return after;
}

}  // namespace postern::gateway::hub
