// The built-ins that run text, jump, or set options.
#include <algorithm>
#include <array>

#include "grammar/text/text.h"
#include "policy/shell/walk/shell.h"
#include "policy/shell/walk/text_operations.h"

namespace postern::policy::shell {
namespace {

Words operands_of(Words words) { return words.subspan(words.size() > 1 && words[1].text == "--" ? 2 : 1); }
bool is_option(const Argument& word) { return word.text.size() > 1 && word.text[0] == '-'; }

Outcome ignore(Shell& /*shell*/, Words /*words*/) { return {}; }
Outcome succeed(Shell& /*shell*/, Words /*words*/) { return Outcome::sure_success(); }
Outcome fail(Shell& /*shell*/, Words /*words*/) { return Outcome::sure_failure(); }

Outcome give_up(Shell& shell, Words words) {
  shell.sink.lose_track("`" + words[0].text + "` can change what bash runs", words[0].trail);
  return {};
}

Outcome run_eval(Shell& shell, Words words) {
  Argument text;
  for (const Argument& word : operands_of(words)) {
    if (!text.text.empty()) text.text += ' ';
    append(text, word);
  }
  return walk_text(shell, text);
}

// What a file holds is not looked at, as with any script.
Outcome run_source(Shell& shell, Words words) {
  const Words operands = operands_of(words);
  if (operands.empty()) return {};
  const Argument& file = operands[0];
  print_unknown(shell);
  if (file.text == "/dev/stdin" && operands.size() == 1 && shell.input) {
    const Argument text = *shell.input;
    share_input(shell);
    // A `return` in it ends only this text.
    const Temporary can_return(shell.process.can_return, false);
    walk_text(shell, text);
  } else if (file.text.starts_with("/dev/") || file.text.starts_with("/proc/")) {
    walk_text(shell, unknown_argument(file.trail));
  }
  shell.files.read(place_for(shell, file), file);
  for (const Argument& word : operands.subspan(1)) shell.files.mention(place_of(shell), word);
  shell.state.doubt_variables();
  shell.has_started_programs = true;
  return {};
}

Outcome run_exit(Shell& shell, Words words) {
  walk_traps(shell, key::exit_trap);
  shell.process.may_end_early = true;
  if (words.size() <= 2) shell.state.leave();
  return {};
}

Outcome run_exec(Shell& shell, Words words) {
  Words rest = words.subspan(1);
  while (!rest.empty() && is_option(rest[0])) {
    rest = rest.subspan(rest[0].text.ends_with('a') && rest.size() > 1 ? 2 : 1);
  }
  if (rest.empty()) return {};
  print_unknown(shell);
  start_program(shell, rest);
  return {};
}

// Also `builtin`.
Outcome run_past_functions(Shell& shell, Words words) {
  Words rest = words.subspan(1);
  for (; !rest.empty() && is_option(rest[0]) && rest[0].is_known(); rest = rest.subspan(1)) {
    if (rest[0].text.find_first_of("vV") == npos) continue;
    print_output(shell, words);
    return {};
  }
  return rest.empty() ? Outcome{} : run_command(shell, rest);
}

Outcome run_trap(Shell& shell, Words words) {
  const Words operands = operands_of(words);
  if (operands.size() < 2 || is_option(words[1]) != (words[1].text == "--")) {
    if (!operands.empty() && operands[0].may_split) walk_text(shell, operands[0]);
    print_unknown(shell);
    return {};
  }
  const Value action = operands[0].text == "-" ? Value{} : Value::of(operands[0]);
  shell.has_traps = true;
  for (const Argument& signal : operands.subspan(1)) {
    if (signal.text == "0" || grammar::upper_case(signal.text) == "EXIT") {
      shell.state.set(key::exit_trap, action);
    } else {
      shell.state.add(key::other_traps, action);
    }
  }
  return {};
}

Outcome run_return(Shell& shell, Words words) {
  if (!shell.process.can_return) {
    shell.process.may_end_early = true;
    return {};
  }
  FunctionCall& call = *shell.calls.back();
  const std::optional<long> status = words.size() == 2 ? whole_number(words[1].text) : std::nullopt;
  const Path path = shell.state.since(call.start);
  if (!status || *status % 256 == 0) call.returns.successes.push_back(path);
  if (!status || *status % 256 != 0) call.returns.failures.push_back(path);
  shell.state.leave();
  return {};
}

// Also `continue`.
Outcome run_break(Shell& shell, Words words) {
  const std::vector<Loop*>& loops = shell.process.loops;
  if (loops.empty()) {
    shell.process.may_end_early = true;
    return {};
  }
  const std::optional<long> count = words.size() == 1 ? 1 : whole_number(words[1].text);
  const bool is_clear = count > 0;
  for (long level = 1; level <= std::ssize(loops); ++level) {
    if (is_clear && level != std::min(*count, std::ssize(loops))) continue;
    Loop& loop = *loops[loops.size() - level];
    if (words[0].text == "break" || !is_clear) loop.breaks.push_back(shell.state.since(loop.start));
    if (words[0].text == "continue") loop.continues.push_back(shell.state.since(loop.round));
  }
  shell.state.leave();
  return {};
}

Outcome run_shift(Shell& shell, Words words) {
  const std::optional<long> count = words.size() == 1 ? 1 : whole_number(words[1].text);
  Value parameters = shell.state.pick(key::parameters);
  if (!count || !parameters.has_known_length()) {
    parameters = Value::unknown();
  } else if (*count >= 0 && *count <= std::ssize(parameters.items)) {
    parameters.items.erase(parameters.items.begin(), parameters.items.begin() + *count);
  }
  shell.state.set(key::parameters, std::move(parameters));
  return {};
}

void set_option(Shell& shell, const Argument& name, bool is_on) {
  // These change how words are read, in ways that are not followed.
  const bool is_odd = is_on ? name.text == "keyword" || name.text == "histexpand" || name.text == "localvar_inherit"
                            : name.text == "braceexpand" || name.text == "globskipdots";
  if (is_odd || !name.is_known())
    shell.sink.lose_track("it sets an option that changes how bash reads commands", name.trail);
  shell.state.set(key::option(name.text), is_on ? Value::of("on") : Value{});
}

Outcome run_set(Shell& shell, Words words) {
  static constexpr auto names = std::to_array<std::pair<char, std::string_view>>({{'a', "allexport"},
                                                                                  {'e', "errexit"},
                                                                                  {'f', "noglob"},
                                                                                  {'k', "keyword"},
                                                                                  {'B', "braceexpand"},
                                                                                  {'H', "histexpand"},
                                                                                  {'P', "physical"},
                                                                                  {unknown_text, {"\0", 1}}});
  if (words.size() <= 2) print_unknown(shell);
  Words rest = words.subspan(1);
  bool sets_parameters = false;
  while (!rest.empty() && !sets_parameters && (rest[0].text.starts_with('-') || rest[0].text.starts_with('+'))) {
    const Argument& word = rest[0];
    rest = rest.subspan(1);
    sets_parameters = word.text == "--" || (word.text == "-" && !rest.empty());
    for (const auto& [letter, name] : names) {
      if (word.text.find(letter) != npos) set_option(shell, word.with_text(std::string(name)), word.text[0] == '-');
    }
    if (word.text.find('o') == npos || rest.empty()) continue;
    set_option(shell, rest[0], word.text[0] == '-');
    rest = rest.subspan(1);
  }
  if (sets_parameters || !rest.empty()) shell.state.set(key::parameters, {.items = {rest.begin(), rest.end()}});
  return {};
}

Outcome run_shopt(Shell& shell, Words words) {
  print_unknown(shell);
  std::string flags;
  for (const Argument& word : words.subspan(1)) {
    if (is_option(word) && word.is_known()) {
      flags += word.text;
    } else if (flags.find_first_of("su") != npos || !word.is_known()) {
      set_option(shell, word, flags.find('s') != npos);
    }
  }
  return {};
}

Outcome run_alias(Shell& shell, Words words) {
  print_unknown(shell);
  for (const Argument& word : words.subspan(1)) {
    const std::size_t equals = word.text.find('=');
    // Such an alias reaches past its own words.
    if (!word.is_known() || word.text.ends_with(' ') || word.text.ends_with('\t')) give_up(shell, words);
    if (equals == npos) continue;
    shell.state.add(key::alias(word.text.substr(0, equals)), Value::of(word.with_text(word.text.substr(equals + 1))));
  }
  return {};
}

Outcome run_let(Shell& shell, Words words) {
  for (const Argument& word : words.subspan(1)) evaluate(shell, word);
  return {};
}

Outcome run_printf(Shell& shell, Words words) {
  if (words.size() < 3 || !words[1].text.starts_with("-v")) {
    print_output(shell, words);
    return {};
  }
  const bool is_glued = words[1].text != "-v";
  Arguments rest(words.begin() + (is_glued ? 1 : 2), words.end());
  const Argument name = std::exchange(rest[0], words[0]);
  assign_by_name(shell, name.with_text(name.text.substr(is_glued ? 2 : 0)),
                 Value::of(output_of(shell, rest).value_or(unknown_argument(name.trail))));
  return {};
}

// Also `[`.
Outcome run_test(Shell& shell, Words words) {
  for (std::size_t at = 1; at + 1 < words.size(); ++at) {
    if (words[at].text == "-v") check_reference(shell, words[at + 1]);
  }
  return {};
}

// These are harmless but for the options that name a command or a variable.
Outcome run_guarded(Shell& shell, Words words) {
  print_unknown(shell);
  const std::string& name = words[0].text;
  const char* const others = name == "jobs" ? "x" : "p";
  for (const Argument& word : words.subspan(1)) {
    if (is_option(word) && word.text.find_first_of(name == "compgen" ? "CFW" : others) != npos) give_up(shell, words);
  }
  return {};
}

Outcome run_dirs(Shell& shell, Words words) {
  print_unknown(shell);
  if (words.size() > 1 && words[1].text != "-v") shell.state.set(key::folder_stack, Value::unknown());
  return {};
}

}  // namespace

Builtin find_builtin(std::string_view name) {
  static const std::unordered_map<std::string_view, Builtin> builtins{
      {":", succeed},
      {"true", succeed},
      {"false", fail},
      {"eval", run_eval},
      {"source", run_source},
      {".", run_source},
      {"exec", run_exec},
      {"command", run_past_functions},
      {"builtin", run_past_functions},
      {"trap", run_trap},
      {"exit", run_exit},
      {"return", run_return},
      {"break", run_break},
      {"continue", run_break},
      {"shift", run_shift},
      {"set", run_set},
      {"shopt", run_shopt},
      {"alias", run_alias},
      {"unalias", ignore},
      {"let", run_let},
      {"printf", run_printf},
      {"test", run_test},
      {"[", run_test},
      {"cd", run_cd},
      {"pushd", run_pushd},
      {"popd", run_popd},
      {"dirs", run_dirs},
      {"declare", run_declare},
      {"typeset", run_declare},
      {"local", run_declare},
      {"export", run_declare},
      {"readonly", run_declare},
      {"unset", run_unset},
      {"read", run_read},
      {"mapfile", run_read},
      {"readarray", run_read},
      {"getopts", run_read},
      {"hash", run_guarded},
      {"jobs", run_guarded},
      {"wait", run_guarded},
      {"compgen", run_guarded},
      {"enable", give_up},
      {"fc", give_up},
      {"bind", give_up},
  };
  const auto found = builtins.find(name);
  return found == builtins.end() ? nullptr : found->second;
}

}  // namespace postern::policy::shell
