#include "sandbox/environment.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "grammar/text/text.h"
#include "policy/ir/glob.h"
#include "sandbox/confinement.h"

namespace postern::sandbox {
namespace {

// `LC_*` is spelled out, because people smuggle other values through ssh under that prefix.
constexpr auto always_passed = std::to_array<std::string_view>(
    {"PATH", "HOME",
     // The terminal.
     "TERM", "COLORTERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "TERMINFO", "TERMINFO_DIRS", "COLUMNS", "LINES",
     "NO_COLOR", "FORCE_COLOR", "CLICOLOR", "CLICOLOR_FORCE",
     // The locale.
     "LANG", "LANGUAGE", "TZ", "LC_ALL", "LC_ADDRESS", "LC_COLLATE", "LC_CTYPE", "LC_IDENTIFICATION", "LC_MEASUREMENT",
     "LC_MESSAGES", "LC_MONETARY", "LC_NAME", "LC_NUMERIC", "LC_PAPER", "LC_TELEPHONE", "LC_TIME"});

struct Cache {
  std::string_view variable;
  std::string_view usual_folder;  // In the home folder.
};

constexpr auto caches = std::to_array<Cache>({
    {"XDG_CACHE_HOME", ".cache"},
    {"PIP_CACHE_DIR", ".cache/pip"},
    {"UV_CACHE_DIR", ".cache/uv"},
    {"npm_config_cache", ".npm"},
    {"YARN_CACHE_FOLDER", ".cache/yarn"},
    {"GOCACHE", ".cache/go-build"},
    {"GOPATH", "go"},
    {"CCACHE_DIR", ".cache/ccache"},
});

bool is_among(const std::vector<std::string>& patterns, const std::string& name) {
  return std::ranges::any_of(patterns, [&](const std::string& each) { return policy::TextGlob(each).matches(name); });
}

bool passes_unnamed(const EnvironmentRules& rules, const std::string& name) {
  if (rules.guest) return name == "TERM" || name == "COLORTERM";
  return rules.inherit ? !name.starts_with("POSTERN_") : std::ranges::count(always_passed, name) > 0;
}

void place_caches(Variables& variables, const EnvironmentRules& rules) {
  for (const Cache& cache : caches) {
    const std::string usual = fmt::format("{}/{}", rules.home, cache.usual_folder);
    variables[std::string(cache.variable)] =
        rules.is_writable(usual) ? usual : fmt::format("/tmp/.postern/{}", cache.usual_folder);
  }
}

// Clients disagree on the case: curl reads only `http_proxy` for http URLs, and others only the capitals.
void point_at_gate(Variables& variables, const EnvironmentRules& rules) {
  const std::uint16_t port = rules.host_port.value_or(rules.guest_port.value_or(gate_port));
  const auto set_both = [&](const std::string& name, const std::string& value) {
    variables[name] = variables[grammar::upper_case(name)] = value;
  };
  // `all_proxy` is HTTP too: given a SOCKS address there, some Python clients fail for want of an extra package.
  for (const char* name : {"http_proxy", "https_proxy", "all_proxy"}) {
    set_both(name, fmt::format("http://127.0.0.1:{}", port));
  }
  set_both("no_proxy", rules.loopback_through_gate ? "" : "localhost,127.0.0.1,::1,0.0.0.0");
  variables["NODE_USE_ENV_PROXY"] = "1";
  // Java reads none of these. Of two options with one name, the later counts.
  std::string& java = variables["JAVA_TOOL_OPTIONS"];
  java += fmt::format(
      "{0}-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort={1} -Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort={1}",
      java.empty() ? "" : " ", port);
  java += rules.loopback_through_gate ? " -Dhttp.nonProxyHosts=" : " -Dhttp.nonProxyHosts=localhost|127.*|[::1]";
}

}  // namespace

Variables this_process_variables() {
  Variables variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (const std::size_t equals = text.find('='); equals != text.npos) {
      variables.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return variables;
}

std::vector<std::string> command_environment(const Variables& host, const EnvironmentRules& rules) {
  Variables variables = rules.guest.value_or(Variables());
  if (!rules.host_port && !rules.guest) place_caches(variables, rules);
  for (const auto& [name, value] : host) {
    if (is_among(rules.withheld, name)) continue;
    if (is_among(rules.passed, name)) {
      variables[name] = value;
    } else if (passes_unnamed(rules, name)) {
      variables.emplace(name, value);
    }
  }
  // The host's values for these would name things that are not inside.
  point_at_gate(variables, rules);
  if (!rules.host_port) variables["TMPDIR"] = "/tmp";
  variables["PWD"] = rules.directory;
  for (const auto& [name, value] : rules.given) variables[name] = value;

  std::vector<std::string> environment;
  environment.reserve(variables.size());
  for (const auto& [name, value] : variables) environment.push_back(fmt::format("{}={}", name, value));
  return environment;
}

}  // namespace postern::sandbox
