#include <memory>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "cli/backend_flags.h"
#include "cli/commands.h"
#include "cli/json_output.h"
#include "cli/policy_flags.h"
#include "gateway/gate/enforcement.h"
#include "gateway/shell_tool/agent_note.h"
#include "grammar/text/text.h"
#include "policy/ir/canonical.h"

namespace postern::cli {
namespace {

using gateway::Enforcement;
using gateway::Wall;
using grammar::printable;
using nlohmann::json;

struct Options {
  PolicyFlags policy;
  BackendFlags backend{gateway::Local::offered};
  bool json = false;
  bool for_agent = false;
};

std::string_view name_of(policy::ProjectTrust trust) {
  switch (trust) {
    case policy::ProjectTrust::no_project: return "none";
    case policy::ProjectTrust::trusted: return "trusted";
    case policy::ProjectTrust::untrusted: return "untrusted";
    case policy::ProjectTrust::lapsed: break;
  }
  return "changed";
}

std::string place(const policy::Origin& origin) { return fmt::format("{}:{}", printable(origin.file), origin.line); }

std::string in_words(const Enforcement& enforcement) {
  if (enforcement.state == Enforcement::State::missing) return "stops `postern run`: " + enforcement.remark;
  if (enforcement.by == "text") return "text checks " + enforcement.remark;
  if (enforcement.by == "advisory") return "advisory, " + enforcement.remark;
  const std::string start = enforcement.state == Enforcement::State::enforced ? "enforced by the " + enforcement.by
                                                                              : "not enforced by `postern run`";
  return enforcement.remark.empty() ? start : start + ", " + enforcement.remark;
}

void print_rule(const policy::Rule& rule, const policy::Policy& policy, Wall wall) {
  fmt::print("  {}\n", printable(rule.origin.text));
  if (!rule.reason.empty()) fmt::print("      because: {}\n", printable(rule.reason));
  fmt::print("      {}, {} layer{}; {}\n", place(rule.origin), name_of(rule.layer),
             rule.tighten_only ? " (tighten-only)" : "", in_words(enforcement_of(rule, policy, wall)));
  for (const policy::Exception& exception : rule.exceptions) {
    if (!exception.waiver) continue;
    fmt::print("      {}: {}\n", place(exception.waiver->origin), printable(exception.waiver->origin.text));
  }
}

void print_settings(const policy::Policy& policy, Wall wall) {
  fmt::print("\nSettings\n");
  for (const policy::SettingInfo& info : policy::setting_table()) {
    const auto& origin = policy.settings().origin(info.setting);
    const Enforcement enforcement = enforcement_of(info.setting, policy, wall);
    const std::string value = setting_text(info.setting, policy.settings().value(info.setting));
    fmt::print("  {:<32}  {}{}\n", fmt::format("{} = {}", info.name, value), origin ? place(*origin) : "default",
               enforcement.state == Enforcement::State::missing ? "; " + in_words(enforcement) : "");
  }
}

void print_text(const policy::Places& places, const policy::Loaded& loaded, const gateway::BackendChoice& backend) {
  const policy::Policy& policy = *loaded.policy;
  const Wall wall = backend.wall();
  fmt::print("Policy     {}\nWorkspace  {}\n", canonical_form(policy).digest, printable(places.roots.workspace));
  fmt::print("Backend    {}\n", backend.name);
  for (const auto& file : loaded.files) fmt::print("File       {}\n", printable(file.string()));
  if (loaded.files.empty()) fmt::print("File       none; `postern init` writes one\n");
  if (loaded.project != policy::ProjectTrust::no_project) fmt::print("Project    {}\n", name_of(loaded.project));

  fmt::print("\nRules\n");
  for (const policy::Rule& rule : policy.rules()) print_rule(rule, policy, wall);
  if (!policy.credentials().empty()) fmt::print("\nCredentials\n");
  for (const policy::Credential& credential : policy.credentials()) {
    fmt::print("  {}\n      {}; {}\n", printable(credential.origin.text), place(credential.origin),
               in_words(Enforcement{.by = "proxy"}));
  }
  if (!policy.approvers().empty()) fmt::print("\nApprovers\n");
  for (const policy::Approver& approver : policy.approvers()) {
    fmt::print("  {} = {}\n      {}\n", approver.name, approver.key, place(approver.origin));
  }
  print_settings(policy, wall);
}

json with_enforcement(json entry, const Enforcement& enforcement) {
  entry["enforced_by"] = enforcement.by;
  entry["remark"] = optional_text(enforcement.remark);
  return entry;
}

json rule_entry(const policy::Rule& rule, const policy::Policy& policy, Wall wall) {
  json entry = with_enforcement(rule_json(rule), enforcement_of(rule, policy, wall));
  entry["verdict"] = name_of(rule.verdict);
  entry["action"] = name_of(rule.kind);
  entry["layer"] = name_of(rule.layer);
  entry["tighten_only"] = rule.tighten_only;
  entry["waivers"] = json::array();
  for (const policy::Exception& exception : rule.exceptions) {
    if (exception.waiver) entry["waivers"].push_back(origin_json(exception.waiver->origin));
  }
  return entry;
}

json as_json(const policy::Places& places, const policy::Loaded& loaded, const gateway::BackendChoice& backend) {
  const policy::Policy& policy = *loaded.policy;
  const Wall wall = backend.wall();
  json result{{"policy", canonical_form(policy).digest},
              {"workspace", places.roots.workspace},
              {"backend", backend.name},
              {"project", name_of(loaded.project)}};
  for (const char* list : {"files", "rules", "credentials", "approvers"}) result[list] = json::array();
  for (const auto& file : loaded.files) result["files"].push_back(file.string());
  for (const policy::Rule& rule : policy.rules()) result["rules"].push_back(rule_entry(rule, policy, wall));
  for (const policy::Credential& credential : policy.credentials()) {
    result["credentials"].push_back(with_enforcement(origin_json(credential.origin), Enforcement{.by = "proxy"}));
    result["credentials"].back()["name"] = credential.name;
  }
  for (const policy::Approver& approver : policy.approvers()) {
    result["approvers"].push_back(origin_json(approver.origin));
    result["approvers"].back().update({{"name", approver.name}, {"key", approver.key}});
  }
  for (const policy::SettingInfo& info : policy::setting_table()) {
    json& entry = result["settings"][std::string(info.name)];
    if (const auto& origin = policy.settings().origin(info.setting)) entry = origin_json(*origin);
    entry["value"] = setting_text(info.setting, policy.settings().value(info.setting));
  }
  return result;
}

int show(const Options& options) {
  const policy::Places places = options.policy.places();
  const policy::Loaded loaded = load_policy(places);
  const gateway::BackendChoice backend = options.backend.choose(*loaded.policy);
  if (options.for_agent) {
    const std::string note = gateway::agent_note(*loaded.policy, places.roots, policy::now());
    options.json ? print_json({{"note", note}}) : fmt::print("{}", note);
  } else if (options.json) {
    print_json(as_json(places, loaded, backend));
  } else {
    print_text(places, loaded, backend);
  }
  return exit_status::fine;
}

}  // namespace

void add_show(Command& postern) {
  const auto options = std::make_shared<Options>();
  Command& command = postern.subcommand("show", "Print the policy in force here, and what enforces each rule");
  options->policy.add_to(command);
  options->backend.add_to(command);
  command.flag("--json", options->json, "Print JSON")
      .flag("--for-agent", options->for_agent, "Print a short note that tells a model what it may do")
      .footer("Example:\n  postern show --policy ci.gate")
      .runs([options] { return show(*options); });
}

}  // namespace postern::cli
