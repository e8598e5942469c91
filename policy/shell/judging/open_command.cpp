#include "policy/shell/judging/open_command.h"

#include <algorithm>
#include <set>

#include "grammar/text/text.h"
#include "policy/decide/known_options.h"
#include "policy/ir/setting.h"

namespace postern::policy::shell {
namespace {

// Whether some values make `text` match. When both sides have wildcards, only their ends can disagree.
bool may_match(const TextGlob& glob, std::string_view text) {
  if (text.find(unknown_text) == npos) return glob.matches(text);
  const std::string_view pattern = glob.text();
  if (pattern.find('*') == npos) {
    std::string as_glob(text);
    std::ranges::replace(as_glob, unknown_text, '*');
    return TextGlob(std::move(as_glob)).matches(pattern);
  }
  const std::size_t start = std::min(pattern.find('*'), text.find(unknown_text));
  const std::size_t end = std::min(pattern.size() - pattern.rfind('*'), text.size() - text.rfind(unknown_text)) - 1;
  return pattern.starts_with(text.substr(0, start)) && pattern.ends_with(text.substr(text.size() - end));
}

bool splits(const Argument& word) { return word.may_split && !word.is_known(); }

bool may_be_option(const Argument& word) { return word.text.starts_with('-') || word.text.starts_with(unknown_text); }

class OpenCommand {
 public:
  OpenCommand(std::span<const Argument> words, const std::vector<std::string>& names) : words_(words), names_(names) {
    for (const Argument& word : words.subspan(1)) arguments_.append(" ").append(word.text);
  }

  bool may_meet(const Matcher& matcher) const {
    const auto has_one = [&](const std::vector<std::string>& flags) {
      return std::ranges::any_of(flags, [&](const std::string& flag) { return may_have(flag); });
    };
    return std::ranges::any_of(matcher.patterns, [&](const Pattern& pattern) { return may_meet(pattern); }) &&
           std::ranges::all_of(matcher.flags, has_one);
  }

 private:
  bool may_meet(const Pattern& pattern) const {
    if (const auto* command = std::get_if<CommandPattern>(&pattern)) {
      const auto matches_as = [&](const std::string& name) { return may_match(command->text, name + arguments_); };
      return matches_as(words_.front().text) || std::ranges::any_of(names_, matches_as);
    }
    const auto& program = std::get<ProgramPattern>(pattern);
    return std::ranges::any_of(names_, [&](const std::string& name) {
      return program.program.matches(name) && may_have(program.operands, name);
    });
  }

  // Follows every reading at once: each is a next word and a count of the operands that have matched.
  bool may_have(const std::vector<TextGlob>& operands, std::string_view program) const {
    for (std::set<std::pair<std::size_t, std::size_t>> readings{{1, 0}}; !readings.empty();) {
      const auto [next, matched] = readings.extract(readings.begin()).value();
      if (matched == operands.size()) return true;
      if (next >= words_.size()) continue;
      const Argument& word = words_[next];
      if (splits(word)) return true;
      if (may_match(operands[matched], word.text)) readings.emplace(next + 1, matched + 1);
      if (!may_be_option(word)) continue;
      const auto known = matched == 0 ? find_known_option(program, word.text) : std::nullopt;
      if (!known || !known->takes_value) readings.emplace(next + 1, matched);
      if (known ? known->takes_value : word.text.find('=') == npos) {
        if (next + 1 < words_.size() && splits(words_[next + 1])) return true;
        readings.emplace(next + 2, matched);
      }
    }
    return false;
  }

  bool may_have(std::string_view flag) const {
    for (const Argument& word : words_.subspan(1)) {
      if (word.text == "--") break;
      if (splits(word)) return true;
      const std::string_view name = std::string_view(word.text).substr(0, word.text.find('='));
      if (!may_be_option(word) || name.empty()) continue;
      if (name.find(unknown_text) != npos || flag.starts_with(name) || word.text == flag) return true;
      if (flag.size() == 2 && !name.starts_with("--") && name.find(flag[1]) != npos) return true;
    }
    return false;
  }

  std::span<const Argument> words_;
  const std::vector<std::string>& names_;
  std::string arguments_;
};

}  // namespace

std::string with_placeholders(std::string_view text) {
  std::string filled;
  for (const char& c : text) filled.append(c == unknown_text ? "\u2026" : std::string_view(&c, 1));
  return filled;
}

Risk risk_of(const Policy& policy, std::span<const Argument> words, const std::vector<std::string>& names) {
  std::vector<Argument> filled;
  for (const Argument& word : words) filled.push_back({with_placeholders(word.text)});
  const OpenCommand open(words, names);
  const OpenCommand plain(filled, names);
  // A matcher that the placeholders meet too has had its say, with its exceptions and conditions.
  const auto hangs_on_values = [&](const Matcher& matcher) {
    return open.may_meet(matcher) && !plain.may_meet(matcher);
  };

  Risk risk;
  for (const Rule& rule : policy.rules()) {
    if (rule.kind != RuleKind::exec || (rule.verdict == Verdict::allow && names.empty())) continue;
    const bool is_allow = rule.verdict == Verdict::allow;
    const Verdict verdict = is_allow ? policy.settings().verdict(Setting::default_exec) : rule.verdict;
    if (verdict > risk.verdict && (is_allow ? std::ranges::any_of(rule.exceptions, hangs_on_values, &Exception::matcher)
                                            : hangs_on_values(rule.matcher))) {
      risk = {&rule, verdict};
    }
  }
  return risk;
}

}  // namespace postern::policy::shell
