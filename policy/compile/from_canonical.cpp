#include "policy/compile/from_canonical.h"

#include <stdexcept>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "policy/compile/patterns.h"
#include "policy/ir/canonical.h"
#include "policy/ir/fields.h"
#include "policy/ir/names.h"

namespace postern::policy {
namespace {

using Json = nlohmann::json;
using Texts = std::vector<std::string>;

constexpr int deepest_member = 12;

// A member with nothing to say is left out of the canonical form.
const Json& member_or_null(const Json& object, const char* name) {
  static const Json nothing;
  const auto found = object.find(name);
  return found != object.end() ? *found : nothing;
}

template <typename Convert>
auto each_of(const Json& object, const char* name, Convert convert) {
  const Json& array = member_or_null(object, name);
  std::vector<std::invoke_result_t<Convert, const Json&>> items;
  items.reserve(array.size());
  for (const Json& item : array) items.push_back(convert(item));
  return items;
}

template <typename Type>
Type made_from_text(const Json& json) {
  return Type(json.get<std::string>());
}

template <typename Enum>
Enum enumerator(const Json& object, const char* name) {
  return named<Enum>(object.at(name).get<std::string>()).value();
}

std::optional<Time> until_from(const Json& object) {
  return object.contains("until") ? std::optional(parse_date(object.at("until").get<std::string>())) : std::nullopt;
}

HostPattern host_from(const Json& json) {
  const Pattern pattern = parse_like_pattern(json.at("host").get<std::string>(), RuleKind::connect);
  return {std::get<NetworkPattern>(pattern).host.hosts, json.value("ports", std::vector<std::uint16_t>())};
}

Pattern pattern_from(const Json& json, RuleKind kind) {
  if (is_network(kind)) {
    NetworkPattern pattern{host_from(json)};
    if (json.contains("path")) pattern.path = made_from_text<PathGlob>(json.at("path"));
    return pattern;
  }
  if (is_file(kind)) {
    const Anchor relative = json.at("anchor") == "home" ? Anchor::home : Anchor::workspace;
    return FilePattern{json.at("anchor") == "root" ? Anchor::root : relative,
                       made_from_text<PathGlob>(json.at("glob"))};
  }
  if (kind == RuleKind::tool) return ToolPattern{made_from_text<TextGlob>(json.at("tool"))};
  if (json.contains("like")) return CommandPattern{made_from_text<TextGlob>(json.at("like"))};
  return ProgramPattern{made_from_text<TextGlob>(json.at("program")),
                        each_of(json, "operands", made_from_text<TextGlob>)};
}

std::string field_from(const Json& json) { return parse_field(json.get<std::string>()); }

Condition condition_from(const Json& json) {
  return {field_from(json.at("field")), enumerator<Condition::Test>(json, "test"),
          each_of(json, "patterns", made_from_text<TextGlob>), Decimal::parse(json.value("number", "0")).value()};
}

Matcher matcher_from(const Json& json, RuleKind kind) {
  const auto flag_from = [](const Json& flag) { return parse_flag(flag.get<std::string>()); };
  Matcher matcher{.patterns = each_of(json, "patterns", [&](const Json& each) { return pattern_from(each, kind); }),
                  .methods = json.value("methods", Texts()),
                  .refs = each_of(json, "refs", made_from_text<PathGlob>),
                  .conditions = each_of(json, "when", condition_from)};
  for (const Json& flags : member_or_null(json, "with")) {
    std::ranges::transform(flags, std::back_inserter(matcher.flags.emplace_back()), flag_from);
  }
  return matcher;
}

Rule rule_from(const Json& json) {
  const auto kind = enumerator<RuleKind>(json, "action");
  const auto exception_from = [&](const Json& each) {
    Exception exception{matcher_from(each, kind)};
    if (each.contains("waiver"))
      exception.waiver = Waiver{.until = until_from(each), .reason = each.value("reason", "")};
    return exception;
  };
  const auto quorum_from = [](const Json& by) { return Quorum{by.at("count"), by.at("of")}; };
  return {.name = json.value("name", ""),
          .verdict = enumerator<Verdict>(json, "verdict"),
          .kind = kind,
          .matcher = matcher_from(json.at("match"), kind),
          .exceptions = each_of(json, "except", exception_from),
          .reason = json.value("reason", ""),
          .recorded_fields = each_of(json, "record", field_from),
          .reaches_private = json.value("private", false),
          .quorums = each_of(json, "by", quorum_from),
          .until = until_from(json),
          .layer = enumerator<Layer>(json, "layer"),
          .tighten_only = json.value("tighten_only", false)};
}

Credential credential_from(const Json& json) {
  return {json.at("name"), each_of(json, "hosts", host_from), json.value("in", Texts()), json.value("only", false)};
}

std::shared_ptr<const Policy> policy_from(const Json& json) {
  Policy::Parts parts{.rules = each_of(json, "rules", rule_from),
                      .credentials = each_of(json, "credentials", credential_from)};
  for (const auto& [name, key] : member_or_null(json, "approvers").items()) parts.approvers.push_back({name, key});
  for (const SettingInfo& info : setting_table()) {
    const Json& value = member_or_null(json.at("settings"), std::string(info.name).c_str());
    if (value.is_null()) continue;
    const Texts words = value.is_array() ? value.get<Texts>() : Texts{value.get<std::string>()};
    parts.settings.set(info.setting, parse_setting(info.setting, words), {});
  }
  return std::make_shared<const Policy>(std::move(parts));
}

// The library casts a float to whatever integer is asked for, and copies a value by recursion.
void require_plain(const Json& value, int levels_left) {
  if (value.is_number_float()) throw std::runtime_error("a number in it is not whole, or is too large");
  if (!value.is_structured()) return;
  if (levels_left == 0) throw std::runtime_error("it is nested too deep");
  for (const Json& member : value) require_plain(member, levels_left - 1);
}

}  // namespace

std::shared_ptr<const Policy> from_canonical(std::string_view json) try {
  const Json parsed = Json::parse(json);
  require_plain(parsed, deepest_member);
  auto policy = policy_from(parsed);
  // So nothing in the text can have been passed over or misread.
  if (canonical_form(*policy).json != json)
    throw std::runtime_error("it holds something that this version does not know");
  return policy;
} catch (const std::exception& error) {
  throw std::runtime_error(fmt::format("it is not a compiled policy of version {}: {}", ir_version, error.what()));
}

}  // namespace postern::policy
