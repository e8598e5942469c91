#include <fcntl.h>

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <stdexcept>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/json_output.h"
#include "cli/policy_flags.h"
#include "grammar/text/text.h"
#include "policy/load/files.h"
#include "policy/load/layer_folder.h"
#include "policy/starter/starter.h"
#include "sandbox/os/fd.h"
#include "sandbox/os/io.h"

namespace postern::cli {
namespace {

namespace fs = std::filesystem;
namespace starter = policy::starter;

struct Options {
  std::optional<std::string> workspace;
  bool json = false;
};

std::string content_if_readable(const fs::path& path) {
  constexpr std::size_t limit = 1 << 20;
  try {
    std::string bytes = policy::read_regular_file(path, limit).bytes;
    if (bytes.size() <= limit) return bytes;
    fmt::print(stderr, "{} is over 1 MiB, and was not searched for registries\n", grammar::printable(path.string()));
    return {};
  } catch (const grammar::BadValue&) {
    return {};
  }
}

// Trust is for the whole folder, and a stranger may have written what lies there.
void require_no_policy(const fs::path& folder) {
  grammar::Diagnostics none;
  const std::vector<fs::path> files = look_in_layer_folder(folder, policy::DropIns::ignored, none).files;
  if (files.empty()) return;
  throw grammar::BadValue(fmt::format("{} is already there, and was left as it is", files.front().string()),
                          "read what is in that folder, then run `postern trust`");
}

void write_starter(const fs::path& path, std::string_view text) {
  if (fs::is_socket(fs::symlink_status(path.parent_path()))) {
    throw grammar::BadValue(fmt::format("{} is a placeholder, which keeps a running command from writing a policy",
                                        path.parent_path().string()),
                            "wait until the runs in this folder have ended; if none is left, remove it");
  }
  fs::create_directories(path.parent_path());
  const std::string failure = "cannot write " + path.string();
  const sandbox::Fd file(sandbox::checked(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666), failure));
  if (!sandbox::write_all(file.get(), text)) throw std::system_error(errno, std::generic_category(), failure);
}

nlohmann::json as_json(const std::vector<starter::Suggestion>& suggestions) {
  nlohmann::json list = nlohmann::json::array();
  for (const auto& [tool, source, rule, in_force, remark] : suggestions) {
    list.push_back({{"tool", tool},
                    {"source", source},
                    {"rule", optional_text(rule)},
                    {"in_force", in_force},
                    {"remark", optional_text(remark)}});
  }
  return list;
}

void print_text(const fs::path& path, const std::vector<starter::Suggestion>& suggestions) {
  fmt::print("Wrote and trusted {}\n", grammar::printable(path.string()));
  for (const auto& [tool, source, rule, in_force, remark] : suggestions) {
    fmt::print("  {}, from {}: {}\n", tool, source, in_force ? rule : "nothing is allowed");
    if (!remark.empty()) fmt::print("    {}\n", remark);
  }
  fmt::print("Add the hosts that you need, run `postern trust`, then `postern run -- bash`.\n");
}

int init(const Options& options) {
  const policy::Places places = policy::find_places(options.workspace.value_or("."), {});
  const fs::path path = places.project_folder() / "policy.gate";
  const starter::Starter first =
      make_starter(starter::survey({places.roots, sandbox::own_variable, content_if_readable}));
  require_no_policy(places.project_folder());
  load_policy(places, Warnings::hidden);  // An error in another layer would keep the new file from being trusted.
  write_starter(path, first.text);
  report(policy::trust_project(places));
  if (options.json) {
    print_json({{"file", path.string()}, {"found", as_json(first.suggestions)}});
  } else {
    print_text(path, first.suggestions);
  }
  return exit_status::fine;
}

}  // namespace

void add_init(Command& postern) {
  const auto options = std::make_shared<Options>();
  postern.subcommand("init", "Write a first policy for this project, in .postern/policy.gate")
      .option("--workspace", "DIR", options->workspace, "The project's folder (default: this one)")
      .flag("--json", options->json, "Print JSON")
      .footer(R"(It allows downloads from the package registries that this machine and project are
configured to use, and fetches from the git remotes. It copies no password or token.

Example:
  postern init)")
      .runs([options] { return init(*options); });
}

}  // namespace postern::cli
