#include "gateway/guard/git_note.h"

#include <algorithm>
#include <filesystem>
#include <span>

#include <fmt/core.h>

#include "grammar/text/text.h"

namespace postern::gateway {
namespace {

using GitWords = std::span<const std::string>;

bool mentions(GitWords words, std::string_view choices) {
  const auto listed = grammar::split(choices, " ");
  return std::ranges::any_of(
      words, [&](std::string_view word) { return std::ranges::count(listed, word.substr(0, word.find('='))) != 0; });
}

bool saves_configuration(std::string_view command, GitWords rest) {
  const GitWords first = rest.first(std::min<std::size_t>(rest.size(), 1));
  if (command == "remote") return mentions(first, "add remove rm rename set-url set-branches");
  if (command == "submodule") return mentions(first, "add init") || mentions(rest, "--init");
  if (command == "push" || command == "branch") return mentions(rest, "-u --set-upstream --set-upstream-to");
  if (command != "config" || mentions(first, "get list") ||
      mentions(rest,
               "--global --system --file -f --blob --get --get-all --get-regexp --get-urlmatch --get-color "
               "--get-colorbool --default --type --list -l")) {
    return false;
  }
  return mentions(rest, "--unset --unset-all --remove-section --edit -e") ||
         std::ranges::count_if(rest, [](const std::string& word) { return !word.starts_with('-'); }) > 1;
}

}  // namespace

std::optional<std::string> git_note(const std::vector<std::string>& words, const std::string& directory,
                                    const LockedGitConfig& locked) {
  if (words.empty() || (words[0] != "git" && !words[0].ends_with("/git"))) return std::nullopt;
  std::filesystem::path folder;
  std::size_t at = 1;
  for (; at + 1 < words.size() && words[at].starts_with('-'); ++at) {
    if (words[at] == "-C") folder /= words[at + 1];
    if (words[at] == "-C" || words[at] == "-c") ++at;
  }
  if (at >= words.size() || !saves_configuration(words[at], GitWords(words).subspan(at + 1))) return std::nullopt;

  const auto config = locked(directory / folder);
  if (!config) return std::nullopt;
  return fmt::format(
      "postern: git cannot save settings here: {0} is read-only (std:protected), since it decides what runs later, "
      "outside the sandbox\n"
      "  Use `git -c NAME=VALUE` for one command, make the change outside, or add `waive std:protected for {0}` to the "
      "policy.\n",
      grammar::printable(*config));
}

}  // namespace postern::gateway
