// Connections, requests and pushed refs.
#include "policy/decide/git.h"
#include "policy/decide/hosts.h"
#include "policy/decide/judge.h"
#include "policy/ir/fields.h"
#include "policy/ir/host_set.h"
#include "policy/ir/setting.h"

namespace postern::policy {

bool covers(const HostPattern& pattern, const Endpoint& endpoint, const std::optional<IpAddress>& address) {
  if (!pattern.ports.empty() && std::ranges::find(pattern.ports, endpoint.port) == pattern.ports.end()) return false;
  if (const auto* range = std::get_if<IpRange>(&pattern.hosts)) return address && range->contains(*address);
  const std::string& name = endpoint.host.text();
  if (const auto* host = std::get_if<HostPattern::Name>(&pattern.hosts)) return name == host->name;
  if (const auto* packed = std::get_if<HostPattern::Packed>(&pattern.hosts)) return packed->names->matches(name);
  if (const auto* like = std::get_if<HostPattern::Like>(&pattern.hosts)) return like->matches(name);
  if (const auto* subdomains = std::get_if<HostPattern::Subdomains>(&pattern.hosts)) {
    const std::string& parent = subdomains->of;
    return name.size() > parent.size() && name.ends_with(parent) && name[name.size() - parent.size() - 1] == '.';
  }
  return true;
}

namespace {

using Service = RuleIndex::Service;

// `0.0.0.0/0` holds every private address and names none.
bool names_class(const HostPattern& pattern, AddressClass kind) {
  const auto* range = std::get_if<IpRange>(&pattern.hosts);
  return range != nullptr ? classify(range->first) == kind : kind == AddressClass::loopback && pattern.names_loopback();
}

bool tests_refs(const Matcher& matcher) {
  const auto is_about_push = [](const Condition& condition) { return condition.field == field::push_delete; };
  return !matcher.refs.empty() || std::ranges::any_of(matcher.conditions, is_about_push);
}

class NetworkJudge {
 public:
  NetworkJudge(Judge& judge, const NetworkAction& action) : judge_(judge), action_(action) {
    choose_address();
    if (action.request) choose_path(*action.request);
  }

  Outcome evaluate() {
    const RuleIndex& index = judge_.policy().index();
    const Host& host = action_.endpoint.host;
    const std::optional<std::string_view> no_path;
    RuleIndex::Found found;
    index.find_network(Service::web, host, address_, action_.request ? path_ : no_path, found);
    if (!action_.request) {
      index.find_network(Service::git, host, address_, no_path, found);
    } else if (git_) {
      index.find_network(Service::git, host, address_, git_->repository, found);
    }
    refs_are_listed_ = action_.ref ? an_allow_push_names_host(all_git_patterns_of_host())
                                   : !action_.request && an_allow_push_names_host(found);

    judge_.match(
        found, [this](const Candidate& candidate) { return test(candidate); },
        [this](const Candidate& candidate, Truth result) { count(candidate, result); });

    Outcome outcome = action_.ref && refs_are_listed_
                          ? tally_.outcome(Verdict::deny, Basis::unlisted_ref)
                          : tally_.outcome(judge_.policy().settings().verdict(Setting::default_network));
    if (outcome.verdict != Verdict::deny) guard_address(outcome);
    if (!action_.request && needs_inspection(outcome)) judge_.require_inspection();
    return outcome;
  }

 private:
  // A name is decided without its address and again with it. The two differ only if a rule has an address range.
  void choose_address() {
    const Host& host = action_.endpoint.host;
    address_ = host.address() ? host.address() : action_.address;
    if (!host.address() && address_ && judge_.policy().index().has_address_ranges() && judge_.readings().either()) {
      address_.reset();
    }
    if (address_) {
      address_class_ = classify(*address_);
    } else if (!action_.address && host.is_loopback()) {
      address_class_ = AddressClass::loopback;
    }
  }

  void choose_path(const HttpRequest& request) {
    other_paths_ = other_readings(request.path);
    const std::size_t choice = judge_.readings().choose(other_paths_.size() + 1);
    path_ = choice == 0 ? request.path : other_paths_[choice - 1];
    git_ = as_git_request(request.method, path_);
  }

  const NetworkPattern* covering(const Pattern& pattern) const {
    const auto* network = std::get_if<NetworkPattern>(&pattern);
    return network != nullptr && covers(network->host, action_.endpoint, address_) ? network : nullptr;
  }

  RuleIndex::Found all_git_patterns_of_host() const {
    RuleIndex::Found found;
    judge_.policy().index().find_network(Service::git, action_.endpoint.host, address_, std::nullopt, found);
    return found;
  }

  bool an_allow_push_names_host(const RuleIndex::Found& found) const {
    return std::ranges::any_of(found, [&](PatternRef ref) {
      const Rule& rule = judge_.policy().rules()[ref.rule];
      return ref.matcher == 0 && rule.kind == RuleKind::push && rule.verdict == Verdict::allow &&
             covering(rule.matcher.patterns[ref.pattern]) != nullptr;
    });
  }

  Truth test(const Candidate& candidate) {
    Truth result = Truth::no;
    for (const PatternRef ref : candidate.patterns) result = std::max(result, test_pattern(candidate, candidate[ref]));
    if (result == Truth::no) return result;
    if (!action_.request) return std::min(result, test_connection(candidate));
    if (is_git(candidate.rule.kind)) return truth(matches_git(candidate));
    const std::vector<std::string>& methods = candidate.matcher.methods;
    return truth((methods.empty() || std::ranges::binary_search(methods, action_.request->method)) &&
                 judge_.all_hold(candidate.matcher));
  }

  Truth test_pattern(const Candidate& candidate, const Pattern& pattern) {
    const NetworkPattern* network = covering(pattern);
    if (network == nullptr) return Truth::no;
    if (!network->path) return Truth::yes;
    if (!action_.request) return Truth::maybe;
    if (is_git(candidate.rule.kind)) return truth(git_ && network->path->matches(git_->repository));
    return truth(network->path->matches(path_) || matches_without_last_slash(candidate, *network->path));
  }

  // Many servers read `/a/` as `/a`, so it must not slip past a deny or an ask.
  bool matches_without_last_slash(const Candidate& candidate, const PathGlob& glob) {
    if (candidate.loosens() || !path_.ends_with('/') || !glob.matches(path_.substr(0, path_.size() - 1))) return false;
    if (!ignores_last_slash_) ignores_last_slash_ = judge_.readings().either();
    return *ignores_last_slash_;
  }

  Truth test_connection(const Candidate& candidate) {
    Truth result = is_git(candidate.rule.kind) || !candidate.matcher.methods.empty() ? Truth::maybe : Truth::yes;
    for (const Condition& condition : candidate.matcher.conditions) {
      const bool is_known = source_of(condition.field) == FieldSource::run;
      result = std::min(result, is_known ? truth(judge_.holds(condition)) : Truth::maybe);
    }
    return result;
  }

  bool matches_git(const Candidate& candidate) {
    const RuleKind kind = candidate.rule.kind;
    const Matcher& matcher = candidate.matcher;
    if (!git_ || !(git_->kind ? git_->kind == kind : judge_.field_matches(field::git_service, git_service(kind)))) {
      return false;
    }
    if (kind == RuleKind::fetch) return judge_.all_hold(matcher);
    if (action_.ref) {
      const auto matches = [&](const PathGlob& glob) { return glob.matches(*action_.ref); };
      return (matcher.refs.empty() || std::ranges::any_of(matcher.refs, matches)) && judge_.all_hold(matcher);
    }
    // A request that a push needs. The refs that it carries are judged one by one, so here they count for nothing.
    if (candidate.rule.verdict == Verdict::deny || candidate.rule.tighten_only) return false;
    if (candidate.is_exception() && tests_refs(matcher)) return false;
    return std::ranges::all_of(matcher.conditions, [&](const Condition& condition) {
      return condition.field == field::push_delete || judge_.holds(condition);
    });
  }

  void count(const Candidate& candidate, Truth result) {
    const Rule& rule = candidate.rule;
    const bool opens = opens_address(candidate, result);
    if (result == Truth::maybe) {
      undecided_.push_back(&rule);
      some_requests_open_address_ = some_requests_open_address_ || opens;
      return;
    }
    address_is_open_ = address_is_open_ || opens;
    if (rule.kind == RuleKind::push && !action_.ref) return tally_.grant(rule);
    if (rule.kind != RuleKind::push && action_.ref && refs_are_listed_) return tally_.restrict(rule);
    records_request_fields_ =
        records_request_fields_ ||
        std::ranges::any_of(rule.recorded_fields, [](const auto& name) { return source_of(name) != FieldSource::run; });
    tally_.add(rule);
  }

  bool opens_address(const Candidate& candidate, Truth result) {
    const Rule& rule = candidate.rule;
    if (address_class_ == AddressClass::global || rule.verdict == Verdict::deny || rule.tighten_only) return false;
    // An address that is asked for as such is not a name that resolves to one.
    const bool by_setting = address_class_ == AddressClass::private_network && !action_.endpoint.host.address() &&
                            judge_.policy().settings().enabled(Setting::network_private);
    return by_setting || rule.reaches_private || std::ranges::any_of(candidate.patterns, [&](PatternRef ref) {
             return test_pattern(candidate, candidate[ref]) >= result &&
                    names_class(std::get<NetworkPattern>(candidate[ref]).host, address_class_);
           });
  }

  void guard_address(Outcome& outcome) const {
    if (address_class_ == AddressClass::forbidden) {
      outcome = {Verdict::deny, Basis::forbidden_address};
    } else if (address_class_ != AddressClass::global && !address_is_open_) {
      outcome = {Verdict::deny, Basis::private_address};
    }
  }

  // Whether some request on the connection could get another answer than `outcome`, or must be seen.
  bool needs_inspection(const Outcome& outcome) const {
    if (address_class_ == AddressClass::forbidden) return false;
    if (outcome.verdict == Verdict::deny) {
      if (outcome.basis == Basis::private_address) return some_requests_open_address_;
      const auto grants = [](const Rule* rule) { return rule->verdict != Verdict::deny && !rule->tighten_only; };
      return outcome.basis != Basis::rules && std::ranges::any_of(undecided_, grants);
    }
    const auto could_differ = [&](const Rule* rule) {
      const bool beats_default = outcome.verdict == Verdict::ask && !tally_.is_settled();
      return rule->verdict != Verdict::allow || beats_default || !rule->recorded_fields.empty();
    };
    return refs_are_listed_ || records_request_fields_ || std::ranges::any_of(undecided_, could_differ) ||
           judge_.policy().settings().inspects_all() || has_credential();
  }

  bool has_credential() const {
    const auto covers_host = [&](const HostPattern& pattern) { return covers(pattern, action_.endpoint, address_); };
    return std::ranges::any_of(judge_.policy().credentials(), [&](const Credential& credential) {
      return std::ranges::any_of(credential.hosts, covers_host);
    });
  }

  Judge& judge_;
  const NetworkAction& action_;

  // This reading.
  std::optional<IpAddress> address_;
  AddressClass address_class_ = AddressClass::global;
  std::vector<std::string> other_paths_;
  std::string_view path_;
  std::optional<bool> ignores_last_slash_;
  std::optional<GitRequest> git_;

  // What the rules say.
  Tally tally_;
  bool refs_are_listed_ = false;
  bool address_is_open_ = false;
  std::vector<const Rule*> undecided_;
  bool some_requests_open_address_ = false;
  bool records_request_fields_ = false;
};

}  // namespace

Outcome evaluate(Judge& judge, const NetworkAction& action) { return NetworkJudge(judge, action).evaluate(); }

}  // namespace postern::policy
