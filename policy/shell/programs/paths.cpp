#include "policy/shell/programs/paths.h"

#include <fnmatch.h>

#include <charconv>

#include "grammar/text/text.h"

namespace postern::policy::shell::programs {
namespace {

constexpr std::string_view name_characters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";

}  // namespace

Argument from_folder(const Argument& folder, const Argument& path) {
  if (folder.text.empty() || path.text.starts_with('/') || path.text.starts_with(unknown_text)) return path;
  return path.with_text(inside(folder, path.text).text);
}

Argument inside(const Argument& folder, std::string_view name) {
  return folder.with_text(folder.text + (folder.text.ends_with('/') ? "" : "/") + std::string(name));
}

Argument anything_in(const Argument& folder) { return inside(folder, {&unknown_text, 1}); }

std::string base_name(std::string_view path) {
  path = path.substr(0, path.find_last_not_of('/') + 1);
  path.remove_prefix(path.rfind('/') + 1);
  // An unknown part may hold a slash.
  const auto unknown = path.rfind(unknown_text);
  return std::string(unknown == npos ? path : path.substr(unknown));
}

std::string_view without_leading_dot(std::string_view path) {
  while (path.starts_with("./")) path.remove_prefix(2);
  return path;
}

std::optional<Argument> after_prefix(const Argument& word, std::string_view start) {
  if (!word.text.starts_with(start)) return std::nullopt;
  return word.with_text(word.text.substr(start.size()));
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (auto at = text.find(from); at != npos && !from.empty(); at = text.find(from)) {
    // No system starts a program with a longer word, and repeated replacement must not grow without end.
    if (result.size() > std::size_t{1} << 20) return {unknown_text};
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

std::optional<int> number_in(const Argument& word) {
  int number = 0;
  const char* end = word.text.data() + word.text.size();
  const auto [stop, error] = std::from_chars(word.text.data(), end, number);
  return error == std::errc() && stop == end ? std::optional(number) : std::nullopt;
}

bool is_assignment(std::string_view word) {
  const auto end = word.find_first_not_of(name_characters);
  return end != 0 && end != npos && word[end] == '=' && (word[0] < '0' || word[0] > '9');
}

bool can_repeat(std::span<const Argument> command, std::size_t times) {
  constexpr std::size_t most_bytes = std::size_t{1} << 24;
  std::size_t bytes = 0;
  for (const auto& word : command) bytes += sizeof word + word.text.size();
  return bytes * times <= most_bytes;
}

bool surely_matches(const Argument& pattern, std::string_view text, int flags) {
  return pattern.is_known() && fnmatch(pattern.text.c_str(), std::string(text).c_str(), flags) == 0;
}

bool may_match(const Argument& pattern, std::string_view text, int flags) {
  return !pattern.is_known() || surely_matches(pattern, text, flags);
}

bool tail_matches(const Argument& pattern, std::string_view path, int flags) {
  while (!surely_matches(pattern, path, flags)) {
    const auto slash = path.find('/');
    if (slash == npos) return false;
    path.remove_prefix(slash + 1);
  }
  return true;
}

std::string pattern_word(std::string_view name, std::string_view before, std::string_view after) {
  std::string pattern(before);
  for (const char letter : name) {
    if (std::string_view("*?[\\").find(letter) != npos) pattern += '\\';
    pattern += letter;
  }
  pattern += after;
  if (pattern.find_first_not_of(std::string(name_characters) + "./-") == npos) return pattern;
  return grammar::single_quoted(pattern);
}

Descent leaving_out(const std::function<bool(const TreeEntry&)>& leaves_out) {
  const auto keeps = [leaves_out](const TreeEntry& entry) { return !leaves_out(entry); };
  return {.enters = keeps, .takes = keeps};
}

void InFolder::mention(const Argument& word) {
  outer_.mention(word);
  if (word.is_known() && !word.text.empty() && !word.text.starts_with('-')) outer_.mention(at(word));
}

Launch InFolder::moved(Launch launch) const {
  launch.folder = launch.folder ? at(*launch.folder) : folder_;
  return launch;
}

}  // namespace postern::policy::shell::programs
