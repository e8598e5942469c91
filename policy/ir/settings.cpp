#include "policy/ir/settings.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "grammar/gate/word.h"
#include "grammar/text/diagnostic.h"
#include "grammar/text/text.h"
#include "policy/ir/names.h"
#include "policy/ir/setting.h"
#include "policy/ir/size.h"
#include "policy/ir/time.h"

namespace postern::policy {
namespace {

using grammar::BadValue;
using grammar::gate::as_word;
using Words = std::vector<std::string>;

std::size_t position_of(const SettingInfo& info, std::string_view choice) {
  const auto found = std::ranges::find(info.choices, choice);
  if (found != info.choices.end()) return found - info.choices.begin();
  throw BadValue(fmt::format("`{}` is not a value of `{}`", choice, info.name), grammar::suggest(choice, info.choices));
}

const std::string& only_word(const SettingInfo& info, const Words& words) {
  if (words.size() != 1) throw BadValue(fmt::format("`{}` takes one value", info.name));
  return words.front();
}

Words as_set(Words words) {
  std::ranges::sort(words);
  words.erase(std::unique(words.begin(), words.end()), words.end());
  return words;
}

Words checked(const SettingInfo& info, Words words) {
  if (info.check != nullptr) std::ranges::for_each(words, info.check);
  return words;
}

Words parse_withheld(const SettingInfo& info, const Words& words) {
  if (words == Words{"true"}) return as_set({info.choices.begin(), info.choices.end()});
  if (words == Words{"false"}) return {};
  for (const std::string& word : words) position_of(info, word);
  return as_set(words);
}

}  // namespace

const SettingInfo& info_of(Setting setting) { return setting_table()[static_cast<std::size_t>(setting)]; }

SettingValue parse_setting(Setting setting, const Words& words) {
  const SettingInfo& info = info_of(setting);
  switch (info.type) {
    case SettingType::choice: return std::string(info.choices[position_of(info, only_word(info, words))]);
    case SettingType::duration: return parse_duration(only_word(info, words));
    case SettingType::size: return parse_size(only_word(info, words));
    case SettingType::text: return words == Words{""} ? "" : only_word(info, checked(info, words));
    case SettingType::grants:
    case SettingType::refusals: return as_set(checked(info, words));
    case SettingType::withheld: break;
  }
  return parse_withheld(info, words);
}

bool is_at_least_as_tight(Setting setting, const SettingValue& value, const SettingValue& other) {
  const SettingInfo& info = info_of(setting);
  switch (info.type) {
    case SettingType::choice:
      return position_of(info, std::get<std::string>(value)) >= position_of(info, std::get<std::string>(other));
    case SettingType::duration:
    case SettingType::size: return value <= other;
    case SettingType::text: return value == other;
    case SettingType::grants: return std::ranges::includes(std::get<Words>(other), std::get<Words>(value));
    case SettingType::refusals:
    case SettingType::withheld: break;
  }
  return std::ranges::includes(std::get<Words>(value), std::get<Words>(other));
}

std::string setting_text(Setting setting, const SettingValue& value) {
  if (const auto* choice = std::get_if<std::string>(&value)) return as_word(*choice);
  if (const auto* size = std::get_if<std::uint64_t>(&value)) return size_text(*size);
  if (const auto* duration = std::get_if<std::chrono::seconds>(&value)) return duration_text(*duration);
  const SettingInfo& info = info_of(setting);
  Words words = std::get<Words>(value);
  if (info.type == SettingType::withheld && words.empty()) return "false";
  if (info.type == SettingType::withheld && words.size() == info.choices.size()) return "true";
  std::ranges::transform(words, words.begin(), as_word);
  return fmt::format("[{}]", fmt::join(words, ", "));
}

Settings::Settings() {
  for (const SettingInfo& info : setting_table()) entries_.push_back({parse_setting(info.setting, info.initial)});
}

void Settings::set(Setting setting, SettingValue value, Origin origin) {
  entries_[static_cast<std::size_t>(setting)] = {std::move(value), std::move(origin)};
}

const SettingValue& Settings::value(Setting setting) const { return entries_[static_cast<std::size_t>(setting)].value; }

bool Settings::has_default(Setting setting) const {
  return value(setting) == parse_setting(setting, info_of(setting).initial);
}

const std::optional<Origin>& Settings::origin(Setting setting) const {
  return entries_[static_cast<std::size_t>(setting)].origin;
}

Verdict Settings::verdict(Setting setting) const {
  return named<Verdict>(std::get<std::string>(value(setting))).value();
}

bool Settings::enabled(Setting setting) const { return std::get<std::string>(value(setting)) == "true"; }

std::chrono::seconds Settings::duration(Setting setting) const {
  return std::get<std::chrono::seconds>(value(setting));
}

std::uint64_t Settings::size(Setting setting) const { return std::get<std::uint64_t>(value(setting)); }

const std::string& Settings::text(Setting setting) const { return std::get<std::string>(value(setting)); }

const Words& Settings::list(Setting setting) const { return std::get<Words>(value(setting)); }

bool Settings::inspects_all() const { return std::get<std::string>(value(Setting::inspect)) == "all"; }

bool Settings::withholds(std::string_view ability) const {
  return std::ranges::binary_search(list(Setting::sealed), ability);
}

bool Settings::fully_sealed() const { return list(Setting::sealed).size() == info_of(Setting::sealed).choices.size(); }

}  // namespace postern::policy
