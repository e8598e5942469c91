// Reads a program's arguments as its entry in the table describes them.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "grammar/text/text.h"
#include "policy/shell/argument.h"
#include "policy/shell/programs/table.h"

namespace postern::policy::shell::programs {

using grammar::is_listed;

enum class Role {
  text,        // Opens nothing. A path that is only looked at is text too.
  own,         // Left to the entry's handler.
  any,         // May be used in any way.
  read,        // For this and the next two, `-` is a standard stream.
  write,       //
  edit,        // Read and written.
  remove,      // The name goes or changes, and a link is not followed.
  tree,        // Read with all that it holds.
  retouch,     // Written with all that it holds.
  wipe,        // Removed with all that it holds.
  folder,      // Made as a folder.
  fill,        // A folder in which files of unknown names are written.
  prefix,      // The start of the names of files that are written.
  names,       // A file that names more files to read.
  chdir,       // The folder that the other paths start from.
  code,        // Code in a language that is not followed.
  script,      // Shell text.
  sed,         // A sed script.
  data,        // Text, or a file to read after `@` or `<`.
  url,         // Read if it starts with `file:`.
  source,      // `file:PATH` is read, and the rest is text.
  pathspec,    // A git path, pattern or REVISION:PATH that is read.
  restore,     // A git path or pattern that is written.
  setting,     // A git KEY=VALUE.
  command,     // A program and all the words after it.
  subcommand,  // The same, looked up as `PROGRAM/WORD`.
};

// An operand, an option without a value, or one value of an option.
struct Item {
  std::string_view option;  // All its spellings, as in the table. Empty for an operand.
  Role role = Role::text;
  Argument value;

  // `spellings` are separated by commas.
  bool is(std::string_view spellings) const;
};

struct Call {
  std::string_view name;
  Argument program;
  std::vector<Item> items;          // In the order of the words.
  std::vector<std::size_t> latest;  // Where in `items` each option was last given, ascending. It stays short.

  bool has(std::string_view spellings) const;
  // The value that was given last, or null.
  const Argument* value(std::string_view spellings) const;
  // Each use of these options, in order.
  std::vector<Item> given(std::string_view spellings) const;
  std::vector<Argument> operands(Role role = Role::own) const;
  // A word that the program makes up itself.
  Argument word(std::string text) const { return {std::move(text), false, program.trail}; }
  Argument unknown() const { return word({unknown_text}); }
  // Anything may happen, for this reason.
  void give_up(std::string reason, Machine& machine) const;
};

// Throws std::logic_error if the entry is malformed.
Call read_call(std::string_view name, const Program& program, std::span<const Argument> words);

}  // namespace postern::policy::shell::programs
