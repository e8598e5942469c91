#include <unistd.h>

#include <algorithm>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "cli/approvals.h"
#include "cli/commands.h"
#include "cli/json_output.h"
#include "gateway/approvals/signing/signer.h"
#include "gateway/gate/gate.h"
#include "grammar/text/diagnostic.h"
#include "grammar/text/text.h"
#include "sandbox/os/user.h"

namespace postern::cli {
namespace {

using gateway::ControlCall;

struct AnswerFlags {
  ApproverFlags approver;
  std::string id;
  std::optional<std::string> reason;
};

// One for each key that this person might sign with.
std::vector<gateway::Person> find_person(const gateway::RequestView& view, const std::string& name) {
  for (const gateway::Need& need : view.needs) {
    const auto found = std::ranges::find(need.people, name, &gateway::Person::name);
    if (found != need.people.end() && !gateway::is_hub_identity(found->key)) return {*found};
  }
  std::vector<gateway::Person> keys = view.ssh_keys;
  std::erase_if(keys, [&](const gateway::Person& person) { return person.name != name; });
  return keys;
}

std::string what_follows(const gateway::ControlReply& reply) {
  const gateway::RequestView& view = reply.requests.front();
  if (!view.is_approved) return "It still waits, for " + describe_needs(view);
  return reply.goes_on ? "It goes on, unless the policy now refuses it" : "It goes on when the agent tries again";
}

void add_answer(Command& command, bool approves) {
  const auto flags = std::make_shared<AnswerFlags>();
  command.operand("ID", flags->id, "The request's id from `postern pending`, or the start of it")
      .option("--reason", "TEXT", flags->reason, approves ? "For the log" : "For the agent and the log");
  flags->approver.add_to(command);
  command.runs([flags, approves] {
    flags->approver.answer(flags->approver.inbox().find(flags->id), approves, flags->reason.value_or(""));
    return exit_status::fine;
  });
}

}  // namespace

void ApproverFlags::add_to(Command& command) {
  command.option("--user", "NAME", user_, "Look at this Linux user's runs, in place of your own")
      .option("--as", "NAME", name_, "The approver to sign as; by default, your Linux user name")
      .option("--key", "FILE", key_file_, "The SSH key to sign with; by default, the approver's in ~/.ssh or ssh-agent")
      .flag("--json", json_, "Print JSON");
}

gateway::Inbox ApproverFlags::inbox() const {
  return {user_, [](const std::string& problem) { gateway::say_on_stderr("warning: " + problem); }};
}

std::string ApproverFlags::sign(const gateway::Inbox::Entry& entry, bool approves) const {
  const gateway::RequestView& view = entry.view;
  const bool is_owners_denial = !approves && entry.run.owner == ::geteuid() && !name_ && !key_file_;
  if ((view.needs.empty() && !view.needs_hub_approver) || is_owners_denial) return {};
  const std::string text = text_to_sign(view, approves);
  if (key_file_ && !name_) return gateway::sign_with_file(*key_file_, text);
  const std::string name = name_.value_or(sandbox::user_label(::getuid()));
  const std::vector<gateway::Person> keys = find_person(view, name);
  if (keys.empty() && !view.link.empty()) {
    throw grammar::BadValue(
        fmt::format("this request needs {}, and the hub's rule set has no SSH key for {}", describe_needs(view), name),
        fmt::format("approve it at {}, or say who you are with `--as NAME`", view.link));
  }
  if (keys.empty()) {
    throw grammar::BadValue(
        fmt::format("{} is not an approver of this request, which needs {}", name, describe_needs(view)),
        "say who you are with `--as NAME`");
  }
  return gateway::sign_as_any(keys, key_file_, text);
}

void ApproverFlags::answer(const gateway::Inbox::Entry& entry, bool approves, const std::string& reason) const {
  if (reason.size() > gateway::max_reason_bytes) {
    throw grammar::BadValue(fmt::format("a reason may have {} bytes", gateway::max_reason_bytes));
  }
  const gateway::ControlReply reply =
      gateway::Inbox::answer(entry, {.verb = approves ? ControlCall::Verb::approve : ControlCall::Verb::deny,
                                     .reason = reason,
                                     .signature = sign(entry, approves)});
  const gateway::RequestView& view = reply.requests.front();
  if (json_) {
    const char* const state = view.is_approved ? "approved" : "waiting";
    return print_json({{"id", view.id}, {"state", approves ? state : "denied"}, {"approved_by", view.approved_by}});
  }
  const std::string subject = grammar::printable(fmt::format("{}: {}", entry.view.id, entry.view.action));
  if (!approves) return print_exactly(fmt::format("Denied {}\n", subject));
  print_exactly(fmt::format("{} {}\n{}.\n", view.is_approved ? "Approved" : "Signed", subject, what_follows(reply)));
}

void add_approve(Command& postern) {
  Command& command = postern.subcommand("approve", "Let a held request go on, once");
  add_answer(command.footer("Example:\n  postern approve 3f9a"), true);
}

void add_deny(Command& postern) {
  Command& command = postern.subcommand("deny", "Refuse a held request");
  add_answer(command.footer("Example:\n  postern deny 3f9a --reason 'Open a pull request instead'"), false);
}

}  // namespace postern::cli
