// Any bytes as what a sandbox reads from a command, a repository or an image.
#include <algorithm>
#include <stdexcept>
#include <string>
#include <vector>

#include "fuzz/target.h"
#include "gateway/guard/git_note.h"
#include "grammar/text/text.h"
#include "sandbox/bubblewrap/program.h"
#include "sandbox/exec/shebang.h"
#include "sandbox/guest/guest.h"
#include "sandbox/network/system_files.h"
#include "sandbox/os/remote_files.h"
#include "sandbox/plan/repositories.h"
#include "sandbox/terminal/notices.h"
#include "tests/sandbox/plan/fake_machine.h"

namespace {

using namespace postern;
using namespace postern::sandbox;

void as_script(std::string_view bytes) {
  std::string start(bytes);
  start.resize(256);
  const std::vector<std::string> words = interpreter_words(start);
  require(words.size() <= 2);
  for (const std::string& word : words) require(word.find('\n') == npos && word.find('\0') == npos);
}

void as_terminal_output(std::string_view bytes) {
  OutputState whole;
  OutputState pieces;
  whole.feed(bytes);
  for (const char& byte : bytes) pieces.feed({&byte, 1});
  require(whole.is_at_rest() == pieces.is_at_rest() && whole.is_at_line_start() == pieces.is_at_line_start() &&
          whole.is_on_alternate_screen() == pieces.is_on_alternate_screen());
}

void as_system_files(std::string_view bytes) {
  const auto is_agents = [](std::string_view line) { return line.starts_with("agent:"); };
  for (const std::string& text : {passwd_with_agent(bytes), group_with_agent(bytes)}) {
    require(std::ranges::count_if(grammar::split(text, "\n"), is_agents) == 1);
  }
  const std::string hosts = loopback_hosts(bytes);
  require(loopback_hosts(hosts) == hosts);
  require(ssh_config_through("/postern", bytes).find("/postern") != npos);
  find_bubblewrap_version(bytes);
}

void as_file_answers(const std::vector<std::string>& texts) try {
  const RemoteFiles files([&](std::string_view /*question*/, const std::string& /*path*/) { return texts; });
  for (const policy::FolderEntry& entry : files.entries("/").value_or(std::vector<policy::FolderEntry>())) {
    require(!entry.name.empty() && entry.name != ".." && entry.name.find('/') == npos);
  }
  files.link_target("/a");
} catch (const std::runtime_error& refusal) {
  require(*refusal.what() != '\0');
}

// Each text is one of a repository's files.
void as_repository(const std::vector<std::string>& texts) {
  FakeMachine machine({"/g/HEAD", "/g/objects/", "/g/refs/", "/w/loop -> loop", "/w/link -> ../g"});
  auto text = texts.begin();
  for (const char* file : {"/g/config", "/w/.git", "/g/included", "/g/commondir", "/g/worktrees/w/gitdir"}) {
    if (text != texts.end()) machine.write(file, *text++);
  }
  for (const auto& [path, stand_in] : find_git_controls(machine, "/w", "/h", {"/w/.git", "/g/HEAD"}).paths) {
    require(path.starts_with('/') && path.find('\0') == npos);
  }
  outer_git_folder(machine, "/w");
}

}  // namespace

void try_input(std::string_view input) {
  as_script(input);
  as_terminal_output(input);
  as_system_files(input);
  const std::vector<std::string_view> parts = grammar::split_at_each(input, '\f');
  const std::vector<std::string> texts(parts.begin(), parts.end());
  as_file_answers(texts);
  as_repository(texts);
  const auto note = gateway::git_note(texts, "/w", [](const std::string& folder) { return folder + "/config"; });
  require(!note || note->find('\x1b') == npos);
}
