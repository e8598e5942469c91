#include "gateway/hooks/agents/tool_call.h"

#include <algorithm>
#include <array>
#include <stdexcept>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "gateway/hooks/agents/tool_text.h"
#include "gateway/json/json_check.h"
#include "grammar/text/text.h"

namespace postern::gateway {
namespace {

using Json = nlohmann::json;
using Kind = Deed::Kind;
using Texts = std::vector<std::string>;

constexpr std::size_t max_deeds = 10'000;
constexpr std::size_t max_name_bytes = 1024;

// Versions of an agent differ in what they call a member, so each of these names is read.
constexpr std::string_view path_members = "file_path filePath path absolute_path notebook_path target_file";
constexpr std::string_view folder_members = "path dir_path target_directory file_path";
constexpr std::string_view start_members = "workdir working_directory dir_path directory";
constexpr std::string_view mentioning_members =
    "path paths file files file_path file_paths filePath filepath filename local_path scriptPath source destination "
    "directory out_dir";

// The texts and lists of texts under any of the space-separated `names`.
Texts texts_in(const Json& object, std::string_view names, bool ignores_others = false) {
  Texts texts;
  for (const std::string_view name : grammar::split(names, " ")) {
    const auto found = object.find(name);
    if (found == object.end()) continue;
    // A single value is a range of one, and null is a range of none.
    for (const Json& item : *found) {
      if (item.is_string() && !found->is_object()) {
        texts.push_back(item.get<std::string>());
      } else if (!ignores_others) {
        throw std::runtime_error(fmt::format("`{}` is not text", name));
      }
    }
  }
  std::erase(texts, "");
  return texts;
}

std::string text_in(const Json& object, std::string_view names) {
  Texts texts = texts_in(object, names);
  return texts.empty() ? std::string() : std::move(texts.front());
}

Texts required(const Json& input, std::string_view names) {
  Texts texts = texts_in(input, names);
  if (texts.empty()) throw std::runtime_error(fmt::format("it has no `{}`", names.substr(0, names.find(' '))));
  return texts;
}

void add(ToolCall& call, Kind kind, const Texts& texts, const Texts& globs = {}) {
  if (call.deeds.size() + texts.size() > max_deeds) {
    throw std::runtime_error(fmt::format("it names more than the limit of {} paths or URLs", max_deeds));
  }
  for (const std::string& text : texts) call.deeds.push_back({kind, text, globs});
}

std::string searched_folder(const Json& input) {
  const Texts folders = texts_in(input, folder_members);
  if (folders.size() > 1) throw std::runtime_error("it names several folders");
  return folders.empty() ? "." : folders.front();
}

// Codex takes `cd FOLDER && apply_patch` for a patch too. The result is empty or ends with a slash.
std::string folder_of_patch(std::string_view text) {
  const std::vector<std::string_view> words = grammar::split(text.substr(0, text.find("<<")), " \t\r\n");
  if (words.empty() || words[0] != "cd") return {};
  if (words.size() != 4 || words[2] != "&&" || grammar::shell_word(words[1]) != words[1]) {
    throw std::runtime_error("its patch follows a `cd` that is not plain; leave that out, and name the files in full");
  }
  return std::string(words[1]) + "/";
}

void read_shell(const Json& input, ToolCall& call) {
  const auto command = input.find("command");
  if (command == input.end() || command->is_null()) throw std::runtime_error("it has no `command`");
  const std::string text = command->is_array() ? shell_words(command->get<Texts>()) : text_in(input, "command");
  add(call, Kind::shell, {text});
  if (const std::string start = text_in(input, start_members); !start.empty()) {
    call.folder = start.starts_with('/') || call.folder.empty() ? start : call.folder + "/" + start;
  }
  // Codex applies such a patch itself, and starts no program.
  if (call.agent != Agent::codex || (text.find("apply_patch") == npos && text.find("applypatch") == npos)) return;
  const Texts paths = patched_paths(text);
  if (paths.empty()) return;
  const std::string folder = folder_of_patch(command->is_array() ? command->back().get<std::string>() : text);
  for (const std::string& path : paths) add(call, Kind::write, {path.starts_with('/') ? path : folder + path});
}

void read_foreign_shell(const Json& input, ToolCall& call) {
  add(call, Kind::foreign_shell, required(input, "command"));
}

template <Kind Use>
void read_file_tool(const Json& input, ToolCall& call) {
  add(call, Use, required(input, path_members));
}

void read_patch(const Json& input, ToolCall& call) {
  for (const std::string& patch : required(input, "command input patch")) add(call, Kind::write, patched_paths(patch));
  if (call.deeds.empty()) throw std::runtime_error("its patch names no file");
}

// A listing shows names only, so it is a read of the folder and not of what lies in it.
void read_listing(const Json& input, ToolCall& call) {
  const std::string folder = searched_folder(input);
  add(call, Kind::read, {split_glob(folder, text_in(input, "pattern glob_pattern")).folder});
}

void read_ripgrep(const Json& input, ToolCall& call) {
  add(call, Kind::search, {searched_folder(input)}, ripgrep_globs(text_in(input, "glob"), text_in(input, "type")));
}

// Which of several programs searches depends on the machine, and they disagree on what `!` means.
void read_gemini_search(const Json& input, ToolCall& call) {
  Texts globs = texts_in(input, "include include_pattern");
  if (std::ranges::any_of(globs, [](const std::string& glob) { return glob.starts_with('!'); })) globs.clear();
  add(call, Kind::search, {searched_folder(input)}, globs);
}

void read_many_files(const Json& input, ToolCall& call) {
  for (const std::string& pattern : required(input, "include paths")) {
    const SplitGlob glob = split_glob(".", pattern);
    add(call, Kind::collect, {glob.folder}, glob.rest.empty() ? Texts() : Texts{"**/" + glob.rest});
  }
}

void read_fetch(const Json& input, ToolCall& call) {
  for (const std::string& url : required(input, "url")) {
    add(call, Kind::fetch, {url});
    // Claude Code asks for the https form.
    if (call.agent == Agent::claude && grammar::lower_case(url).starts_with("http://")) {
      add(call, Kind::fetch, {"https" + url.substr(url.find(':'))});
    }
  }
}

void read_prompted_fetch(const Json& input, ToolCall& call) {
  add(call, Kind::fetch, texts_in(input, "url"));
  add(call, Kind::fetch, urls_in(text_in(input, "prompt")));
  if (call.deeds.empty()) throw std::runtime_error("it names no URL");
}

void read_unknown_tool(const Json& input, ToolCall& call) {
  add(call, Kind::mention, texts_in(input, mentioning_members, /*ignores_others=*/true));
}

// It watches either a command or a socket.
void read_monitor(const Json& input, ToolCall& call) {
  if (input.contains("command")) read_shell(input, call);
  if (const auto socket = input.find("ws"); socket != input.end() && !socket->is_null()) {
    for (const std::string& url : required(*socket, "url")) {
      add(call, Kind::fetch, {grammar::lower_case(url).starts_with("ws") ? "http" + url.substr(2) : url});
    }
  }
}

struct Tools {
  std::string_view names;
  void (*read)(const Json& input, ToolCall& call);
};

// One table serves all agents: where two share a name, they mean the same by it.
constexpr auto known_tools = std::to_array<Tools>({
    {"Bash Shell run_shell_command shell shell_command", read_shell},
    {"Monitor", read_monitor},
    {"PowerShell", read_foreign_shell},
    {"Read NotebookRead read_file view_image", read_file_tool<Kind::read>},
    {"Write Edit MultiEdit NotebookEdit StrReplace write_file replace", read_file_tool<Kind::write>},
    {"Delete", read_file_tool<Kind::remove>},
    {"apply_patch", read_patch},
    {"Glob LS glob list_directory", read_listing},
    {"Grep", read_ripgrep},
    {"grep_search search_file_content", read_gemini_search},
    {"read_many_files", read_many_files},
    {"WebFetch", read_fetch},
    {"web_fetch", read_prompted_fetch},
});

// Cursor hands over an MCP tool's arguments as JSON inside a string.
Json input_of(const Json& message) {
  const auto input = message.find("tool_input");
  if (input == message.end() || input->is_null()) return Json::object();
  if (input->is_object()) return *input;
  if (input->is_string() && !find_json_problem(input->get_ref<const std::string&>())) {
    return Json::parse(input->get_ref<const std::string&>());
  }
  throw std::runtime_error("`tool_input` is not an object");
}

void read_named_tool(const Json& message, ToolCall& call) {
  call.tool = required(message, "tool_name").front();
  if (call.tool.size() > max_name_bytes) throw std::runtime_error("the tool's name is too long");
  const auto* tools =
      std::ranges::find_if(known_tools, [&](const Tools& entry) { return grammar::is_listed(entry.names, call.tool); });
  // A server can give its tools any name.
  const bool is_mcp = call.event == "beforeMCPExecution" || !message.value("mcp_context", Json()).is_null();
  (tools == known_tools.end() || is_mcp ? read_unknown_tool : tools->read)(input_of(message), call);
}

std::string_view events_of(Agent agent) {
  if (agent == Agent::cursor) return "preToolUse beforeShellExecution beforeReadFile beforeMCPExecution";
  return agent == Agent::gemini ? "BeforeTool" : "PreToolUse";
}

void read_message(const Json& message, ToolCall& call) {
  call.session = text_in(message, "session_id conversation_id");
  call.folder = call.agent_folder = text_in(message, "cwd");
  call.workspaces = texts_in(message, "workspace_roots");
  call.event = text_in(message, "hook_event_name");
  if (call.event.empty() && call.agent == Agent::cursor && !message.contains("tool_name")) {
    call.event = message.contains("command") ? "beforeShellExecution" : "beforeReadFile";
  }
  // Cursor also runs the hooks in Claude Code's settings, and spells their event its own way.
  const std::string events = grammar::lower_case(events_of(call.agent));
  if (!call.event.empty() && !grammar::is_listed(events, grammar::lower_case(call.event))) {
    throw std::runtime_error(fmt::format("`postern hook {}` answers {}, and this is `{:.60}`", name_of(call.agent),
                                         fmt::join(grammar::split(events_of(call.agent), " "), ", "), call.event));
  }

  if (call.event == "beforeShellExecution") {
    call.tool = "Shell";
    read_shell(message, call);
  } else if (call.event == "beforeReadFile") {
    call.tool = "Read";
    read_file_tool<Kind::read>(message, call);
  } else {
    read_named_tool(message, call);
  }
}

}  // namespace

std::string_view name_of(Deed::Kind kind) {
  constexpr auto names = std::to_array<std::string_view>(
      {"shell", "foreign_shell", "read", "write", "remove", "search", "collect", "mention", "fetch"});
  return names.at(static_cast<std::size_t>(kind));
}

bool ToolCall::can_ask() const {
  return agent == Agent::claude ? event.empty() || event == "PreToolUse" : event == "beforeShellExecution";
}

ToolCall read_tool_call(Agent agent, std::string_view input) {
  ToolCall call{.agent = agent};
  try {
    if (input.size() > max_call_bytes) throw std::runtime_error("it is larger than the limit of 16 MiB");
    if (const std::optional<std::string> problem = find_json_problem(input)) throw std::runtime_error(*problem);
    read_message(Json::parse(input), call);
  } catch (const Json::exception&) {
    call.problem = "a member has the wrong type";
  } catch (const std::runtime_error& error) {
    call.problem = error.what();
  }
  return call;
}

}  // namespace postern::gateway
