#include "policy/starter/config_file.h"

#include <algorithm>

#include "grammar/text/source.h"
#include "grammar/text/text.h"

namespace postern::policy::starter {
namespace {

// Sections and keys are copied into each entry below them.
constexpr std::size_t longest_name = 200;

std::string_view trimmed(std::string_view text, std::string_view unwanted) {
  text.remove_prefix(std::min(text.find_first_not_of(unwanted), text.size()));
  return text.substr(0, text.find_last_not_of(unwanted) + 1);
}

std::string name_from(std::string_view text) { return grammar::lower_case(text.substr(0, longest_name)); }

}  // namespace

std::vector<ConfigEntry> read_config(std::string bytes) {
  const grammar::Source source("", std::move(bytes));
  std::vector<ConfigEntry> entries;
  std::string section;
  for (const std::string_view whole : grammar::split(source.text(), "\n")) {
    const std::string_view line = trimmed(whole, " \t");
    if (line.empty() || line.starts_with('#') || line.starts_with(';')) continue;
    if (line.starts_with('[')) {
      section = name_from(trimmed(line.substr(0, line.find(']')), "[ \t"));
      continue;
    }
    const std::string_view rest = trimmed(line, "- \t");
    const std::size_t key_end = std::min(rest.find_first_of("= \t"), rest.size());
    if (rest.substr(0, key_end).find("://") == npos) {
      std::string key = name_from(trimmed(rest.substr(0, key_end), "\"':"));
      std::ranges::replace(key, '_', '-');
      entries.push_back({section, std::move(key), std::string(trimmed(rest.substr(key_end), "= \t"))});
    } else if (!entries.empty() && line.data() != whole.data()) {
      entries.push_back({section, entries.back().key, std::string(rest)});
    }
  }
  return entries;
}

}  // namespace postern::policy::starter
