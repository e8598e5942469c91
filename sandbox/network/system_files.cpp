#include "sandbox/network/system_files.h"

#include <algorithm>
#include <cctype>
#include <cstring>
#include <filesystem>

#include <fmt/core.h>

#include "grammar/text/text.h"
#include "sandbox/mounts/host_files.h"

namespace postern::sandbox {
namespace {

std::string first_word(std::string_view line) {
  const std::vector<std::string_view> words = grammar::split(line, " \t\r=");
  return words.empty() ? "" : grammar::lower_case(words.front());
}

template <typename Test>
std::string lines_where(std::string_view text, Test keeps_word) {
  std::string kept;
  for (const std::string_view line : grammar::split(text, "\n")) {
    if (keeps_word(first_word(line))) kept.append(line).append("\n");
  }
  return kept;
}

// The path goes through ssh's `%` expansion and then a shell.
bool is_usable_inside(const std::string& program, const MountPlan& plan, const Fd& root) {
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || std::strchr("/._-+", c) != nullptr; };
  return program.starts_with('/') && std::ranges::all_of(program, is_plain) && !plan.is_private(program) &&
         plan.exposure_of(program) != Exposure::hidden && open_plainly(root, program);
}

}  // namespace

bool overlay(MountPlan& plan, const Fd& root, std::string_view name, const Rewrite& rewrite) {
  const std::optional<std::string> path = follow(HostSnapshot(), name).end;
  if (!path || plan.is_private(*path) || plan.exposure_of(*path) == Exposure::hidden) return false;
  const std::optional<std::string> text = read_small_file(open_plainly(root, *path, O_RDONLY | O_NONBLOCK));
  if (text) plan.overlays[*path] = rewrite(*text);
  return text.has_value();
}

// Inside, root's files belong to nobody, and ssh gives up if it has to include such a file.
std::string ssh_config_through(std::string_view program, std::string_view host_config) {
  return fmt::format("ProxyCommand {} tunnel '%h' %p\n", program) +
         lines_where(host_config, [](const std::string& word) { return word != "include"; });
}

std::string loopback_hosts(std::string_view hosts) {
  return lines_where(hosts, [](const std::string& word) { return word.starts_with("127.") || word == "::1"; });
}

OwnProgram place_own_program(const MountPlan& plan, const Fd& root) {
  std::error_code unknown;
  const std::string program = std::filesystem::read_symlink("/proc/self/exe", unknown);
  if (is_usable_inside(program, plan, root)) return {.path = program};
  return {std::string(spare_program_path), unknown ? Fd() : open_plainly(root, program)};
}

void add_network_files(MountPlan& plan, const Fd& root, bool captures, std::string_view program) {
  if (captures) {
    // Where the file is missing, or is a link into the host's /run, resolvers ask 127.0.0.1 anyway.
    overlay(plan, root, "/etc/resolv.conf", [](std::string_view /*host's*/) { return std::string(resolver_config); });
    overlay(plan, root, "/etc/hosts", loopback_hosts);
  }
  overlay(plan, root, "/etc/ssh/ssh_config",
          [&](std::string_view config) { return ssh_config_through(program, config); });
}

}  // namespace postern::sandbox
