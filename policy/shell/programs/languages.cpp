// Programs that are given code.
#include <algorithm>
#include <array>

#include "grammar/text/text.h"
#include "policy/shell/programs/handlers.h"
#include "policy/shell/programs/paths.h"

namespace postern::policy::shell::programs {
namespace {

// Finds the commands of a sed script that open files or start programs.
class SedScript {
 public:
  SedScript(const Argument& script, Machine& machine) : script_(script), rest_(script.text), machine_(machine) {}

  void read() {
    while (!rest_.empty()) {
      const char letter = next();
      if (letter == '/') {
        skip_past('/', true);
      } else if (letter == '\\') {
        skip_past(next(), true);
      } else if (!command(letter)) {
        return machine_.mention(script_);
      }
    }
  }

 private:
  char next() {
    if (rest_.empty()) return '\n';
    const char letter = rest_[0];
    rest_.remove_prefix(1);
    return letter;
  }

  Argument take_until(std::string_view ends) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t"), rest_.size()));
    const auto taken = rest_.substr(0, rest_.find_first_of(ends));
    rest_.remove_prefix(taken.size());
    return script_.with_text(std::string(taken));
  }

  void skip_past(char end, bool is_pattern) {
    while (!rest_.empty()) {
      const char letter = next();
      if (letter == end) return;
      if (letter == '\\') next();
      if (letter == '[' && is_pattern) skip_bracket();
    }
  }

  void skip_bracket() {
    if (rest_.starts_with('^')) next();
    if (rest_.starts_with(']')) next();
    while (!rest_.empty()) {
      const char letter = next();
      if (letter == ']') return;
      if (letter == '[' && rest_.substr(0, 1).find_first_of(":.=") == 0) {
        rest_.remove_prefix(std::min(rest_.find(']'), rest_.size() - 1) + 1);
      }
    }
  }

  // False if `letter` is no command. The flags of `s` need no care of their own: `w` and `e` mean the same there.
  bool command(char letter) {
    const auto is = [letter](std::string_view letters) { return letters.find(letter) != npos; };
    if (is("sy")) {
      const char end = next();
      skip_past(end, letter == 's');
      skip_past(end, false);
      rest_.remove_prefix(std::min(rest_.find_first_not_of("gpiImM0123456789 "), rest_.size()));
      if (rest_.starts_with('e')) run(script_.with_text({}), 1);
    } else if (is("rR")) {
      machine_.read(take_until("\n"));
    } else if (is("wW")) {
      machine_.write(take_until("\n"), Links::followed);
    } else if (is("e")) {
      run(take_until("\n"), 0);
    } else if (is("aic")) {
      skip_past('\n', false);
    } else if (is("#")) {
      take_until("\n");
    } else if (is(":btTv")) {
      take_until("; \t\n");
    } else {
      return is("0123456789$,~+!IM \t\n;{}=dDgGhHlnNpPqQxzF");
    }
    return true;
  }

  // Without a command, sed runs the line that it has read.
  void run(const Argument& text, std::size_t skip) {
    rest_.remove_prefix(skip);
    machine_.run_script(text.text.empty() ? text.with_text({unknown_text}) : text, {}, {});
  }

  const Argument& script_;
  std::string_view rest_;
  Machine& machine_;
};

bool awk_may_open(const Argument& code) {
  constexpr std::array<std::string_view, 6> ways = {"getline", "system", "ARGV", "|", "@", {&unknown_text, 1}};
  return code.text.find('>', code.text.find("print")) != npos ||
         std::ranges::any_of(ways, [&](std::string_view way) { return code.text.find(way) != npos; });
}

}  // namespace

void use_code(const Argument& code, Machine& machine) {
  machine.mention(code);
  if (!code.is_known()) machine.read(code.with_text({unknown_text}));
}

void use_sed_script(const Argument& script, Machine& machine) {
  if (!script.is_known()) return use_code(script, machine);
  SedScript(script, machine).read();
}

void run_sed(const Call& call, Machine& machine) {
  const Argument* suffix = call.value("--in-place");
  const Links links = call.has("--follow-symlinks") ? Links::followed : Links::kept;
  for (const auto& path : call.operands()) {
    if (path.text == "-") continue;
    machine.read(path);
    if (suffix == nullptr) continue;
    machine.write(path, links);
    if (suffix->text.empty()) continue;
    const bool is_pattern = suffix->text.find('*') != npos;
    machine.write(path.with_text(is_pattern ? replace_all(suffix->text, "*", path.text) : path.text + suffix->text),
                  Links::kept);
  }
}

void run_awk(const Call& call, Machine& machine) {
  auto words = call.operands();
  std::vector<Argument> texts;
  for (const auto& item : call.items) {
    if (item.is("--source")) texts.push_back(item.value);
  }
  if (texts.empty() && !call.has("--file") && !words.empty()) {
    texts.push_back(words[0]);
    words.erase(words.begin());
  }
  const bool may_open = call.has("--file") || std::ranges::any_of(texts, awk_may_open);
  const Argument* library = call.value("--include");
  const bool edits = library != nullptr && library->text.starts_with("inplace");
  for (const auto& word : words) {
    if (is_assignment(word.text) && !word.may_split) {
      if (may_open) machine.mention(word.with_text(word.text.substr(word.text.find('=') + 1)));
    } else if (word.text != "-") {
      machine.read(word);
      if (edits) machine.write(word, Links::kept);
    }
  }
  if (!may_open) return;
  for (const auto& text : texts) use_code(text, machine);
  for (const auto& item : call.items) {
    if (item.is("--assign"))
      machine.mention(item.value.with_text(item.value.text.substr(item.value.text.find('=') + 1)));
  }
}

void run_interpreter(const Call& call, Machine& machine) {
  const auto scripts = call.operands(Role::read);
  const bool has_code = std::ranges::any_of(call.items, [](const Item& item) { return item.role == Role::code; });
  if (has_code) return;
  if (scripts.empty() || is_listed("- /dev/stdin", scripts[0].text)) {
    if (const auto code = machine.input()) use_code(*code, machine);
  }
}

}  // namespace postern::policy::shell::programs
