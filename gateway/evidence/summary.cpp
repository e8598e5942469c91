#include "gateway/evidence/summary.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "gateway/evidence/lenient.h"
#include "grammar/text/text.h"

namespace postern::gateway {
namespace {

using Json = nlohmann::json;
using lenient::member;
using lenient::text_of;

// Long enough for most commands. --json has the rest.
std::string shortened(std::string_view text) { return grammar::shortened(text, 200); }

std::string words_of(const Json& words) {
  std::string line;
  for (const Json& item : words) {
    const std::string word = text_of(item);
    const bool is_plain = !word.empty() && word.find_first_of(" \t\n'") == std::string::npos;
    line += (line.empty() ? "" : " ") + (is_plain ? word : "'" + word + "'");
  }
  return shortened(line);
}

std::string action_of(const Json& action) {
  const std::string kind = text_of(action, "kind");
  const std::string port = text_of(action, "port");
  if (kind == "connect") return fmt::format("connect {}:{}", text_of(action, "host"), port);
  if (kind == "exec") return "exec " + words_of(member(action, "words"));
  if (kind == "tool") return "tool " + shortened(text_of(action, "name"));
  if (!action.contains("method")) return kind + " " + words_of(member(action, "paths"));

  const std::string scheme = text_of(action, "scheme");
  const std::string url =
      fmt::format("{}://{}{}{}", scheme, text_of(action, "host"),
                  port == (scheme == "https" ? "443" : "80") ? "" : ":" + port, shortened(text_of(action, "path")));
  if (kind == "push") return fmt::format("push {} {}", url, shortened(text_of(action, "ref")));
  return fmt::format("{} {}", shortened(text_of(action, "method")), url);
}

std::string cause_of(const Json& decision) {
  const Json& rules = member(decision, "rules");
  std::string basis = text_of(decision, "basis");
  if (!rules.is_array() || rules.empty() || basis == "auto_allowed" || basis == "unsandboxed") return basis;
  const std::string name = text_of(rules.front(), "name");
  return fmt::format("{}{}:{}", name.empty() ? "" : name + ", ", text_of(rules.front(), "file"),
                     text_of(rules.front(), "line"));
}

// As in "claude Bash: cat .env  [read /work/.env; policy.gate:3]".
std::string hook_call_of(const Json& decision) {
  const Json& hook = member(decision, "hook");
  const Json& action = member(decision, "action");
  std::string texts;
  for (const Json& deed : member(hook, "deeds")) {
    texts += texts.empty() ? ": " : ", ";
    texts += (text_of(deed, "kind") == "variable" ? "with $" : "") + text_of(deed, "text");
  }

  const std::string verdict = text_of(decision, "verdict");
  std::string why = cause_of(decision);
  if (hook.contains("problem")) {
    why = "not judged: " + shortened(text_of(hook, "problem"));
  } else if (hook.contains("doubt")) {
    why = "unsure: " + shortened(text_of(hook, "doubt"));
  } else if (verdict != "allow" && text_of(action, "kind") != "tool") {
    why = action_of(action) + "; " + why;
  }
  if (const std::string placement = text_of(hook, "placement"); !placement.empty() && placement != "sandbox") {
    why += placement == "text_only" ? "; text checks only" : "; outside the sandbox: " + shortened(placement);
  }
  if (text_of(hook, "answer") != verdict) why += "; refused, since nobody could be asked";
  return fmt::format("{} {}{}  [{}]", shortened(text_of(hook, "agent")), shortened(text_of(hook, "tool")),
                     shortened(texts), why);
}

std::string outcome_of(const Json& outcome) {
  std::string text = fmt::format("of {}: ", text_of(outcome, "decision"));
  if (outcome.contains("same_as")) return text + "as that of " + text_of(outcome, "same_as");
  if (outcome.contains("error")) text += shortened(text_of(outcome, "error")) + "; ";
  if (outcome.contains("status")) text += fmt::format("status {}, ", text_of(outcome, "status"));
  return text +
         fmt::format("{} bytes sent, {} received", text_of(outcome, "bytes_sent"), text_of(outcome, "bytes_received"));
}

std::string start_of(const Json& start) {
  const Json& user = member(start, "user");
  const std::string name = text_of(user, "name");
  const std::string person =
      start.contains("hub") ? ", started by " + shortened(text_of(member(start, "requester"), "name")) : "";
  return fmt::format("{}  [agent {}, user {}{}]", words_of(member(start, "command")),
                     shortened(text_of(start, "agent")), name.empty() ? text_of(user, "uid") : name, person);
}

std::string end_of(const Json& end) {
  if (end.contains("found_dead")) return "found dead by run " + text_of(end, "found_by");
  const std::string lost = text_of(end, "lost_records");
  const std::string incidents =
      end.contains("incidents") ? "; file incidents: " + std::to_string(end["incidents"].size()) : "";
  return "exit status " + text_of(end, "exit_status") + (lost.empty() ? "" : "; records lost: " + lost) + incidents;
}

std::string approval_of(const Json& approval) {
  std::string text =
      fmt::format("of {}: {} {}", text_of(approval, "decision"), text_of(approval, "id"), text_of(approval, "event"));
  if (approval.contains("approver")) {
    text += fmt::format(" by {}{}", text_of(approval, "approver"), approval.contains("signature") ? ", signed" : "");
  } else if (const Json& user = member(approval, "user"); user.is_object()) {
    text += " by " + text_of(user, member(user, "name").is_null() ? "uid" : "name");
  }
  if (approval.contains("covers")) text += " by " + words_of(member(approval, "covers"));
  const std::string why = text_of(approval, "reason") + text_of(approval, "cause");
  return why.empty() ? text : fmt::format("{}  [{}]", text, shortened(why));
}

std::string credentials_of(const Json& record) {
  std::string text;
  for (const Json& use : member(record, "credentials")) {
    const std::string kind = text_of(use, "use");
    const std::string name = shortened(text_of(use, "name"));
    if (kind == "swap") {
      text += fmt::format("  [with {}]", name);
    } else if (kind == "no_tls") {
      text += fmt::format("  [placeholder of {} without TLS]", name);
    } else {
      text +=
          fmt::format("  [placeholder of {} {}]", name, kind == "other_host" ? "for another host" : "in another field");
    }
  }
  return text;
}

std::string detail_of(const Json& record, std::string_view type) {
  if (type == "decision" && record.contains("hook")) return hook_call_of(record);
  if (type == "decision") return fmt::format("{}  [{}]", action_of(member(record, "action")), cause_of(record));
  if (type == "approval") return approval_of(record);
  if (type == "outcome") return outcome_of(record);
  if (type == "start") return start_of(record);
  if (type == "end") return end_of(record);
  if (type == "archive") {
    return fmt::format("the records before {} to {}", text_of(record, "end"), text_of(record, "folder"));
  }
  if (type == "key") return "changed to " + shortened(text_of(record, "to"));
  if (type == "restart") return shortened(text_of(record, "cause"));
  return record.is_object() ? "" : "not a record; see `postern audit verify`";
}

}  // namespace

RecordSummary summarise(std::string_view record) {
  return summarise_parsed(Json::parse(record, nullptr, /*allow_exceptions=*/false));
}

std::string summarise_action(const Json& action) { return grammar::printable(action_of(action)); }

RecordSummary summarise_parsed(const Json& json) {
  const std::string type = text_of(json, "type");
  return {.seq = grammar::printable(text_of(json, "seq")),
          .time = grammar::printable(text_of(json, "time")),
          .run = grammar::printable(text_of(json, "run")),
          .event = grammar::printable(type == "decision" ? text_of(json, "verdict") : type),
          .detail = grammar::printable(detail_of(json, type) + credentials_of(json))};
}

}  // namespace postern::gateway
