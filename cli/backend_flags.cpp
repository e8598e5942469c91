#include "cli/backend_flags.h"

#include <filesystem>
#include <string_view>

#include <fmt/core.h>

#include "grammar/text/diagnostic.h"
#include "grammar/text/text.h"

namespace postern::cli {
namespace {

using grammar::BadValue;

constexpr unsigned most_cpus = 255;
constexpr unsigned least_memory_mib = 16;
constexpr unsigned most_memory_mib = 1U << 20;

unsigned parse_number(std::string_view flag, const std::string& text, unsigned least, unsigned most) {
  const std::optional<std::uint64_t> number = grammar::whole_number(text);
  if (number && *number >= least && *number <= most) return static_cast<unsigned>(*number);
  throw BadValue(fmt::format("{} takes a whole number from {} to {}, not `{}`", flag, least, most, text));
}

sandbox::GuestUser parse_user(const std::string& word) {
  if (word == "agent") return sandbox::GuestUser::agent;
  if (word == "root") return sandbox::GuestUser::root;
  throw BadValue(fmt::format("--user cannot be `{}`", word), grammar::suggest(word, {"agent", "root"}));
}

std::string find_tools(const std::string& named) {
  std::error_code missing;
  const std::filesystem::path folder = std::filesystem::canonical(named, missing);
  if (missing || !std::filesystem::is_directory(folder) || folder == "/") {
    throw BadValue(fmt::format("--tools needs a folder of programs, and `{}` is not one", named));
  }
  return folder;
}

}  // namespace

void BackendFlags::add_to(Command& command) {
  const char* const local = local_ == gateway::Local::offered ? "; or local, for none" : "";
  command.option("--backend", "NAME", backend_, fmt::format("The wall: sandbox, container or microvm{}", local))
      .option("--image", "IMAGE", image_, "The image to make a container from")
      .option("--container", "NAME", container_, "Work in this running container; file rules are then text checks")
      .option("--user", "agent|root", user_, "The user in a container or microVM")
      .option("--cpus", "N", cpus_, "How many processors a container or microVM may use")
      .option("--memory", "MIB", memory_, "How much memory it may use")
      .option("--tools", "DIR", tools_, "A folder that it gets at /opt/tools, read-only and on PATH");
}

gateway::BackendChoice BackendFlags::choose(const policy::Policy& policy) const {
  sandbox::BackendOptions options{.image = image_, .container = container_};
  if (user_) options.user = parse_user(*user_);
  if (cpus_) options.cpus = parse_number("--cpus", *cpus_, 1, most_cpus);
  if (memory_) options.memory_mib = parse_number("--memory", *memory_, least_memory_mib, most_memory_mib);
  if (tools_) options.tools = find_tools(*tools_);
  return gateway::choose_backend(backend_, std::move(options), local_, policy);
}

}  // namespace postern::cli
