#include "sandbox/exec/attempt.h"

#include <fcntl.h>

#include <filesystem>
#include <utility>

#include <fmt/core.h>

#include "sandbox/exec/shebang.h"

namespace postern::sandbox {
namespace {

using Words = std::vector<std::string>;

// Returns the words of the program's interpreter, if it is a script.
Words add_program(ExecAttempt& attempt, const CallerView& view, const std::string& path, Words front) {
  ProgramFile file = view.open_program(path);
  attempt.programs.push_back({.paths = std::move(file.paths),
                              .may_be_written = file.is_on_writable_mount || file.has_no_path,
                              .front = std::move(front)});
  return interpreter_words(file.start);
}

// What an interpreter is told to read.
std::string script_name(int folder, const std::string& path) {
  if (folder == AT_FDCWD || path.starts_with('/')) return path;
  return fmt::format("/dev/fd/{}{}{}", folder, path.empty() ? "" : "/", path);
}

void find_programs(ExecAttempt& attempt, Caller& caller, const ExecCall& call, Privilege privilege) {
  const std::string given = caller.read_path(call.path);
  if (given.empty() && !call.path_may_be_empty) throw ExecFails(ENOENT);
  const CallerView view(caller, privilege);
  const std::string path = view.absolute(call.folder, given);
  attempt.name = call.folder == AT_FDCWD ? given : path;
  Words interpreter = add_program(attempt, view, path, {});
  for (std::string script = script_name(call.folder, given); !interpreter.empty();) {
    if (attempt.programs.size() == ExecAttempt::max_programs) throw ExecFails(ELOOP);
    interpreter.push_back(std::exchange(script, interpreter.front()));
    interpreter = add_program(attempt, view, view.absolute(AT_FDCWD, script), std::move(interpreter));
  }
}

}  // namespace

ExecAttempt inspect_exec(const ExecCall& call, Privilege privilege) {
  Caller caller(call.thread);
  ExecAttempt attempt;
  find_programs(attempt, caller, call, privilege);
  attempt.arguments = caller.read_arguments(call.arguments);
  if (attempt.arguments.empty()) attempt.arguments.emplace_back();
  attempt.caller = caller.identity();
  attempt.directory = std::filesystem::read_symlink(fmt::format("/proc/self/fd/{}/cwd", caller.folder().get()));
  return attempt;
}

}  // namespace postern::sandbox
