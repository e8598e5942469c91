#include "policy/ir/canonical.h"

#include <array>

#include <nlohmann/json.hpp>
#include <sodium.h>

#include "policy/ir/host_set.h"

namespace postern::policy {
namespace {

using Json = nlohmann::json;

template <typename Item, typename Convert>
Json array_of(const std::vector<Item>& items, Convert convert) {
  Json array = Json::array();
  for (const Item& item : items) array.push_back(std::invoke(convert, item));
  return array;
}

// Members with nothing to say are left out, so a feature that a policy does not use cannot change its digest.
void put(Json& object, const char* name, Json value) {
  const bool is_empty = value.is_string() ? value.get_ref<const std::string&>().empty() : value.empty();
  if (!is_empty && value != false) object[name] = std::move(value);
}

Json date_json(const std::optional<Time>& date) { return date ? Json(date_text(*date)) : Json(); }

Json host_json(const HostPattern& host) {
  Json json;
  json["host"] = host.text();
  put(json, "ports", host.ports);
  return json;
}

bool is_packed(const Pattern& pattern) {
  const auto* network = std::get_if<NetworkPattern>(&pattern);
  return network != nullptr && std::holds_alternative<HostPattern::Packed>(network->host.hosts);
}

// Holds a packed list's place. Nothing else is written so, since a quote inside a string is escaped.
Json packed_mark() { return {{"packed", true}}; }

Json pattern_json(const Pattern& pattern) {
  if (is_packed(pattern)) return packed_mark();
  Json json;
  if (const auto* network = std::get_if<NetworkPattern>(&pattern)) {
    json = host_json(network->host);
    if (network->path) json["path"] = network->path->text();
  } else if (const auto* file = std::get_if<FilePattern>(&pattern)) {
    json["anchor"] = std::array{"root", "home", "workspace"}.at(static_cast<std::size_t>(file->anchor));
    json["glob"] = file->glob.text();
  } else if (const auto* program = std::get_if<ProgramPattern>(&pattern)) {
    json["program"] = program->program.text();
    put(json, "operands", array_of(program->operands, &TextGlob::text));
  } else if (const auto* command = std::get_if<CommandPattern>(&pattern)) {
    json["like"] = command->text.text();
  } else {
    json["tool"] = std::get<ToolPattern>(pattern).name.text();
  }
  return json;
}

Json condition_json(const Condition& condition) {
  Json json{{"field", condition.field}, {"test", name_of(condition.test)}};
  put(json, "patterns", array_of(condition.patterns, &TextGlob::text));
  if (condition.test >= Condition::Test::less) json["number"] = condition.number.text();
  return json;
}

Json matcher_json(const Matcher& matcher) {
  Json json;
  json["patterns"] = array_of(matcher.patterns, pattern_json);
  put(json, "methods", matcher.methods);
  put(json, "refs", array_of(matcher.refs, &PathGlob::text));
  put(json, "with", matcher.flags);
  put(json, "when", array_of(matcher.conditions, condition_json));
  return json;
}

Json exception_json(const Exception& exception) {
  Json json = matcher_json(exception.matcher);
  if (exception.waiver) {
    json["waiver"] = true;
    put(json, "until", date_json(exception.waiver->until));
    put(json, "reason", exception.waiver->reason);
  }
  return json;
}

Json rule_json(const Rule& rule) {
  Json json{{"verdict", name_of(rule.verdict)}, {"action", name_of(rule.kind)}, {"layer", name_of(rule.layer)}};
  json["match"] = matcher_json(rule.matcher);
  put(json, "except", array_of(rule.exceptions, exception_json));
  put(json, "name", rule.name);
  put(json, "reason", rule.reason);
  put(json, "record", rule.recorded_fields);
  put(json, "private", rule.reaches_private);
  put(json, "by",
      array_of(rule.quorums, [](const Quorum& by) { return Json{{"count", by.count}, {"of", by.people}}; }));
  put(json, "until", date_json(rule.until));
  put(json, "tighten_only", rule.tighten_only);
  return json;
}

Json credential_json(const Credential& credential) {
  Json json{{"name", credential.name}, {"hosts", array_of(credential.hosts, host_json)}};
  put(json, "in", credential.fields);
  put(json, "only", credential.only);
  return json;
}

Json settings_json(const Settings& settings) {
  Json json = Json::object();
  for (const SettingInfo& info : setting_table()) {
    if (settings.has_default(info.setting)) continue;
    const SettingValue& value = settings.value(info.setting);
    Json& member = json[std::string(info.name)];
    if (const auto* list = std::get_if<std::vector<std::string>>(&value)) {
      member = *list;
    } else {
      member = info.type == SettingType::text ? settings.text(info.setting) : setting_text(info.setting, value);
    }
  }
  return json;
}

Json policy_json(const Policy& policy) {
  Json json;
  json["v"] = ir_version;
  json["rules"] = array_of(policy.rules(), rule_json);
  json["settings"] = settings_json(policy.settings());
  for (const Approver& approver : policy.approvers()) json["approvers"][approver.name] = approver.key;
  put(json, "credentials", array_of(policy.credentials(), credential_json));
  return json;
}

// In the order of the text, where a rule's `except` sorts before its `match`.
std::vector<const HostPattern*> packed_lists(const Policy& policy) {
  std::vector<const HostPattern*> lists;
  for (const Rule& rule : policy.rules()) {
    for (std::size_t position = 1; position <= rule.matcher_count(); ++position) {
      for (const Pattern& pattern : rule.matcher_at(position % rule.matcher_count()).patterns) {
        if (is_packed(pattern)) lists.push_back(&std::get<NetworkPattern>(pattern).host);
      }
    }
  }
  return lists;
}

// As if each name had a pattern of its own. No letter of a name needs an escape.
void write_packed(const HostPattern& list, const std::function<void(std::string_view)>& take) {
  const std::string example = host_json({HostPattern::Any{}, list.ports}).dump();
  const std::string_view before = std::string_view(example).substr(0, example.find('*'));
  const std::string_view after = std::string_view(example).substr(before.size() + 1);
  std::string piece;
  std::get<HostPattern::Packed>(list.hosts).names->for_each([&](std::string_view name) {
    piece.assign(piece.empty() ? "" : ",").append(before).append(name).append(after);
    take(piece);
  });
}

class Digest {
 public:
  Digest() { crypto_hash_sha256_init(&state_); }

  void add(std::string_view bytes) {
    crypto_hash_sha256_update(&state_, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
  }

  std::string finish() {
    std::array<unsigned char, crypto_hash_sha256_BYTES> hash{};
    crypto_hash_sha256_final(&state_, hash.data());
    std::array<char, crypto_hash_sha256_BYTES * 2 + 1> hex{};
    return sodium_bin2hex(hex.data(), hex.size(), hash.data(), hash.size());
  }

 private:
  crypto_hash_sha256_state state_{};
};

}  // namespace

void write_canonical(const Policy& policy, const std::function<void(std::string_view)>& take) {
  const std::string text = policy_json(policy).dump();
  const std::string mark = packed_mark().dump();
  std::string_view rest = text;
  for (const HostPattern* list : packed_lists(policy)) {
    const std::size_t at = rest.find(mark);
    take(rest.substr(0, at));
    write_packed(*list, take);
    rest = rest.substr(at).substr(mark.size());
  }
  take(rest);
}

CanonicalName canonical_name(const Policy& policy) {
  Digest digest;
  std::size_t size = 0;
  write_canonical(policy, [&](std::string_view piece) {
    digest.add(piece);
    size += piece.size();
  });
  return {digest.finish(), size};
}

CanonicalPolicy canonical_form(const Policy& policy) {
  CanonicalPolicy result;
  write_canonical(policy, [&](std::string_view piece) { result.json += piece; });
  result.digest = digest_of(result.json);
  return result;
}

std::string digest_of(std::string_view bytes) {
  Digest digest;
  digest.add(bytes);
  return digest.finish();
}

}  // namespace postern::policy
