// Programs: the Machine that the knowledge of programs acts on.
#include <algorithm>

#include "grammar/text/text.h"
#include "policy/shell/walk/shell.h"

namespace postern::policy::shell {
namespace {

class ShellMachine : public Machine {
 public:
  ShellMachine(Shell& shell, const Argument& program)
      : shell_(shell), files_(shell.files), is_bash_(program.text == "bash" || program.text.ends_with("/bash")) {}

  void read(const Argument& path) override { files_.read(at(path), path); }
  void write(const Argument& path, Links links) override { files_.write(at(path), path, links); }
  void read_tree(const Argument& path, const Descent& descent) override { files_.read_tree(at(path), path, descent); }
  void write_tree(const Argument& path, const Descent& descent) override { files_.write_tree(at(path), path, descent); }
  void copy_tree(const Argument& from, const Argument& to, const Descent& descent) override {
    files_.copy_tree(at(from), from, to, descent);
  }
  void make_folder(const Argument& path) override { files_.make_folder(at(path), path); }
  void make_link(const Argument& path, const Argument& target) override { files_.make_link(at(path), path, target); }
  bool is_folder(const Argument& path) override { return files_.is_folder(at(path), path); }
  std::optional<Arguments> list(const Argument& path, const Descent& descent) override {
    return files_.list(at(path), path, descent);
  }
  Argument repository_top(const Argument& folder) override {
    const std::string real = files_.real_path(at(folder), folder);
    return folder.with_text(files_.repository_top(real).value_or(real));
  }
  std::optional<Argument> input() override { return shell_.input; }
  bool input_is_data() override { return shell_.input && shell_.input_is_data; }
  void mention(const Argument& word) override { files_.mention(at(word), word); }

  void run(Words words, const Launch& launch) override {
    if (words.empty()) return;
    shell_.budget.steps.spend(1);
    shell_.budget.words.spend(words.size());
    for (const Argument& word : words) shell_.budget.bytes.spend(word.text.size());
    const Level level(shell_.budget.calls);
    in_subshell(shell_, [&] {
      prepare(launch);
      start_program(shell_, words);
    });
  }

  void run_script(const Argument& text, Words parameters, const Launch& launch) override {
    shell_.budget.steps.spend(1);
    in_subshell(shell_, [&] {
      prepare(launch);
      const Temporary calls(shell_.calls, {});
      const Temporary in_trap(shell_.is_in_trap, false);
      const Temporary dialect(shell_.dialect, is_bash_ ? syntax::Dialect::bash : syntax::Dialect::sh);
      State& state = shell_.state;
      state.start_new_shell();
      state.set("IFS", Value::of(" \t\n"));
      const Value all{.items = {parameters.begin(), parameters.end()}};
      state.set(key::shell_name, all.items.empty() ? Value::unknown() : Value::of(*all.item(0)));
      if (!all.items.empty()) {
        state.set(key::parameters,
                  {.items = {parameters.begin() + (parameters[0].may_split ? 0 : 1), parameters.end()}});
      }
      walk_text(shell_, text);
    });
  }

 private:
  Place at(const Argument& path) {
    shell_.budget.words.spend(1);
    return place_for(shell_, path);
  }

  void prepare(const Launch& launch) {
    if (!launch.keeps_input) shell_.input = std::nullopt;
    if (launch.folder) {
      const Value folder = Value::of({files_.real_path(place_of(shell_), *launch.folder), false,
                                      extend(nullptr, "in the folder " + shortened(launch.folder->text), nullptr)});
      shell_.state.set(key::folder, folder);
      shell_.state.assign("PWD", {{folder.items[0].text}});
    }
    if (launch.clears_environment) shell_.state.clear_environment();
    for (const std::string& name : launch.unset) {
      if (is_name(name)) shell_.state.set(name, {});
    }
    for (const auto& [name, value] : launch.variables) {
      if (name.starts_with("BASH_FUNC_")) shell_.sink.lose_track("it passes a function in a variable", value.trail);
      if (!is_name(name)) continue;
      shell_.state.set(name, {.attributes = {.exported = true}});
      assign(shell_, name, value);
    }
  }

  Shell& shell_;
  FileEffects& files_;
  bool is_bash_;  // Other programs hand their scripts to `sh`.
};

// Takes the names that `find -exec` would hand on.
class NameCollector final : public ShellMachine {
 public:
  using ShellMachine::ShellMachine;

  void run(Words words, const Launch& /*launch*/) override {
    for (const Argument& name : words.subspan(1)) lines.text += name.text + "\n";
  }

  Argument lines;
};

// Whether `find` only prints names, and chooses them by their place and kind.
bool is_plain_search(Words words) {
  const auto is_plain = [](const Argument& word) {
    return word.is_known() && word.text != "," &&
           (!word.text.starts_with('-') ||
            grammar::is_listed("-name -iname -path -type -maxdepth -mindepth -not -a", word.text));
  };
  return !words.empty() && words[0].text == "find" && std::ranges::all_of(words, is_plain);
}

}  // namespace

std::optional<Argument> names_found(Shell& shell, Arguments words) {
  if (!is_plain_search(words) || shell.state.has(key::function("find")) || shell.state.has(key::alias("find"))) {
    return std::nullopt;
  }
  for (const char* text : {"-exec", "echo", "{}", "+"}) words.push_back(words[0].with_text(text));
  NameCollector collector(shell, words[0]);
  interpret(words, collector);
  return collector.lines.is_known() ? std::optional(collector.lines) : std::nullopt;
}

std::vector<std::string> find_program(Shell& shell, const std::string& name) {
  const Argument search_path = text_of(shell, "PATH");
  return shell.files.find_program(place_of(shell), name,
                                  search_path.is_known() ? std::optional(search_path.text) : std::nullopt);
}

void start_program(Shell& shell, Words words) {
  const Argument& program = words[0];
  if (!program.is_known()) {
    shell.sink.lose_track("the program that it runs is known only at run time", program.trail);
    shell.sink.start({words});
  } else {
    const bool is_builtin = program.text == "echo" || program.text == "pwd";
    shell.has_started_programs = shell.has_started_programs || !is_builtin;
    shell.sink.start({words, is_builtin ? std::vector<std::string>() : find_program(shell, program.text)});
  }
  ShellMachine machine(shell, program);
  interpret(words, machine);
}

}  // namespace postern::policy::shell
