#include "gateway/hooks/agents/tool_text.h"

#include <algorithm>
#include <array>
#include <stdexcept>

#include <fmt/core.h>

#include "grammar/text/text.h"

namespace postern::gateway {
namespace {

constexpr std::size_t max_glob_bytes = 4096;

constexpr auto spaces =
    std::to_array<std::string_view>({" ",      "\t",     "\r",     "\v",     "\f",     "\u0085", "\u00a0", "\u1680",
                                     "\u2000", "\u2001", "\u2002", "\u2003", "\u2004", "\u2005", "\u2006", "\u2007",
                                     "\u2008", "\u2009", "\u200a", "\u2028", "\u2029", "\u202f", "\u205f", "\u3000"});

void check_size(std::string_view glob) {
  if (glob.size() > max_glob_bytes) {
    throw std::runtime_error(fmt::format("its glob is longer than the limit of {} bytes", max_glob_bytes));
  }
}

std::vector<std::string_view> split_outside_braces(std::string_view word) {
  std::vector<std::string_view> parts;
  std::size_t depth = 0;
  for (std::size_t i = 0, start = 0; i <= word.size(); ++i) {
    if (i == word.size() || (word[i] == ',' && depth == 0)) {
      if (i > start) parts.push_back(word.substr(start, i - start));
      start = i + 1;
    } else if (word[i] == '{' && word.find('}', i) != npos) {
      ++depth;
    } else if (word[i] == '}' && depth > 0) {
      --depth;
    }
  }
  return parts;
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  for (std::size_t before = npos; before != text.size();) {
    before = text.size();
    for (const std::string_view space : spaces) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

std::string shell_words(const std::vector<std::string>& words) {
  std::string text;
  // A first word with `=` must not turn into an assignment.
  for (const std::string& word : words) {
    text.append(text.empty() ? "" : " ")
        .append(word.find('=') == npos ? grammar::shell_word(word) : grammar::single_quoted(word));
  }
  return text;
}

std::vector<std::string> patched_paths(std::string_view patch) {
  std::vector<std::string> paths;
  for (const std::string_view whole : grammar::split(patch, "\n")) {
    const std::string_view line = trimmed(whole);
    for (const std::string_view mark : {"*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "}) {
      if (line.starts_with(mark)) paths.emplace_back(line.substr(mark.size()));
    }
  }
  return paths;
}

std::vector<std::string> urls_in(std::string_view prose) {
  std::vector<std::string> urls;
  for (const std::string_view word : grammar::split(prose, " \t\r\n")) {
    const std::string lower = grammar::lower_case(word);
    const std::size_t start = std::min(lower.find("http://"), lower.find("https://"));
    if (start == npos && word.find("://") == npos) continue;
    const std::string_view url = word.substr(start == npos ? 0 : start);
    urls.emplace_back(url.substr(0, url.find_last_not_of(".,;!?)>\"'`") + 1));
  }
  return urls;
}

SplitGlob split_glob(const std::string& start, std::string_view pattern) {
  check_size(pattern);
  const std::size_t wildcard = pattern.find_first_of("*?[{(\\");
  const std::size_t fixed = wildcard == npos ? pattern.size() : pattern.rfind('/', wildcard) + 1;
  const std::string_view rest = pattern.substr(fixed);
  if (std::ranges::count(grammar::split(rest, "/{,}"), "..") > 0 ||
      (fixed == 0 && rest.starts_with('{') && (rest.starts_with("{/") || rest.find(",/") != npos))) {
    throw std::runtime_error("its glob may leave the folder that it starts in");
  }
  if (fixed == 0) return {start, std::string(rest)};
  const std::string folder(pattern.substr(0, fixed));
  return {folder.starts_with('/') || folder.starts_with("~/") || start == "." ? folder : start + "/" + folder,
          std::string(rest)};
}

std::vector<std::string> ripgrep_globs(std::string_view globs, std::string_view type) {
  constexpr auto types = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"go", "*.go"},
      {"java", "*.{java,jsp,jspx,properties}"},
      {"js", "*.{js,jsx,cjs,mjs,vue}"},
      {"py", "*.{py,pyi}"},
      {"rust", "*.rs"},
      {"ts", "*.{ts,tsx,cts,mts}"},
  });
  check_size(globs);
  std::vector<std::string> result;
  for (const std::string_view word : grammar::split(globs, " \t\r\n")) {
    const std::vector<std::string_view> parts = split_outside_braces(word);
    result.insert(result.end(), parts.begin(), parts.end());
  }
  // A glob that takes a file overrides the type.
  const auto* known = std::ranges::find(types, type, [](const auto& entry) { return entry.first; });
  if (known != types.end() && std::ranges::all_of(result, [](const auto& glob) { return glob.starts_with('!'); })) {
    result.emplace(result.begin(), known->second);
  }
  return result;
}

}  // namespace postern::gateway
