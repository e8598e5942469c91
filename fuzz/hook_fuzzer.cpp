// Any bytes as each agent's message to its hook: reading never throws, and gives a tool or says why not. The call is
// then judged. The bytes are also all that a process in the sandbox sends to the gate's desk for hooks, and the
// settings that a hook is added to.
#include <sys/socket.h>

#include <array>
#include <stdexcept>

#include "fuzz/target.h"
#include "gateway/hooks/agents/install.h"
#include "gateway/hooks/agents/tool_call.h"
#include "gateway/hooks/judging/call_ruling.h"
#include "gateway/hooks/relay/link.h"
#include "grammar/text/diagnostic.h"
#include "grammar/text/text.h"
#include "policy/compile/compile_text.h"
#include "sandbox/os/io.h"
#include "tests/policy/shell/world.h"
#include "tests/scratch_folder.h"

namespace {

using namespace postern;
using namespace postern::gateway;

void judge(const ToolCall& call) try {
  static const auto rules = policy::compile_text("deny read .env, secrets/**\nallow http GET a.test/x/**\n");
  static const policy::shell::World world;
  const CallRuling ruling = judge_call(*rules, call, {}, {world, {"/work", "/home/u"}, "/usr/bin"});
  require((ruling.cause + ruling.next_step).find_first_of("\x1b\r") == std::string::npos);
} catch (const grammar::BadValue& refusal) {
  require(*refusal.what() != '\0');
}

void as_relayed(std::string_view bytes) try {
  std::array<int, 2> numbers{};
  require(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, numbers.data()) == 0);
  const sandbox::Fd desk(numbers[0]);
  sandbox::write_all(sandbox::Fd(numbers[1]).get(), bytes.substr(0, 16 << 10));
  HookLink link(desk.get(), HookLink::Clock::now() + std::chrono::seconds(5));
  for (std::size_t messages = 0;; link.receive()) require(messages++ <= bytes.size());
} catch (const std::runtime_error& end) {
  require(*end.what() != '\0');
}

// They are left as they were, or get the hook once.
void as_settings(std::string_view bytes, Agent agent) {
  static const ScratchFolder scratch;
  const std::filesystem::path file = scratch.path() / "settings.json";
  const Installation installation{agent, {"/usr/bin/postern", "hook", std::string(name_of(agent))}};
  write_file(file, bytes);
  try {
    install_hook(installation, file);
  } catch (const std::runtime_error&) {
    return require(contents_of(file) == bytes);
  }
  require(!install_hook(installation, file));
}

}  // namespace

void try_input(std::string_view input) {
  if (!input.starts_with('{')) as_relayed(input);
  for (const Agent agent : {Agent::claude, Agent::codex, Agent::gemini, Agent::cursor}) {
    const ToolCall call = read_tool_call(agent, input);
    require(!call.problem.empty() || !call.tool.empty());
    if (static_cast<std::size_t>(agent) != input.size() % 4) continue;
    if (call.problem.empty()) judge(call);
    if (input.find("hooks") != npos) as_settings(input, agent);
  }
}
