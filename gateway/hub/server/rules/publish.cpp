#include "gateway/hub/server/rules/publish.h"

#include <algorithm>

#include "gateway/hub/protocol/layer.h"
#include "gateway/hub/server/rules/rule_store.h"
#include "grammar/text/text.h"
#include "policy/compile/compile.h"
#include "policy/load/settings_files.h"

namespace postern::gateway::hub {
namespace {

namespace fs = std::filesystem;

policy::Standalone compile_layer(const policy::HubText& text) {
  policy::Standalone result;
  result.layers.push_back(policy::gather_hub(text, result.diagnostics));
  result.policy = policy::compile(result.layers, result.diagnostics);
  return result;
}

}  // namespace

Draft draft_rule_set(Hub& hub, const fs::path& file, std::optional<bool> four_eyes) {
  if (policy::is_settings_file(file)) {
    throw grammar::BadValue("a rule set is a .gate file", "`postern import` makes one from settings");
  }
  Draft draft{.current = current_rule_set(*hub.database.connect(), hub.keys)};
  draft.next = {.entry = file.filename(),
                .four_eyes = four_eyes.value_or(draft.current.four_eyes),
                .approvers = draft.current.approvers};
  if (draft.next.entry.empty()) throw grammar::BadValue("name a .gate file, not a folder");

  policy::HubText text = layer_of(draft.next);
  text.read = [&](const std::string& name, std::size_t limit) {
    if (grammar::find_invalid_utf8(name)) throw grammar::BadValue("this file's name is not UTF-8");
    std::map<std::string, std::string>& files = draft.next.files;
    if (!files.contains(name)) files[name] = policy::read_regular_file(file.parent_path() / name, limit).bytes;
    return files[name];
  };
  draft.compiled = compile_layer(text);
  return draft;
}

policy::diff::Report changes_of(const Draft& draft) {
  std::shared_ptr<const policy::Policy> before = compile_layer(layer_of(draft.current)).policy;
  // Rules that no longer compile must not stand in the way of those that mend them.
  if (!before) before = compile_layer(layer_of({.approvers = draft.current.approvers})).policy;
  return policy::diff::compare(*before, *draft.compiled.policy, policy::now());
}

std::optional<std::uint64_t> publish(Hub& hub, const Draft& draft, const Publication& publication) {
  std::optional<std::uint64_t> published;
  hub.database.transaction([&](Connection& connection) {
    std::uint64_t before = 0;
    const RuleSet issued = issue_rule_set(connection, hub.keys, publication.by, [&](RuleSet& rules) {
      if (rules.files != draft.current.files || rules.entry != draft.current.entry ||
          rules.four_eyes != draft.current.four_eyes) {
        throw std::runtime_error("other rules were published meanwhile, so these were not\nRun this again.");
      }
      before = rules.serial;
      rules.serial = std::max(rules.serial, publication.least_serial);
      rules.entry = draft.next.entry;
      rules.files = draft.next.files;
      rules.four_eyes = draft.next.four_eyes;
    });
    if (issued.serial == before) return;
    connection.execute("UPDATE rule_sets SET changes = $2, diff = $3 WHERE serial = $1",
                       {issued.serial, publication.changes_json, publication.changes_text});
    published = issued.serial;
  });
  return published;
}

}  // namespace postern::gateway::hub
