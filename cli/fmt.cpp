#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <memory>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "cli/colour.h"
#include "cli/commands.h"
#include "cli/json_output.h"
#include "gateway/os/replace_file.h"
#include "grammar/text/text.h"
#include "policy/format/format.h"
#include "policy/load/settings_files.h"
#include "policy/load/standalone.h"

namespace postern::cli {
namespace {

namespace fs = std::filesystem;
using grammar::BadValue;
using grammar::printable;

struct Options {
  bool check = false;
  bool json = false;
  std::vector<std::string> paths;
};

std::vector<fs::path> files_named_by(const std::vector<std::string>& paths) {
  if (paths.empty()) throw BadValue("name the files or folders to format", "for example: postern fmt .postern");
  std::vector<fs::path> files;
  for (const std::string& path : paths) {
    if (std::error_code error; path == "-" || !fs::is_directory(path, error)) {
      files.emplace_back(path);
      continue;
    }
    const std::size_t before = files.size();
    for (const fs::path& found : policy::find_policies(path)) {
      const fs::path file = fs::is_directory(found) ? (found / "policy.gate").lexically_normal() : found;
      if (fs::exists(fs::symlink_status(file))) files.push_back(file);
    }
    if (files.size() == before) fmt::print(stderr, "{} holds no .gate file\n", printable(path));
  }
  return files;
}

std::string read_standard_input() {
  std::string bytes(policy::max_policy_bytes + 1, '\0');
  bytes.resize(std::fread(bytes.data(), 1, bytes.size(), stdin));
  if (std::ferror(stdin) != 0) throw BadValue("cannot read the standard input");
  return bytes;
}

void check_size(const std::string& text, std::string_view what) {
  if (text.size() <= policy::max_policy_bytes) return;
  throw BadValue(fmt::format("{} over the limit of {} MiB", what, policy::max_policy_bytes >> 20));
}

void rewrite(const fs::path& path, const std::string& text) {
  if (::access(path.c_str(), W_OK) != 0) throw BadValue("this file is read-only, and was left as it is");
  gateway::replace_file(fs::canonical(path), text);
  if (fs::absolute(path).lexically_normal().parent_path().filename() == ".postern") {
    fmt::print(stderr, "{} has changed, so run `postern trust` again\n", printable(path.string()));
  }
}

// Returns the first line that is out of shape, or 0.
std::size_t format_file(const fs::path& path, const Options& options, grammar::Diagnostics& diagnostics) {
  const bool is_piped = path == "-";
  const std::string bytes =
      is_piped ? read_standard_input() : policy::read_regular_file(path, policy::max_policy_bytes).bytes;
  check_size(bytes, "this file is");
  const auto source = std::make_shared<const grammar::Source>(path.string(), bytes);
  const auto text = policy::is_settings_file(path) ? policy::format_settings(source, diagnostics)
                                                   : policy::format_policy(source, diagnostics);
  if (!text) return 0;
  check_size(*text, "the formatted file would be");
  if (is_piped && !options.check) print_exactly(*text);
  if (*text == bytes) return 0;
  if (!is_piped && !options.check) rewrite(path, *text);
  return 1 + std::count(bytes.begin(), std::ranges::mismatch(bytes, *text).in1, '\n');
}

void print_change(const fs::path& path, std::size_t line, const Options& options) {
  if (options.check) {
    fmt::print("{}:{}: not formatted; run `postern fmt`\n", printable(path.string()), line);
  } else if (path != "-") {
    fmt::print("formatted {}\n", printable(path.string()));
  }
}

int format(const Options& options) {
  if (!options.check && std::ranges::count(options.paths, "-") > 0 && (options.json || options.paths.size() > 1)) {
    throw BadValue("`-` prints the policy itself, so it goes with no other path and without --json");
  }
  int status = exit_status::fine;
  nlohmann::json files = nlohmann::json::array();
  for (const fs::path& path : files_named_by(options.paths)) {
    grammar::Diagnostics diagnostics;
    std::size_t line = 0;
    try {
      line = format_file(path, options, diagnostics);
    } catch (const std::runtime_error& error) {
      diagnostics.error(grammar::whole_file(path.string()), error.what());
    }
    print_diagnostics(render(diagnostics));
    if (diagnostics.has_errors()) status = exit_status::bad_input;
    if (line > 0 && options.check) status = std::max(status, exit_status::findings);
    if (line > 0 && !options.json) print_change(path, line, options);
    files.push_back({{"file", path.string()}, {"changed", line > 0}, {"error", diagnostics.has_errors()}});
  }
  if (options.json) print_json({{"files", std::move(files)}});
  return status;
}

}  // namespace

void add_fmt(Command& postern) {
  const auto options = std::make_shared<Options>();
  postern.subcommand("fmt", "Lay policy files out in the one style")
      .flag("--check", options->check, "Change nothing, and list the files that are not formatted")
      .flag("--json", options->json, "Print JSON")
      .words("PATH...", options->paths, [](const std::string& /*first*/) { return false; })
      .footer(R"(Only white space changes. A folder stands for the .gate files below it. A settings .json
file is indented only if you name it. `-` formats the standard input.

Exit status: 0 fine, 1 --check found a file that is not formatted, 2 a file does not parse.

Examples:
  postern fmt .postern
  postern fmt --check policies/ .claude/settings.json)")
      .runs([options] { return format(*options); });
}

}  // namespace postern::cli
