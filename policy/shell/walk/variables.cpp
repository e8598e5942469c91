// Assignments, and the built-ins that set variables.
#include <algorithm>

#include "grammar/text/text.h"
#include "policy/shell/walk/shell.h"

namespace postern::policy::shell {
namespace {

// Bash or a common program acts on these variables.
void follow_meaning(Shell& shell, const std::string& name, const Argument& value) {
  if (grammar::is_listed(
          "EDITOR VISUAL PAGER MANPAGER GIT_EDITOR GIT_SEQUENCE_EDITOR GIT_PAGER GIT_SSH GIT_SSH_COMMAND "
          "GIT_EXTERNAL_DIFF GIT_ASKPASS SSH_ASKPASS PROMPT_COMMAND",
          name)) {
    capture(shell, [&] { walk_text(shell, value); });
  } else if (name == "BASH_ENV") {
    shell.files.read(place_for(shell, value), value);
  }
  const bool is_expanded = grammar::is_listed("PS0 PS1 PS2 PS4 BASH_ENV", name) &&
                           (!value.is_known() || value.text.find("$(") != npos || value.text.find('`') != npos);
  if (is_expanded || grammar::is_listed("BASH_CMDS BASH_ALIASES BASHOPTS SHELLOPTS", name)) {
    shell.sink.lose_track("it sets " + name + ", which changes what bash runs", value.trail);
  }
}

void assign_array(Shell& shell, const std::string& name, Arguments items, bool appends) {
  follow_meaning(shell, name, items.empty() ? Argument{} : items[0]);
  if (appends) {
    const Arguments before = shell.state.pick(name).items;
    items.insert(items.begin(), before.begin(), before.end());
  }
  shell.state.assign(name, std::move(items), true);
}

void assign_text(Shell& shell, const std::string& name, const Argument& value, bool appends) {
  Argument text = appends ? text_of(shell, name) : Argument{};
  append(text, value);
  assign(shell, name, std::move(text));
}

void assign_item(Shell& shell, const syntax::Assignment& assignment, const Argument& value) {
  const std::optional<long> index = evaluate(shell, expand_text(shell, *assignment.subscript).word);
  Value array = shell.state.pick(assignment.name);
  if (!array.has_known_length() || !index || *index < 0 || *index > std::ssize(array.items)) {
    return assign_by_name(shell, {assignment.name + "[]"}, Value::of(value));
  }
  if (*index == std::ssize(array.items)) array.items.emplace_back();
  if (!assignment.appends) array.items[*index] = {};
  append(array.items[*index], value);
  assign_array(shell, assignment.name, std::move(array.items), false);
}

struct Options {
  std::string on;
  std::string off;
  std::map<char, Argument> values;
  Words operands;

  bool has(std::string_view letters) const { return on.find_first_of(letters) != npos; }
};

Options read_options(Words words, std::string_view with_value = {}) {
  Options options;
  std::size_t next = 1;
  while (next < words.size() && words[next].text.size() > 1 &&
         std::string_view("-+").find(words[next].text[0]) != npos) {
    const Argument& word = words[next++];
    if (word.text == "--") break;
    const std::size_t last = word.text.find_first_of(with_value);
    (word.text[0] == '-' ? options.on : options.off) += word.text.substr(1, last);
    if (last == npos) continue;
    if (last + 1 < word.text.size()) {
      options.values[word.text[last]] = word.with_text(word.text.substr(last + 1));
    } else if (next < words.size()) {
      options.values[word.text[last]] = words[next++];
    }
  }
  options.operands = words.subspan(next);
  return options;
}

void make_local(Shell& shell, const std::string& name) {
  State& state = shell.state;
  const std::string saved_key = key::local(shell.calls.size(), name);
  if (state.pick(saved_key).attributes.is_saved) return;
  shell.calls.back()->locals.insert(name);
  std::vector<Value> values = state.get(name)->values;
  for (Value& value : values) value.attributes.is_saved = true;
  state.set_any_of(saved_key, values);
  state.change_each(name, [](Value& value) {
    if (!value.attributes.read_only) value = {.attributes = {.exported = value.attributes.exported}};
  });
}

void declare_one(Shell& shell, const Argument& word, const Options& options, bool is_local) {
  State& state = shell.state;
  const std::size_t equals = word.text.find('=');
  std::string name = word.text.substr(0, equals);
  const bool appends = name.ends_with('+');
  if (appends) name.pop_back();
  // The first `=` may lie inside a subscript.
  if (name.find('[') != npos) check_reference(shell, word.with_text(word.text.substr(0, word.text.rfind(']'))));
  if (!is_name(name) || word.may_split) return assign_by_name(shell, word.with_text(name), Value::unknown());

  Argument value = word;
  value.text.erase(0, equals + 1);
  if (is_local) make_local(shell, name);
  state.change_each(name, [&](Value& each) {
    each.attributes.converts = each.attributes.converts || options.has("iluAc");
    each.attributes.is_array = each.attributes.is_array || options.has("aA");
  });
  if (const auto array = shell.arrays.find(name); array != shell.arrays.end()) {
    assign_array(shell, name, array->second, appends);
  } else if (equals != npos && value.text.starts_with('(') && state.pick(name).attributes.is_array) {
    walk_text(shell, word);
  } else if (equals != npos) {
    assign_text(shell, name, value, appends);
  }
  state.change_each(name, [&](Value& each) {
    each.attributes.exported = (each.attributes.exported || options.has("x")) && options.off.find('x') == npos;
    each.attributes.read_only = each.attributes.read_only || options.has("r");
  });
}

void unset_one(Shell& shell, const Argument& name, const Options& options) {
  State& state = shell.state;
  const auto unset = [&](Value& value) {
    if (!value.attributes.read_only) value = {};
  };
  if (!name.is_known()) return shell.sink.lose_track("what it unsets is known only at run time", name.trail);
  if (const std::string function = key::function(name.text); !options.has("v") && state.has(function)) {
    // Without `-f`, the function goes only if there is no such variable.
    options.has("f") ? state.change_each(function, unset) : state.add(function, {});
  }
  if (options.has("f")) return;
  // In a function, it may uncover the caller's variable.
  if (!is_name(name.text) || !shell.calls.empty()) return assign_by_name(shell, name, Value::unknown());
  state.change_each(name.text, unset);
}

}  // namespace

void assign(Shell& shell, const std::string& name, Argument value) {
  value.may_split = false;
  follow_meaning(shell, name, value);
  const SlotPointer before = shell.state.get(name);
  if (std::ranges::any_of(before->values, [](const Value& each) { return each.attributes.converts; })) {
    evaluate(shell, value);
  }
  shell.state.assign(name, {std::move(value)});
}

void assign(Shell& shell, const syntax::Assignment& assignment) {
  const auto& parts = assignment.value.parts;
  if (const auto* array = parts.empty() ? nullptr : std::get_if<syntax::Array>(&parts.back().node)) {
    return assign_array(shell, assignment.name, expand_array(shell, *array), assignment.appends);
  }
  const Argument value = expand_text(shell, assignment.value, Tildes::as_in_assignment).word;
  if (assignment.subscript) return assign_item(shell, assignment, value);
  assign_text(shell, assignment.name, value, assignment.appends);
}

void assign_by_name(Shell& shell, const Argument& name, const Value& value) {
  check_reference(shell, name);
  const std::string variable = name.text.substr(0, name.text.find('['));
  const Argument& first = value.items[0];
  if (!Argument{variable}.is_known()) {
    shell.sink.lose_track("it sets a variable whose name is known only at run time", name.trail);
    shell.state.doubt_variables();
  } else if (is_name(name.text)) {
    assign(shell, name.text, first);
  } else if (is_name(variable)) {
    // The other items are forgotten, and with them what a subscript could hide.
    check_subscripts(shell, first);
    assign_array(shell, variable, {unknown_argument(first.trail, true)}, false);
  }
}

void export_variable(Shell& shell, const std::string& name) {
  shell.state.change_each(name, [](Value& value) { value.attributes.exported = true; });
}

Outcome run_declare(Shell& shell, Words words) {
  const std::string& command = words[0].text;
  Options options = read_options(words);
  if (options.operands.empty() || options.has("pfF")) print_unknown(shell);
  if (command == "export") (options.has("n") ? options.off : options.on) += 'x';
  if (command == "readonly") options.on += 'r';
  if (command != "export" && options.has({"n\0", 2})) {
    shell.sink.lose_track("it makes one variable stand for another", words[0].trail);
  }
  if (options.has("pF") || (command == "local" && shell.calls.empty())) return {};
  const bool is_local = !shell.calls.empty() && command != "export" && command != "readonly" && !options.has("g");
  for (const Argument& word : options.operands) {
    if (!options.has("f")) {
      declare_one(shell, word, options, is_local);
      continue;
    }
    shell.state.change_each(key::function(word.text), [&](Value& function) {
      function.attributes.exported = function.attributes.exported || options.has("x");
      function.attributes.read_only = function.attributes.read_only || options.has("r");
    });
  }
  // A local variable may hide the one that `-g` sets.
  if (options.has("g") && std::ranges::any_of(shell.calls, [](const auto* call) { return !call->locals.empty(); })) {
    shell.sink.lose_track("it sets a global variable that a local one may hide", words[0].trail);
  }
  return {};
}

Outcome run_unset(Shell& shell, Words words) {
  const Options options = read_options(words);
  for (const Argument& name : options.operands) unset_one(shell, name, options);
  return {};
}

// Also `mapfile` and `getopts`.
Outcome run_read(Shell& shell, Words words) {
  const std::string& command = words[0].text;
  const Options options = read_options(words, command == "read" ? "adinNptu" : "dnOsuCc");
  Arguments names(options.operands.begin(), options.operands.end());
  if (command == "getopts") {
    names = {{"OPTARG"}, words.size() > 2 ? words[2] : Argument{}};
  } else if (command != "read") {
    names = {{(names.empty() ? "MAPFILE" : names[0].text) + "[]", false, words[0].trail}};
    if (options.has("C")) shell.sink.lose_track("it runs a command for the lines that it reads", words[0].trail);
  } else if (options.values.contains('a')) {
    names = {options.values.at('a').with_text(options.values.at('a').text + "[]")};
  } else if (names.empty()) {
    names = {{"REPLY"}};
  }
  for (const Argument& name : names) {
    assign_by_name(shell, name, Value::of(unknown_argument(extend(name.trail, "`" + command + "` sets it", nullptr))));
  }
  if (shell.input) check_subscripts(shell, *shell.input);
  return {};
}

}  // namespace postern::policy::shell
