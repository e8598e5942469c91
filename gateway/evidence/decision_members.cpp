#include "gateway/evidence/decision_members.h"

#include <algorithm>
#include <iterator>

#include "gateway/evidence/secret_fields.h"

namespace postern::gateway {
namespace {

// A larger value of a field is a payload, and no longer a description of the action.
constexpr std::size_t max_field_bytes = 4096;

void write_subject(JsonWriter& json, const policy::NetworkAction& action) {
  const std::string_view kind = action.request ? "http" : "connect";
  json.key("kind").text(action.ref ? "push" : kind);
  if (action.request) {
    json.key("method").text(action.request->method);
    json.key("scheme").text(action.request->scheme == policy::Scheme::https ? "https" : "http");
  }
  json.key("host").text(action.endpoint.host.text());
  json.key("port").number(action.endpoint.port);
  if (action.request) json.key("path").text(action.request->path);
  if (action.ref) json.key("ref").text(*action.ref);
  if (action.address) json.key("address").text(action.address->text());
}

void write_subject(JsonWriter& json, const policy::FileAction& action) {
  json.key("kind").text(action.access == policy::Access::read ? "read" : "write");
  json.texts("paths", action.paths);
  json.key("roots").object([&] {
    json.key("workspace").text(action.roots.workspace);
    json.key("home").text(action.roots.home);
  });
}

void write_subject(JsonWriter& json, const policy::ExecAction& action) {
  json.key("kind").text("exec");
  json.command("words", action.words);
  json.texts("paths", action.paths);
  json.key("program_is_writable").boolean(action.program_is_writable);
}

void write_subject(JsonWriter& json, const policy::ToolAction& action) {
  json.key("kind").text("tool");
  json.key("name").text(action.name);
}

class FieldsWriter {
 public:
  FieldsWriter(JsonWriter& json, const DecisionRecord& record, ConditionPlaces& places)
      : json_(json), record_(record), places_(places) {}

  // Returns whether every field is there.
  bool write() {
    const auto& names = record_.decision.fields;
    if (names.empty()) return true;
    const std::size_t written = json_.key("fields").map(names.size(), [&](std::size_t i) { write_field(names[i]); });
    json_.omitted("fields", names.size() - written);
    return written == names.size();
  }

 private:
  void write_field(std::string_view name) {
    const auto found = record_.action.fields.values.find(name);
    std::span<const std::string> values;
    if (found != record_.action.fields.values.end()) values = found->second;

    const bool secret = is_secret_field(*record_.policy->ir, name);
    const auto write_value = [&](std::size_t i) {
      if (secret || !json_.try_text(values[i], max_field_bytes)) write_withheld(name, values[i]);
    };
    const auto rest = values.subspan(json_.key(name).array(values.size(), write_value));
    // No field's name has a space.
    if (!rest.empty()) json_.key(std::string(name) + " omitted").digest_of_all(rest);
  }

  void write_withheld(std::string_view name, const std::string& value) {
    std::vector<const policy::Condition*> conditions;
    std::ranges::copy_if(record_.decision.conditions, std::back_inserter(conditions),
                         [&](const policy::Condition* condition) { return condition->field == name; });
    json_.object([&] {
      json_.digest_members({&value, 1});
      json_.list("conditions", conditions.size(),
                 [&](std::size_t i) { json_.object([&] { write_result(*conditions[i], value); }); });
    });
  }

  void write_result(const policy::Condition& condition, std::string_view value) {
    const ConditionPlaces::Place place = places_.find(record_.policy->ir, &condition);
    json_.key("rule").number(place.rule);
    if (place.exception) json_.key("except").number(*place.exception);
    json_.key("condition").number(place.condition);
    const std::optional<bool> holds = policy::holds_for(condition, value);
    json_.key("holds");
    holds ? json_.boolean(*holds) : json_.null();
  }

  JsonWriter& json_;
  const DecisionRecord& record_;
  ConditionPlaces& places_;
};

void write_rule(JsonWriter& json, const policy::Rule& rule, const policy::Policy& policy) {
  json.key("name");
  rule.name.empty() ? json.null() : json.text(rule.name);
  json.key("file").text(rule.origin.file);
  json.key("line").number(rule.origin.line);
  json.key("position").number(&rule - policy.rules().data());
}

// Under load, thousands of actions have the same second.
const std::string& time_text_of(const policy::Action& action) {
  thread_local std::pair<policy::Time, std::string> last;
  if (last.second.empty() || last.first != action.time) last = {action.time, policy::time_text(action.time)};
  return last.second;
}

std::string_view basis_of(const DecisionRecord& record) {
  if (record.hook && record.hook->problem) return "unusable_call";
  if (record.hook && !record.hook->basis.empty()) return record.hook->basis;
  return record.hook && record.hook->doubt ? "unsure" : name_of(record.decision.basis);
}

}  // namespace

ConditionPlaces::Place ConditionPlaces::find(const std::shared_ptr<const policy::Policy>& policy,
                                             const policy::Condition* condition) {
  if (policy != policy_) {
    places_.clear();
    const auto add = [&](const policy::Matcher& matcher, std::size_t rule, std::optional<std::size_t> exception) {
      for (std::size_t i = 0; i < matcher.conditions.size(); ++i)
        places_[&matcher.conditions[i]] = {rule, exception, i};
    };
    for (std::size_t position = 0; position < policy->rules().size(); ++position) {
      const policy::Rule& rule = policy->rules()[position];
      add(rule.matcher, position, std::nullopt);
      for (std::size_t i = 0; i < rule.exceptions.size(); ++i) add(rule.exceptions[i].matcher, position, i);
    }
    policy_ = policy;
  }
  return places_.at(condition);
}

void write_decision(JsonWriter& json, const DecisionRecord& record, ConditionPlaces& places) {
  const policy::Action& action = record.action;
  const policy::Decision& decision = record.decision;
  bool is_whole = true;
  json.key("action").object([&] {
    std::visit([&](const auto& subject) { write_subject(json, subject); }, action.subject);
    json.key("time").text(time_text_of(action));
    if (record.held) json.key("content").text(record.held->content);
    is_whole = FieldsWriter(json, record, places).write();
    if (!action.fields.unreadable.empty()) json.texts("unreadable", action.fields.unreadable);
  });
  if (!is_whole || json.digests() > 0) json.key("attested").boolean(true);

  json.key("verdict").text(name_of(decision.verdict));
  json.key("basis").text(basis_of(record));
  if (record.hook && record.hook->rules_only) json.key("rules_only").boolean(true);
  if (decision.needs_inspection) json.key("needs_inspection").boolean(true);
  if (record.approval) json.key("approval").number(*record.approval);
  json.list("rules", decision.rules.size(),
            [&](std::size_t i) { json.object([&] { write_rule(json, *decision.rules[i], *record.policy->ir); }); });
  json.key("policy").text(record.policy->canonical.digest);
  json.key("semantics").number(policy::semantics_version);
}

}  // namespace postern::gateway
