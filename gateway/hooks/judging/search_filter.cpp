#include "gateway/hooks/judging/search_filter.h"

#include <fnmatch.h>

#include <algorithm>

#include "grammar/text/text.h"

namespace postern::gateway {
namespace {

using Texts = std::vector<std::string>;

// Each glob is tried on each guarded file. Past these, every file counts as read.
constexpr std::size_t max_globs = 64;
constexpr std::size_t max_glob_bytes = 256;

// It opens one pair of braces, and leaves any other as it is.
std::vector<std::string> alternatives(const std::string& glob) {
  const std::size_t open = glob.find('{');
  const std::size_t close = glob.find('}', open);
  if (close == npos || glob.find('{', open + 1) < close || glob.find("..", open) < close) return {glob};
  std::vector<std::string> globs;
  for (const auto part : grammar::split_at_each(std::string_view(glob).substr(open + 1, close - open - 1), ',')) {
    globs.push_back(glob.substr(0, open) + std::string(part) + glob.substr(close + 1));
  }
  return globs;
}

bool matches(const std::string& pattern, std::string_view name, int flags) {
  return ::fnmatch(pattern.c_str(), std::string(name).c_str(), flags) == 0;
}

}  // namespace

SearchFilter::SearchFilter(const std::vector<std::string>& globs) {
  for (const std::string& written : globs) {
    const Texts opened = written.size() <= max_glob_bytes ? alternatives(written) : Texts();
    if (opened.empty() || globs_.size() + opened.size() > max_globs) {
      globs_.clear();
      return;
    }
    for (const std::string& glob : opened) {
      glob.starts_with('!') ? exclude(std::string_view(glob).substr(1)) : include(glob);
    }
  }
}

void SearchFilter::include(const std::string& glob) {
  std::vector<std::string_view> segments = grammar::split(glob, "/");
  std::erase(segments, ".");
  if (segments.empty() || glob.find_first_of("{}()\\") != npos || std::ranges::count(segments, "..") > 0) {
    globs_.push_back({.name = "*"});
    return;
  }
  const auto plain = std::find_if(segments.rbegin() + 1, segments.rend(),
                                  [](std::string_view segment) { return segment.find_first_of("*?[") == npos; });
  globs_.push_back(
      {.folder = plain == segments.rend() ? "" : grammar::lower_case(*plain), .name = std::string(segments.back())});
}

void SearchFilter::exclude(std::string_view glob) {
  const bool at_any_depth = glob.starts_with("**/");
  if (at_any_depth) glob.remove_prefix(3);
  if (at_any_depth && glob.ends_with("/**")) glob.remove_suffix(2);
  const bool only_folders = glob.ends_with('/');
  if (only_folders) glob.remove_suffix(1);
  // With a slash it is anchored to a folder that the call does not name.
  if (glob.find_first_of("/{}\\") != npos) return;
  globs_.push_back({.excludes = true, .only_folders = only_folders, .name = std::string(glob)});
}

bool SearchFilter::may_take(std::string_view above, std::string_view below) const {
  const std::vector<std::string_view> names = grammar::split(below, "/");
  const std::string whole = grammar::lower_case(std::string(above).append(below));
  bool taken = std::ranges::all_of(globs_, &Glob::excludes);
  for (const Glob& glob : globs_) {
    const auto is_match = [&](std::string_view name) {
      return matches(glob.name, name, glob.excludes ? 0 : FNM_CASEFOLD);
    };
    const auto end = names.end() - (glob.only_folders ? 1 : 0);
    const bool is_on_way = glob.folder.empty() || whole.find("/" + glob.folder + "/") != npos;
    if (is_on_way && std::any_of(names.begin(), end, is_match)) taken = !glob.excludes;
  }
  return taken;
}

}  // namespace postern::gateway
