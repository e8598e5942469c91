#include "gateway/hooks/hook.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <stdexcept>

#include <fmt/core.h>

#include "gateway/gate/reloader.h"
#include "gateway/hooks/judging/settle.h"
#include "gateway/hooks/relay/handover.h"
#include "gateway/hooks/watchdog.h"
#include "gateway/hub/client/dispatch.h"
#include "gateway/hub/client/sync.h"
#include "grammar/text/text.h"
#include "sandbox/bubblewrap/stage.h"
#include "sandbox/os/io.h"
#include "sandbox/terminal/streams.h"

namespace postern::gateway {
namespace {

namespace fs = std::filesystem;

// It reads to the end, so that the agent's write does not fail, and keeps just enough to show that there was too much.
std::string read_input() {
  std::string input;
  std::array<char, 16384> piece{};
  while (true) {
    const ssize_t size = ::read(STDIN_FILENO, piece.data(), piece.size());
    if (size == 0) return input;
    if (size < 0 && errno == EAGAIN) {
      sandbox::becomes_readable(STDIN_FILENO, std::chrono::hours(1));
    } else if (sandbox::checked(size, "cannot read the call") > 0 && input.size() <= max_call_bytes) {
      input.append(piece.data(), size);
    }
  }
}

// An agent that was started in a part of a project is still under that project's policy.
std::string project_around(const std::string& start) {
  std::error_code error;
  const fs::path home = fs::weakly_canonical(sandbox::own_variable("HOME"), error);
  for (fs::path folder = fs::canonical(start, error); folder.has_relative_path() && folder != home;
       folder = folder.parent_path()) {
    if (fs::is_directory(folder / ".postern", error) || fs::exists(folder / ".git", error)) return folder;
  }
  return start;
}

// The call's own folder comes last, since it follows the agent's `cd`.
std::string workspace_of(const ToolCall& call) {
  if (!call.workspaces.empty()) {
    const std::string& place =
        !call.deeds.empty() && call.deeds.front().kind != Deed::Kind::shell && call.deeds.front().text.starts_with('/')
            ? call.deeds.front().text
            : call.folder;
    const auto holder = std::ranges::find_if(call.workspaces, [path = policy::normal_path(place)](const auto& root) {
      return policy::path_within(root, path).has_value();
    });
    return holder != call.workspaces.end() ? *holder : call.workspaces.front();
  }
  std::string start = sandbox::own_variable(grammar::upper_case(name_of(call.agent)) + "_PROJECT_DIR");
  if (start.empty()) start = call.agent_folder;
  return project_around(start.empty() ? "." : start);
}

HookAnswer settle_here(ToolCall call, const HookOptions& options) {
  const policy::Places places = options.find_places(workspace_of(call));
  if (const auto lockout = places.hub ? hub::find_lockout(places.state) : std::nullopt) call.problem = lockout->cause;
  const policy::Loaded loaded = policy::load(places);
  if (!loaded.policy) throw std::runtime_error("the policy has errors\n" + render(loaded.diagnostics));
  // The process ends right after the answer, and sooner if these are not taken apart.
  static const Rulebook rulebook(name_policy(loaded.policy));
  static Recorder recorder(places.state);
  HookAnswer answer =
      settle(call, {rulebook,
                    recorder,
                    options.agent_name.value_or(std::string(name_of(call.agent))),
                    {policy::real_file_system(), places.roots, sandbox::own_variable("PATH"), policy::now()}});
  if (places.hub) hub::upload_soon(places.state);
  return answer;
}

HookAnswer answer_input(const HookOptions& options) {
  const std::string input = read_input();
  ToolCall call = read_tool_call(options.agent, input);
  if (options.skips_shell && call.event == "preToolUse" && call.tool == "Shell") return {policy::Verdict::allow};
  if (sandbox::is_inside_sandbox())
    return hand_to_gate(options.agent, input, sandbox::own_variable("PATH"), options.limit);
  return settle_here(std::move(call), options);
}

int blocking_on_failure(const std::function<int()>& work) {
  try {
    return work();
  } catch (const std::exception& error) {
    std::string text;
    for (const std::string_view line : grammar::split(error.what(), "\n")) text += grammar::printable(line) + "\n";
    sandbox::write_all(STDERR_FILENO, "postern: this call is blocked, because " + text);
    return blocking_status;
  }
}

}  // namespace

void serve_hook(const HookOptions& options) {
  const auto answer = [&] {
    if (sandbox::write_all(STDOUT_FILENO, reply_text(options.agent, answer_input(options)))) return 0;
    throw std::runtime_error("the answer cannot be written");
  };
  const int status = blocking_on_failure([&] {
    sandbox::fill_standard_streams();
    return run_watched(options.limit, [&] { return blocking_on_failure(answer); });
  });
  ::_exit(status);  // The agent would wait for the static destructors.
}

}  // namespace postern::gateway
