#include "policy/agent_settings/commands.h"

#include <algorithm>

#include <fmt/format.h>

#include "grammar/text/text.h"

namespace postern::policy::agent_settings {
namespace {

bool is_one_of(char c, std::string_view characters) { return characters.find(c) != npos; }

// A pattern with the shell's quoting taken off, and its blanks as in a command whose words are joined.
class Unquoted {
 public:
  explicit Unquoted(std::string_view pattern) {
    for (std::size_t i = 0; i < pattern.size(); ++i) {
      const char c = pattern[i];
      const char next = i + 1 < pattern.size() ? pattern[i + 1] : '\0';
      if (c == '\\' && next != '\0' && (is_one_of(next, "()") || escapes(next))) {
        add_literal(pattern[++i]);
      } else if (quote_ != '\0' ? c == quote_ : is_one_of(c, "\"'")) {
        quote_ = quote_ != '\0' ? '\0' : c;
      } else if (quote_ != '\0') {
        add_literal(c);
      } else {
        add_bare(c, next);
      }
    }
    if (text.ends_with(' ')) text.pop_back();
  }

  std::string text;
  bool has_pipe = false;
  bool has_other_operator = false;
  bool has_stand_in = false;  // A `*` stands for a character that a pattern cannot hold.

 private:
  bool escapes(char next) const { return quote_ == '\0' || (quote_ == '"' && is_one_of(next, "\"\\$`")); }

  void add_literal(char c) {
    const bool is_reserved = is_one_of(c, "{}") || (c == '!' && text.empty()) || (c >= 0 && c < ' ');
    has_stand_in = has_stand_in || is_reserved;
    const bool is_star = is_reserved || c == '*';
    if (!is_star || !text.ends_with('*')) text += is_reserved ? '*' : c;
  }

  void add_blank() {
    if (!text.empty() && !text.ends_with(' ')) text += ' ';
  }

  void add_bare(char c, char next) {
    if (is_one_of(c, " \t")) return add_blank();
    has_other_operator = has_other_operator || is_one_of(c, "&;<>\n") || (c == '|' && next == '|');
    if (c != '|' || next == '|' || text.ends_with('|')) return add_literal(c);
    has_pipe = true;
    if (!text.ends_with('*')) add_blank();
    text += c;
    if (next != '*') add_blank();
  }

  char quote_ = '\0';
};

bool starts_with_variable(std::string_view text) {
  const std::size_t end = text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_");
  return end != npos && end > 0 && text[end] == '=';
}

bool starts_with_assignment(std::string_view text) { return starts_with_variable(text) && text.find(' ') != npos; }

std::string_view without_assignments(std::string_view text) {
  while (starts_with_assignment(text)) text.remove_prefix(text.find(' ') + 1);
  return text;
}

std::string with_home(std::string text, std::string_view home) {
  for (const std::string_view name : {"$HOME", "~"}) {
    for (std::size_t at = text.find(name); at != npos; at = text.find(name, at + 1)) {
      const std::size_t end = at + name.size();
      const bool starts_word = name != "~" || at == 0 || is_one_of(text[at - 1], " *");
      if (!starts_word || (end < text.size() && !is_one_of(text[end], " */"))) continue;
      text.replace(at, name.size(), home);
      at += home.size();
    }
  }
  return text;
}

// Whether `git push *` can be written as the program and its operands.
bool is_program_and_operands(std::string_view prefix) {
  const auto words = grammar::split(prefix, " ");
  return !words.empty() && prefix.find_first_of("*|&;<>$~") == npos && words.front().find('/') == npos &&
         std::ranges::none_of(words, [](std::string_view word) { return word.starts_with('-'); });
}

void add_like(DraftPatterns& patterns, const std::string& text) {
  // A last ` *` also covers the bare command, if it is the only wildcard.
  if (text.ends_with(" *") && text.find('*') == text.size() - 1) {
    patterns.push_back({text.substr(0, text.size() - 2), true});
  }
  patterns.push_back({text, true});
}

std::optional<Rendering> objection_to_allow(const Unquoted& command) {
  if (command.has_pipe || command.has_other_operator) {
    return unusable("this never matches: each command of a line is judged alone, and without its redirections");
  }
  if (command.has_stand_in) return Rendering{.remark = Remark{Change::dropped, "a pattern cannot hold this text"}};
  if (!starts_with_assignment(command.text)) return std::nullopt;
  return Rendering{.remark = Remark{Change::dropped, "a program is judged without the variables that are set for it"}};
}

}  // namespace

Rendering render_command(std::string_view pattern, Verdict verdict, std::string_view home) {
  const bool is_prefix = pattern.ends_with(":*");
  Unquoted command(pattern.substr(0, pattern.size() - (is_prefix ? 2 : 0)));
  std::string& text = command.text;
  if (text.empty()) return unusable("this rule names no command");
  if (is_prefix) text += " *";
  if (const auto objection = verdict == Verdict::allow ? objection_to_allow(command) : std::nullopt) return *objection;

  Rendering rendering;
  if (command.has_stand_in) rendering.remark = {Change::widened, "`*` stands for what a pattern cannot hold"};
  if (starts_with_variable(text)) {
    const std::string program(without_assignments(text));
    if (program == "*" || starts_with_variable(program)) {
      return unusable("a program is judged without the variables that are set for it, and this rule names no program",
                      "write a rule for each program that it is meant for");
    }
    text = program;
    rendering.remark = {Change::widened, "it holds whatever variables are set for the program"};
  }
  const std::string prefix = text.substr(0, text.size() - (text.ends_with(" *") ? 2 : 1));
  if (verdict != Verdict::allow && text.ends_with('*') && is_program_and_operands(prefix)) {
    return {{{text.ends_with(" *") ? prefix : text}},
            Remark{Change::widened, "it also holds with options in between, by any path and inside scripts"}};
  }

  add_like(rendering.patterns, text);
  if (const std::string expanded = with_home(text, home); expanded != text) add_like(rendering.patterns, expanded);
  if (command.has_other_operator) {
    rendering.remark = {Change::narrowed,
                        "Postern judges each command alone and without its redirections, so this "
                        "matches only a script that is passed as one argument",
                        true, "write a rule for the command itself, or Read(...) or Edit(...) for the file"};
  }
  return rendering;
}

}  // namespace postern::policy::agent_settings
