// The one table of settings. Checking, merging and printing all read it.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "policy/ir/rule.h"

namespace postern::policy {

enum class Setting;  // policy/ir/setting.h

// The type also says which direction is tighter.
enum class SettingType {
  choice,    // A later choice is tighter.
  duration,  // A shorter one is tighter.
  size,      // A smaller one is tighter.
  text,      // Any other text is looser. It is empty while it is not set.
  grants,    // A list. A subset is tighter.
  refusals,  // A list. A superset is tighter, and the lists of all layers are joined.
  withheld,  // `true`, `false` or a list of choices. A superset is tighter.
};

struct SettingInfo {
  Setting setting;
  std::string_view name;
  SettingType type;
  std::vector<std::string_view> choices;
  std::vector<std::string> initial;
  std::string_view help;
  void (*check)(std::string_view word) = nullptr;  // For a text or a list's entry. Throws grammar::BadValue.
  Layer lowest_to_loosen = Layer::project;
};

std::span<const SettingInfo> setting_table();
const SettingInfo& info_of(Setting setting);

// A choice or a text, a duration, a size in bytes, or a sorted list.
using SettingValue = std::variant<std::string, std::chrono::seconds, std::uint64_t, std::vector<std::string>>;

// These two throw grammar::BadValue.
SettingValue parse_setting(Setting setting, const std::vector<std::string>& words);
void check_variable_name(std::string_view name);

bool is_at_least_as_tight(Setting setting, const SettingValue& value, const SettingValue& other);
// As a policy writes it.
std::string setting_text(Setting setting, const SettingValue& value);

class Settings {
 public:
  Settings();

  void set(Setting setting, SettingValue value, Origin origin);

  const SettingValue& value(Setting setting) const;
  bool has_default(Setting setting) const;
  // Nothing while no layer sets it.
  const std::optional<Origin>& origin(Setting setting) const;

  Verdict verdict(Setting setting) const;
  bool enabled(Setting setting) const;
  std::chrono::seconds duration(Setting setting) const;
  std::uint64_t size(Setting setting) const;
  const std::string& text(Setting setting) const;
  const std::vector<std::string>& list(Setting setting) const;

  bool inspects_all() const;
  // Whether `sealed` keeps `ability` from the lower layers and from flags.
  bool withholds(std::string_view ability) const;
  // `sealed = true`.
  bool fully_sealed() const;

 private:
  struct Entry {
    SettingValue value;
    std::optional<Origin> origin;
  };
  std::vector<Entry> entries_;
};

}  // namespace postern::policy
