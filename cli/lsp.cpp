#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <memory>
#include <system_error>

#include "cli/commands.h"
#include "cli/json_output.h"
#include "cli/standalone_flags.h"
#include "gateway/gate/gaps.h"
#include "policy/editor/framing.h"
#include "policy/editor/server.h"

namespace postern::cli {
namespace {

namespace editor = policy::editor;

struct Options {
  StandaloneFlags layers;
  bool trusted = false;
  bool stdio = false;
};

bool input_waits() {
  pollfd input{STDIN_FILENO, POLLIN, 0};
  return ::poll(&input, 1, 0) > 0;
}

// Returns false at the end of the input.
bool read_more(editor::MessageReader& reader) {
  std::array<char, 65536> bytes{};
  const ssize_t count = TEMP_FAILURE_RETRY(::read(STDIN_FILENO, bytes.data(), bytes.size()));
  if (count < 0) throw std::system_error(errno, std::generic_category(), "cannot read the standard input");
  reader.feed({bytes.data(), static_cast<std::size_t>(count)});
  return count > 0;
}

void send(const std::vector<std::string>& messages) {
  for (const std::string& message : messages) print_exactly(editor::framed(message));
}

int serve(const Options& options) {
  const auto gaps = [](const policy::Policy& each) { return find_gaps(each, gateway::Wall::sandbox); };
  editor::Server server(options.layers.options(), {policy::now(), gaps, options.trusted});
  editor::MessageReader reader;
  while (!server.has_exited()) {
    if (const auto message = reader.next()) {
      send(server.receive(*message, policy::now()));
      continue;
    }
    if (!input_waits()) send(server.publish());
    if (read_more(reader)) continue;
    if (reader.is_inside_message()) throw grammar::BadValue("the input ended inside a message");
    break;
  }
  return server.was_shut_down() ? exit_status::fine : exit_status::findings;
}

}  // namespace

void add_lsp(Command& postern) {
  const auto options = std::make_shared<Options>();
  Command& command = postern.subcommand("lsp", "Serve an editor: diagnostics, completion, formatting and fixes");
  options->layers.add_to(command);
  command.flag("--trusted", options->trusted, "Take a policy in .postern/ as pinned by `postern trust`")
      .flag("--stdio", options->stdio, "Changes nothing; some editors add it")
      .footer(R"(An editor starts this for .gate and settings .json files. It speaks the Language Server
Protocol on the standard input and output, and writes no file.

Exit status: 0 after `shutdown`, 1 without it, 2 the input is not the protocol.

Example:
  postern lsp --layer managed=company)")
      .runs([options] { return serve(*options); });
}

}  // namespace postern::cli
