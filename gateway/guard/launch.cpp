#include "gateway/guard/launch.h"

#include <algorithm>

#include "policy/query/query.h"

namespace postern::gateway {
namespace {

using policy::ExecAction;
using Words = std::vector<std::string>;

std::string base_name(const std::string& path) { return path.substr(path.rfind('/') + 1); }

// Without its words.
ExecAction action_of(const sandbox::AttemptedProgram& program, const WriteRules& rules) {
  policy::Fields fields;
  fields.add("agent", rules.agent);
  const policy::Surroundings surroundings{
      .files = policy::empty_file_system(), .roots = rules.roots, .time = policy::now()};
  // The policy knows nothing of /dev/shm or of files in memory, and it may have changed since the mounts were made.
  return {.paths = program.paths,
          .program_is_writable = program.may_be_written ||
                                 policy::lies_in_writable_folder(program.paths, fields, rules.policy, surroundings)};
}

// The caller chooses the first argument freely. It is kept only if it says no more than the file does.
std::string true_name(const std::string& claimed, const std::string& path, const ExecAction& action) {
  const auto is_called_so = [&](const std::string& file) { return base_name(file) == claimed; };
  return std::ranges::any_of(action.paths, is_called_so) ? claimed : path;
}

Words joined(Words front, const Words& command) {
  front.insert(front.end(), command.begin() + 1, command.end());
  return front;
}

// busybox is whichever program its first argument names, and git under the name `git-push` is `git push`.
std::vector<ExecAction> guises_of(const ExecAction& program, const std::string& claimed) {
  std::vector<ExecAction> guises;
  const auto add = [&](Words name) {
    guises.push_back({joined(std::move(name), program.words), program.paths, program.program_is_writable});
  };
  if (claimed != program.words.front()) add({claimed});
  constexpr std::string_view git_prefix = "git-";
  if (const std::string name = base_name(claimed); name.starts_with(git_prefix)) {
    add({"git", name.substr(git_prefix.size())});
  }
  return guises;
}

}  // namespace

Launch examine(const sandbox::ExecAttempt& attempt, const WriteRules& rules) {
  Launch launch;
  const std::string& claimed = attempt.arguments.front();
  for (const sandbox::AttemptedProgram& program : attempt.programs) {
    ExecAction action = action_of(program, rules);
    if (launch.programs.empty()) {
      action.words = joined({true_name(claimed, attempt.name, action)}, attempt.arguments);
      launch.guises = guises_of(action, claimed);
    } else {
      action.words = joined(program.front, launch.programs.back().words);
    }
    launch.programs.push_back(std::move(action));
  }
  return launch;
}

}  // namespace postern::gateway
