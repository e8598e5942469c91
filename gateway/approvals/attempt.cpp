#include "gateway/approvals/attempt.h"

#include <algorithm>

#include "audit/tree/hash.h"
#include "policy/ir/setting.h"

namespace postern::gateway {
namespace {

// Each part goes in with its length, so that no two lists of parts give the same bytes.
class PartsDigest {
 public:
  void add(std::string_view part) { digest_.add(std::to_string(part.size()) + ":").add(part); }
  void add(const std::vector<std::string>& parts) {
    add(std::to_string(parts.size()));
    for (const std::string& part : parts) add(part);
  }
  std::string finish() { return digest_.finish().hex(); }

 private:
  audit::Sha256 digest_;
};

bool is_http_request(const Ruling& ruling) {
  const auto* network = std::get_if<policy::NetworkAction>(&ruling.action.subject);
  return network != nullptr && network->request;
}

}  // namespace

std::optional<std::vector<Ruling>> Attempt::judge_again(const Gate& gate, const Rulebook& rulebook) const {
  if (particulars.judge) return particulars.judge(rulebook);
  if (is_http_request(rulings.front()) && !std::ranges::includes(particulars.rulebook->fields(), rulebook.fields())) {
    return std::nullopt;
  }
  std::vector<Ruling> again;
  again.reserve(rulings.size());
  for (const Ruling& ruling : rulings) {
    again.push_back(gate.judge(rulebook, ruling.action));
    again.back().credentials = ruling.credentials;
  }
  return again;
}

Terms Attempt::demands(const Gate& gate, const Rulebook& rulebook,
                       const std::vector<std::string>& requester_names) const {
  Terms demanded;
  for (const auto& named : rulebook.policies()) {
    const std::vector<Ruling> alone = judge_again(gate, Rulebook(named)).value();
    for (const Ruling& ruling : alone) {
      if (ruling.decision.verdict == policy::Verdict::ask) demanded.add(*named->ir, ruling.decision, requester_names);
    }
    if (particulars.other_asks)
      demanded.add(*named->ir, {.rules = particulars.other_asks(*named->ir)}, requester_names);
  }
  return demanded;
}

std::string Attempt::content(std::string_view secret) const {
  PartsDigest digest;
  digest.add(secret);
  digest.add(particulars.identity);
  for (const Ruling& ruling : rulings) {
    digest.add(policy::describe(ruling.action));
    if (const auto* exec = std::get_if<policy::ExecAction>(&ruling.action.subject)) {
      digest.add(exec->words);
      digest.add(exec->paths);
    }
    // A header that may differ on a retry may not if a rule looks at it.
    for (const auto& [name, values] : ruling.action.fields.values) {
      if (!name.starts_with("header.") || std::ranges::count(ruling.decision.fields, name) == 0) continue;
      digest.add(name);
      digest.add(values);
    }
  }
  return digest.finish();
}

std::optional<Refusal> Attempt::obstacle() const {
  const std::string cause = refusal_of(rulings.front()).value().cause;
  const auto is_unattended = [](const auto& named) {
    return named->ir->settings().enabled(policy::Setting::unattended);
  };
  if (std::ranges::any_of(particulars.rulebook->policies(), is_unattended)) {
    return refusal(cause + "; the policy sets `unattended`, so nobody is asked",
                   "Ask a person to do this, or to change the policy.");
  }
  if (is_http_request(rulings.front()) && particulars.identity.empty()) {
    return refusal(cause + "; a request of this kind cannot wait for approval", "Ask a person to do this.");
  }
  if (!terms.needs.empty() && terms.requesters.empty()) {
    return refusal(cause + "; it needs approvers other than the requester, and this run has no requester",
                   "Start the run again with `--as NAME`.");
  }
  return std::nullopt;
}

Refusal Attempt::refusal(std::string cause, std::string next_step) const {
  return {.action = short_description(rulings.front().action),
          .cause = std::move(cause),
          .next_step = std::move(next_step)};
}

bool have_same_grounds(const std::vector<Ruling>& before, const std::vector<Ruling>& after) {
  const auto same = [](const Ruling& a, const Ruling& b) {
    return a.policy == b.policy && a.decision.verdict == b.decision.verdict && a.decision.rules == b.decision.rules &&
           a.decision.needs_inspection == b.decision.needs_inspection;
  };
  return std::ranges::is_permutation(before, after, same);
}

std::chrono::seconds hold_time(const Rulebook& rulebook, std::optional<std::chrono::seconds> flag) {
  std::chrono::seconds shortest = flag.value_or(std::chrono::seconds::max());
  for (const auto& named : rulebook.policies()) {
    const policy::Settings& settings = named->ir->settings();
    const bool is_fixed = settings.origin(policy::Setting::hold) || settings.withholds("set");
    if (!flag || is_fixed) shortest = std::min(shortest, settings.duration(policy::Setting::hold));
  }
  return shortest;
}

}  // namespace postern::gateway
