// Any bytes as each agent's message to its hook: reading never throws, and gives a tool or says why not.
#include <string>

#include "fuzz/target.h"
#include "gateway/hooks/agents/tool_call.h"

void try_input(std::string_view input) {
  using namespace postern::gateway;
  for (const Agent agent : {Agent::claude, Agent::codex, Agent::gemini, Agent::cursor}) {
    const ToolCall call = read_tool_call(agent, input);
    require(!call.problem.empty() || !call.tool.empty());
  }
}
