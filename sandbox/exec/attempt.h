// What a waiting `execve` would start. These are facts about the caller's own file system: no policy has a part.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "sandbox/exec/caller_view.h"
#include "sandbox/exec/listener.h"

namespace postern::sandbox {

struct AttemptedProgram {
  // As it was named, then after each link on the way. For a file that has been deleted, also what it was last called.
  std::vector<std::string> paths;
  bool may_be_written = false;  // Going by the mounts alone.
  // For an interpreter: the words that take the place of its script's first. Otherwise none.
  std::vector<std::string> front;

  bool operator==(const AttemptedProgram&) const = default;
};

struct ExecAttempt {
  static constexpr std::size_t max_programs = 6;  // As in Linux: five scripts, each the interpreter of the one before.

  std::uint64_t caller = 0;                // Unlike its number, this is not soon given to another thread.
  std::string directory;                   // The caller's.
  std::string name;                        // The path that the caller gave, made absolute if it began at a descriptor.
  std::vector<std::string> arguments;      // As the caller gave them. There is at least one.
  std::vector<AttemptedProgram> programs;  // The program, then the interpreter of each script.

  bool operator==(const ExecAttempt&) const = default;
};

// Throws ExecFails if nothing would start, and another exception if that cannot be told.
ExecAttempt inspect_exec(const ExecCall& call, Privilege privilege);

}  // namespace postern::sandbox
