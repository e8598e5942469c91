// A simple command: its redirections, its assignments, and the alias, function, built-in or program that it names.
#include <algorithm>

#include "grammar/text/text.h"
#include "policy/shell/walk/shell.h"

namespace postern::policy::shell {
namespace {

using Kind = syntax::Redirection::Kind;

bool is_descriptor(std::string_view text) {
  if (text.ends_with('-')) text.remove_suffix(1);
  return text.find_first_not_of("0123456789") == std::string_view::npos;
}

bool takes_input(Kind kind) {
  return kind == Kind::input || kind == Kind::read_write || kind == Kind::duplicate_input ||
         kind == Kind::here_string || kind == Kind::here_document;
}

// Returns whether opening it could fail.
bool open_file(Shell& shell, Kind kind, const Argument& path) {
  if (path.text == "/dev/null") return false;
  if (path.text.starts_with("/dev/tcp/") || path.text.starts_with("/dev/udp/")) {
    shell.sink.lose_track("it opens a network connection, which the text check does not judge", path.trail);
  }
  if (path.text.starts_with("/dev/") || path.text.starts_with("/proc/") || !path.is_known()) print_unknown(shell);
  if (takes_input(kind)) shell.files.read(place_for(shell, path), path);
  if (kind != Kind::input) shell.files.write(place_for(shell, path), path, Links::followed);
  return true;
}

bool holds_data(Shell& shell, const Argument& path) {
  if (path.text == "/dev/fd/63") return true;  // It stands for `<(...)`.
  if (!path.is_known()) return false;
  const Place place = place_for(shell, path);
  const Argument real{shell.files.real_path(place, path)};
  return real.is_known() && !real.text.starts_with("/dev/") && !real.text.starts_with("/proc/") &&
         !path.text.starts_with("/dev/") && !path.text.starts_with("/proc/") && !shell.files.is_folder(place, path);
}

struct NewInput {
  Argument text;
  bool is_data = false;
};

// Returns whether it could fail.
bool redirect(Shell& shell, const syntax::Redirection& redirection, std::optional<NewInput>& input, bool& is_captured) {
  const Kind kind = redirection.kind;
  const std::string& given = redirection.descriptor;
  if (given.starts_with('{')) assign_by_name(shell, {given.substr(1, given.size() - 2)}, Value::number());
  const bool is_input = given.empty() ? takes_input(kind) : given.find_first_not_of('0') == std::string::npos;
  if (kind == Kind::here_document || kind == Kind::here_string) {
    Argument text = expand_text(shell, *redirection.target).word;
    if (kind == Kind::here_string) text.text += '\n';
    // For an empty document, bash opens /dev/null.
    if (is_input) input = NewInput{.text = text, .is_data = !text.text.empty()};
    return false;
  }
  if (is_input) input = NewInput{.text = unknown_argument(trail_of(shell, redirection.range))};
  bool may_fail = false;
  for (const Argument& target : expand_words(shell, {&*redirection.target, 1})) {
    const bool is_number = is_descriptor(target.text) || (target.numbers == 1 && target.text.size() == 1);
    if (kind == Kind::duplicate_input || (kind == Kind::duplicate_output && is_number)) {
      print_unknown(shell);
      may_fail = may_fail || (target.text != "1" && target.text != "2");
    } else {
      may_fail = open_file(shell, kind, target) || may_fail;
      if (is_input) input->is_data = holds_data(shell, target);
    }
  }
  if (given.empty() ? !takes_input(kind) : given == "1") is_captured = false;
  return may_fail;
}

void restore_locals(Shell& shell, const FunctionCall& call, Outcome& outcome) {
  State& state = shell.state;
  for (const std::string& name : call.locals) {
    const std::string saved_key = key::local(shell.calls.size(), name);
    const SlotPointer saved = state.get(saved_key);
    const SlotPointer present = state.get(name);
    std::vector<Value> values;
    for (Value value : saved->values) {
      // On another way through the function, the variable was never made local.
      if (!value.attributes.is_saved) values.insert(values.end(), present->values.begin(), present->values.end());
      if (std::exchange(value.attributes.is_saved, false) || !value.items.empty()) values.push_back(std::move(value));
    }
    state.set_any_of(name, values);
    state.restore(name, state.get(name), outcome);
    state.restore(saved_key, nullptr, outcome);
  }
}

Outcome call_function(Shell& shell, const Value& function, Words words) {
  State& state = shell.state;
  if (std::cmp_greater_equal(std::ranges::count(shell.calls, function.body, &FunctionCall::body), max_recursion)) {
    shell.sink.lose_track("a function calls itself past the limit of " + std::to_string(max_recursion) + " levels",
                          words[0].trail);
    return {};
  }
  const Level level(shell.budget.calls);
  const SlotPointer parameters = state.get(key::parameters);
  state.set(key::parameters, {.items = {words.begin() + 1, words.end()}});
  FunctionCall call{.body = function.body, .start = state.mark()};
  shell.calls.push_back(&call);
  {
    const Temporary script(shell.script, function.script);
    const Temporary loops(shell.process.loops, {});
    const Temporary can_return(shell.process.can_return, true);
    state.collect(call.start, walk_command(shell, *function.body), call.returns);
  }
  Outcome outcome = state.merge(call.returns);
  restore_locals(shell, call, outcome);
  shell.calls.pop_back();
  state.restore(key::parameters, parameters, outcome);
  return outcome;
}

Outcome expand_alias(Shell& shell, Argument text, Words words) {
  for (const Argument& word : words.subspan(1)) text.text += " " + grammar::single_quoted(word.text);
  const std::string name = key::alias(words[0].text);
  const SlotPointer alias = shell.state.get(name);
  shell.state.set(name, {});
  text.trail = extend(words[0].trail, words[0].text + " is an alias", nullptr);
  Outcome outcome = walk_text(shell, text);
  shell.state.restore(name, alias, outcome);
  return outcome;
}

Outcome run_named(Shell& shell, Words words) {
  State& state = shell.state;
  // Whether aliases are expanded depends on the shell's options and on line breaks, so both are followed.
  if (const auto alias = state.pick(key::alias(words[0].text)).item(0)) {
    const std::optional<std::size_t> choice = state.choose(2);
    if (choice != 0) return expand_alias(shell, choice ? *alias : unknown_argument(nullptr), words);
  }
  const Value function = state.pick(key::function(words[0].text));
  if (function.body != nullptr) return call_function(shell, function, words);
  if (!function.items.empty()) shell.sink.lose_track("it calls a function that has many definitions", words[0].trail);
  return run_command(shell, words);
}

// The assignments before these can outlast them.
bool is_special(std::string_view name) {
  return std::ranges::count(
             std::initializer_list<std::string_view>{":", ".", "source", "eval", "exec", "export", "readonly", "set",
                                                     "shift", "trap", "unset", "declare", "typeset", "local"},
             name) > 0;
}

Outcome run_with_variables(Shell& shell, const syntax::Simple& simple, Words words) {
  State& state = shell.state;
  std::vector<std::pair<std::string, SlotPointer>> before;
  for (const syntax::Assignment& assignment : simple.assignments) {
    before.emplace_back(assignment.name, state.has(assignment.name) ? state.get(assignment.name) : nullptr);
    assign(shell, assignment);
    export_variable(shell, assignment.name);
  }
  Outcome outcome = run_named(shell, words);
  for (; !before.empty(); before.pop_back()) {
    const auto& [name, slot] = before.back();
    const SlotPointer inside = state.get(name);
    state.restore(name, slot, outcome);
    if (!is_special(words[0].text)) continue;
    for (const Value& value : inside->values) state.add(name, value);
  }
  return outcome;
}

bool declares(const syntax::Simple& simple) {
  const auto name = simple.words.empty() ? std::nullopt : syntax::literal_text(simple.words[0]);
  return name && find_builtin(*name) == run_declare;
}

}  // namespace

void share_input(Shell& shell) {
  if (shell.input) shell.input = unknown_argument(shell.input->trail);
}

Outcome with_redirections(Shell& shell, const syntax::Command& command, const std::function<Outcome()>& body) {
  if (command.redirections.empty()) return body();
  std::optional<NewInput> input;
  bool is_captured = shell.is_captured;
  bool may_fail = false;
  for (const syntax::Redirection& redirection : command.redirections) {
    may_fail = redirect(shell, redirection, input, is_captured) || may_fail;
  }
  const State::Mark start = shell.state.mark();
  Ways ways{.failures = {shell.state.since(start)}};
  const Temporary present_input(shell.input, input ? input->text : shell.input);
  // Otherwise what an `exec` in the body does to the input stays.
  std::optional<Temporary<bool>> input_is_data;
  if (input) input_is_data.emplace(shell.input_is_data, input->is_data);
  const Temporary captured(shell.is_captured, is_captured);
  Outcome outcome = body();
  if (!may_fail) return outcome;
  // If a redirection fails, the command does not run.
  shell.state.collect(start, outcome, ways);
  return shell.state.merge(ways);
}

Outcome run_command(Shell& shell, Words words) {
  const Level level(shell.budget.calls);
  if (const Builtin builtin = find_builtin(words[0].text)) {
    shell.sink.start({words});
    return builtin(shell, words);
  }
  print_output(shell, words);
  start_program(shell, words);
  return {};
}

Outcome walk_simple(Shell& shell, const syntax::Command& command, std::vector<Arguments>* readings) {
  const auto& simple = std::get<syntax::Simple>(command.node);
  const Temporary arrays(shell.arrays, {});
  const Arguments words =
      declares(simple) ? expand_declaration(shell, simple.words) : expand_words(shell, simple.words);
  if (readings != nullptr) readings->push_back(words);
  if (words.empty()) {
    for (const syntax::Assignment& assignment : simple.assignments) assign(shell, assignment);
    // `$(< file)` prints the file.
    if (!command.redirections.empty()) print_unknown(shell);
    if (shell.uses_last_argument) shell.state.set("_", Value::unknown());
    return with_redirections(shell, command, [] { return Outcome{}; });
  }
  if (words.size() == 1 && words[0].text == "exec" && !command.redirections.empty()) {
    // The redirections stay.
    shell.input = unknown_argument(words[0].trail);
    shell.input_is_data = false;
    print_unknown(shell);
  }
  Outcome outcome = with_redirections(shell, command, [&] { return run_with_variables(shell, simple, words); });
  if (shell.uses_last_argument) {
    shell.state.set("_", words.back().may_split ? Value::unknown() : Value::of(words.back()));
    shell.state.restore("_", shell.state.get("_"), outcome);
  }
  return outcome;
}

}  // namespace postern::policy::shell
