#include "sandbox/exec/shebang.h"

#include <algorithm>

namespace postern::sandbox {

std::vector<std::string> interpreter_words(std::string_view start) {
  constexpr std::string_view blanks = " \t";
  constexpr auto none = std::string_view::npos;
  if (!start.starts_with("#!")) return {};
  start.remove_prefix(2);

  const std::size_t newline = start.find('\n');
  std::string_view line = start.substr(0, newline != none ? newline : start.size() - 1);
  // Blanks are trimmed before a NUL ends the text, so those in front of a NUL stay.
  line = line.substr(0, line.find_last_not_of(blanks) + 1);
  line = line.substr(0, line.find('\0'));

  const std::size_t name = line.find_first_not_of(blanks);
  if (name == none) return {};
  const bool name_is_cut = start.find_first_of(std::string_view(" \t\n\0", 4), name) == none;
  if (name_is_cut) return {};
  const std::size_t gap = line.find_first_of(blanks, name);
  std::vector<std::string> words{std::string(line.substr(name, gap - name))};
  if (gap != none) words.emplace_back(line.substr(std::min(line.find_first_not_of(blanks, gap), line.size())));
  return words;
}

}  // namespace postern::sandbox
