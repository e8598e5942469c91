#include "gateway/shell_tool/exclusion.h"

#include <algorithm>

#include <fmt/format.h>

#include "grammar/shell/parse.h"
#include "grammar/text/text.h"
#include "policy/ir/setting.h"
#include "policy/shell/survey.h"

namespace postern::gateway {
namespace {

namespace syntax = grammar::shell;
using Surveyed = policy::shell::Survey::Command;

// What a glob stands for can change between the judgement and the run.
bool is_fixed_word(const syntax::Word& word) {
  return std::ranges::all_of(word.parts, [](const syntax::Part& part) {
    const auto* literal = std::get_if<syntax::Literal>(&part.node);
    return literal != nullptr && (part.quoted || literal->text.find_first_of("*?[") == std::string::npos);
  });
}

bool opens_no_file(const syntax::Redirection& redirection) {
  const std::optional<std::string> target = syntax::literal_text(*redirection.target);
  const bool joins =
      redirection.kind == syntax::Redirection::Kind::duplicate_output && (target == "1" || target == "2");
  return !redirection.descriptor.starts_with('{') && (joins || target == "/dev/null");
}

std::string obstacle_in_form(const syntax::Command& command) {
  const auto* simple = std::get_if<syntax::Simple>(&command.node);
  if (simple == nullptr) return "it has a subshell, a function or control flow";
  if (!simple->assignments.empty()) return "it sets a variable";
  if (!std::ranges::all_of(simple->words, is_fixed_word)) return "it has a variable, a substitution or a glob";
  return std::ranges::all_of(command.redirections, opens_no_file) ? "" : "it has a redirection";
}

std::string obstacle_in_form(const std::string& text) {
  const auto tree = syntax::parse(text);
  const auto* list = std::get_if<syntax::List>(&tree);
  if (list == nullptr) return "it does not parse";
  for (const syntax::AndOr& item : list->items) {
    if (item.background) return "it starts a job in the background";
    for (const syntax::Pipeline& pipeline : item.pipelines) {
      for (const syntax::Command& command : pipeline.commands) {
        if (std::string obstacle = obstacle_in_form(command); !obstacle.empty()) return obstacle;
      }
    }
  }
  return {};
}

const policy::ExecAction& exec_of(const Surveyed& command) {
  return std::get<policy::ExecAction>(command.answer.action.subject);
}

std::string program_name(const Surveyed& command) {
  const std::string& program = exec_of(command).words.front();
  return program.substr(program.rfind('/') + 1);
}

bool is_covered(const Surveyed& command, const std::vector<std::string>& patterns) {
  const std::string typed = fmt::format("{}", fmt::join(exec_of(command).words, " "));
  const std::string by_name = program_name(command) + typed.substr(exec_of(command).words.front().size());
  return std::ranges::any_of(patterns, [&](const std::string& pattern) {
    const policy::TextGlob glob(pattern);
    return glob.matches(typed) || glob.matches(by_name);
  });
}

// Whatever the patterns say: these change what the other commands are, or with whose rights they run.
bool always_stays_inside(const Surveyed& command) {
  const auto name = program_name(command);
  return command.is_builtin ? !grammar::is_listed("echo pwd true false", name)
                            : grammar::is_listed("sudo doas su env xargs", name);
}

// Ends a sentence about the command.
std::string_view obstacle_in_command(const Surveyed& command, const std::vector<std::string>& patterns,
                                     const PlantTest& could_be_planted) {
  if (!is_covered(command, patterns)) return "is not excluded";
  if (always_stays_inside(command)) return "is never excluded";
  if (!command.is_known) return "has words that are known only at run time";
  if (command.is_builtin) return {};
  const policy::ExecAction& exec = exec_of(command);
  if (exec.paths.empty()) return "was not found";
  const bool is_exposed = exec.program_is_writable || std::ranges::any_of(exec.paths, could_be_planted);
  return is_exposed ? "lies in a writable folder" : "";
}

}  // namespace

Exclusion exclusion_of(const policy::Policy& policy, const policy::shell::Question& question,
                       const policy::Surroundings& surroundings, const PlantTest& could_be_planted) {
  const std::vector<std::string>& patterns = policy.settings().list(policy::Setting::shell_excluded);
  if (patterns.empty()) return {};
  const policy::shell::Survey found = survey(policy, question, surroundings, policy::Verdict::allow);
  if (std::ranges::none_of(found.commands, [&](const Surveyed& each) { return is_covered(each, patterns); })) return {};
  // The survey may have stopped there, and nothing will run.
  if (found.judgement.verdict == policy::Verdict::deny) return {.obstacle = "the policy refuses it"};

  if (std::string obstacle = obstacle_in_form(question.text); !obstacle.empty()) return {.obstacle = obstacle};
  if (found.gap) return {.obstacle = found.gap->cause};
  for (const Surveyed& command : found.commands) {
    const std::string_view obstacle = obstacle_in_command(command, patterns, could_be_planted);
    if (obstacle.empty()) continue;
    constexpr std::size_t longest_name = 100;
    return {.obstacle =
                fmt::format("`{}` {}", grammar::printable(program_name(command).substr(0, longest_name)), obstacle)};
  }
  return {.applies = true};
}

std::string without_plantable_folders(const std::string& search_path, const PlantTest& could_be_planted) {
  std::vector<std::string_view> folders = grammar::split(search_path, ":");
  std::erase_if(folders, [&](std::string_view folder) {
    return !folder.starts_with('/') || could_be_planted(std::string(folder));
  });
  // An empty PATH would be the current folder.
  return folders.empty() ? "/dev/null" : fmt::format("{}", fmt::join(folders, ":"));
}

}  // namespace postern::gateway
