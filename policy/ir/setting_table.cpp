#include <algorithm>

#include <fmt/core.h>

#include "grammar/text/diagnostic.h"
#include "policy/compile/patterns.h"
#include "policy/ir/setting.h"
#include "policy/net/added_ca.h"
#include "policy/net/proxy_url.h"
#include "policy/net/url.h"

namespace postern::policy {
namespace {

using grammar::BadValue;

void check_variable_pattern(std::string_view pattern) {
  std::string name(pattern);
  std::ranges::replace(name, '*', '_');
  check_variable_name(name);
}

void check_added_ca(std::string_view text) { AddedCa::parse(text); }

void check_proxy_url(std::string_view text) { ProxyUrl::parse(text); }

void check_host_pattern(std::string_view text) { parse_host_pattern(text); }

void check_witness_url(std::string_view text) {
  if (Url::parse(text).query) throw BadValue("a witness's URL has no `?`");
}

void check_absolute_path(std::string_view path) {
  if (!path.starts_with('/')) throw BadValue(fmt::format("`{}` is not an absolute path", path));
}

void check_path(std::string_view path) {
  if (!path.starts_with("~/")) check_absolute_path(path);
}

void check_notify_target(std::string_view target) {
  if (target.starts_with('/')) return;
  if (target.find("://") == std::string_view::npos) {
    throw BadValue(fmt::format("`{}` is neither a URL nor a command that starts with an absolute path", target));
  }
  Url::parse(target);
}

}  // namespace

std::span<const SettingInfo> setting_table() {
  using enum SettingType;
  static const std::vector<std::string_view> verdicts{"allow", "ask", "deny"};
  static const std::vector<std::string_view> on_is_tighter{"false", "true"};
  static const std::vector<std::string_view> off_is_tighter{"true", "false"};
  // clang-format off
  static const std::vector<SettingInfo> table{
      {Setting::default_network, "default.network", choice, verdicts, {"deny"},
       "The verdict on a connection or request that no rule matches"},
      {Setting::default_exec, "default.exec", choice, verdicts, {"allow"},
       "The verdict on a program that no rule matches"},
      {Setting::unsure, "unsure", choice, verdicts, {"ask"},
       "The least verdict on shell text whose effect depends on a value known only at run time"},
      {Setting::hold, "hold", duration, {}, {"60s"},
       "How long an action waits for an approval"},
      {Setting::approval_expiry, "approval.expiry", duration, {}, {"15m"},
       "How long an approval can be used"},
      {Setting::approval_four_eyes, "approval.four_eyes", choice, on_is_tighter, {"true"},
       "On a gate of a hub, keep whoever started a run from approving its requests", nullptr, Layer::hub},
      {Setting::unattended, "unattended", choice, on_is_tighter, {"false"},
       "Refuse every ask at once"},
      {Setting::notify, "notify", text, {}, {""},
       "The webhook or the command that is told of each request for approval", check_notify_target, Layer::user},
      {Setting::inspect, "inspect", choice, {"auto", "all"}, {"auto"},
       "Which connections are read, and not just relayed"},
      {Setting::inspect_limit, "inspect.limit", size, {}, {"8MiB"},
       "The largest request body that is read for conditions; a larger one stands for every value"},
      {Setting::sealed, "sealed", withheld, {"allow", "private", "waive", "credential", "approver", "set"}, {"false"},
       "What lower layers may not use to loosen the policy"},
      {Setting::evidence_witness, "evidence.witness", refusals, {}, {},
       "The URLs of the witnesses that cosign the log's checkpoints", check_witness_url, Layer::user},
      {Setting::env_pass, "env.pass", grants, {}, {},
       "The environment variables that are passed to the command", check_variable_pattern},
      {Setting::env_inherit, "env.inherit", choice, off_is_tighter, {"false"},
       "Pass the whole environment to the command"},
      {Setting::env_deny, "env.deny", refusals, {}, {},
       "The environment variables that are never passed to the command", check_variable_pattern},
      {Setting::network_private, "network.private", choice, off_is_tighter, {"false"},
       "Let every allowed name resolve to a private address, though not to a loopback one"},
      {Setting::network_ca, "network.ca", grants, {}, {},
       "More certificate authorities for inspected upstreams, each as HOST=FILE", check_added_ca},
      {Setting::network_timeout, "network.timeout", duration, {}, {"15m"},
       "How long a request may go on with no byte in either direction"},
      {Setting::network_upstream, "network.upstream", text, {}, {""},
       "The proxy that the gate's own connections go through", check_proxy_url},
      {Setting::network_socks_upstream, "network.socks_upstream", text, {}, {""},
       "The same, for what a command sends to the gate by SOCKS", check_proxy_url},
      {Setting::network_no_proxy, "network.no_proxy", grants, {}, {},
       "The hosts that the gate reaches without the upstream proxy", check_host_pattern},
      {Setting::network_capture, "network.capture", choice, off_is_tighter, {"false"},
       "Bring the connections of programs that ignore the proxy variables to the gate"},
      {Setting::backend, "backend", choice, {"sandbox", "container", "microvm"}, {"sandbox"},
       "The wall that `run` and `mcp` put around a command"},
      {Setting::sandbox_enabled, "sandbox.enabled", choice, on_is_tighter, {"true"},
       "Whether `run -c` confines its text"},
      {Setting::sandbox_required, "sandbox.required", choice, on_is_tighter, {"true"},
       "Run nothing where no sandbox can start", nullptr, Layer::user},
      {Setting::sandbox_files, "sandbox.files", choice, on_is_tighter, {"true"},
       "Whether the sandbox enforces the file rules", nullptr, Layer::user},
      {Setting::sandbox_weaker_nesting, "sandbox.weaker_nesting", choice, off_is_tighter, {"false"},
       "Show the command the host's /proc, as some containers require"},
      {Setting::sandbox_user_namespaces, "sandbox.user_namespaces", choice, off_is_tighter, {"false"},
       "Let the command make user namespaces", nullptr, Layer::user},
      {Setting::sandbox_host_sockets, "sandbox.host_sockets", choice, off_is_tighter, {"false"},
       "Let the command reach all of the host's Unix sockets"},
      {Setting::sandbox_socket_paths, "sandbox.socket_paths", grants, {}, {},
       "The host's Unix sockets that the command may reach", check_path},
      {Setting::sandbox_local_binding, "sandbox.local_binding", choice, off_is_tighter, {"true"},
       "Let the command listen on the sandbox's own loopback"},
      {Setting::sandbox_bwrap, "sandbox.bwrap", text, {}, {""},
       "The bubblewrap program, in place of the one on PATH", check_absolute_path, Layer::managed},
      {Setting::shell_auto_allow, "shell.auto_allow", choice, off_is_tighter, {"true"},
       "Whether `run -c` runs confined text that no `allow exec` covers, and does not ask"},
      {Setting::shell_unsandboxed, "shell.unsandboxed", choice, off_is_tighter, {"true"},
       "Whether `run -c --unsandboxed` can be asked for"},
      {Setting::shell_excluded, "shell.excluded", grants, {}, {},
       "The commands, as `like` patterns, that `run -c` runs outside the sandbox"},
  };
  // clang-format on
  return table;
}

void check_variable_name(std::string_view name) {
  const auto is_letter = [](char c) { return (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z') || c == '_'; };
  if (name.empty() || !is_letter(name.front()) ||
      !std::ranges::all_of(name, [&](char c) { return is_letter(c) || (c >= '0' && c <= '9'); })) {
    throw BadValue(fmt::format("`{}` is not the name of an environment variable", name));
  }
}

}  // namespace postern::policy
