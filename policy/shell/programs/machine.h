// What a program can do, in the terms that a policy judges. Knowledge of programs calls this, and the walk over shell
// text implements it.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "policy/shell/argument.h"

namespace postern::policy::shell {

enum class Links { followed, kept };

struct TreeEntry {
  std::string_view path;  // As the program would name it: the start's text, then the way down.
  std::string_view name;
  int depth = 0;  // The start is at 0.
  bool is_folder = false;
  bool is_link = false;
};

// How a program goes through a folder.
struct Descent {
  Links at_start = Links::followed;
  Links below = Links::kept;
  // Empty: every entry. `enters` is asked about folders, and `takes` about what is then used.
  std::function<bool(const TreeEntry&)> enters;
  std::function<bool(const TreeEntry&)> takes;
  // The words that would make the program leave this entry out, such as `--exclude-dir=secrets`.
  std::function<std::string(const TreeEntry&)> exclusion;
};

// How a wrapper starts its command.
struct Launch {
  std::optional<Argument> folder;
  std::vector<std::string> unset;
  std::vector<std::pair<std::string, Argument>> variables;
  bool clears_environment = false;
  bool keeps_input = true;
};

// Paths may be relative to the command's folder, and may have unknown parts.
class Machine {
 public:
  virtual ~Machine() = default;

  virtual void read(const Argument& path) = 0;
  // With Links::kept it is the name that changes, as for `rm`, and not what a link leads to.
  virtual void write(const Argument& path, Links links) = 0;
  // Both take a plain file too.
  virtual void read_tree(const Argument& path, const Descent& descent) = 0;
  virtual void write_tree(const Argument& path, const Descent& descent) = 0;
  // Writes below `to` what it reads below `from`. `to` is the copy's own name.
  virtual void copy_tree(const Argument& from, const Argument& to, const Descent& descent) = 0;

  // These write `path` too, and later commands of the same text see the result.
  virtual void make_folder(const Argument& path) = 0;
  virtual void make_link(const Argument& path, const Argument& target) = 0;

  // Looking is no effect. `list` gives what a descent takes, or nothing if that cannot be known.
  virtual bool is_folder(const Argument& path) = 0;
  virtual std::optional<std::vector<Argument>> list(const Argument& path, const Descent& descent) = 0;
  // The nearest folder from `folder` up that has a `.git`, or else `folder` itself. It is absolute, or unknown.
  virtual Argument repository_top(const Argument& folder) = 0;

  virtual void run(std::span<const Argument> words, const Launch& launch) = 0;
  // In a new shell. `parameters` starts at $0.
  virtual void run_script(const Argument& text, std::span<const Argument> parameters, const Launch& launch) = 0;
  // The text on standard input: of a here-document or here-string, unknown if it is another program's output or a
  // file, and nothing if the command has no input of its own.
  virtual std::optional<Argument> input() = 0;
  // Whether that input is surely a pipe or a file, and neither closed nor a device such as /dev/null.
  virtual bool input_is_data() = 0;

  // The program may use `word` in any way: an unknown program's argument, or an interpreter's code. Unsure if it
  // names a guarded path.
  virtual void mention(const Argument& word) = 0;
};

// Says what the program `words[0]` does with its arguments. Starting it has been noted already, and it is no function
// and no built-in that changes the shell's own state.
void interpret(std::span<const Argument> words, Machine& machine);

}  // namespace postern::policy::shell
