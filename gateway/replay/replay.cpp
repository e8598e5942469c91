#include "gateway/replay/replay.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <map>
#include <tuple>

#include <nlohmann/json.hpp>

#include "audit/encoding/as_json.h"
#include "audit/record/record.h"
#include "gateway/evidence/lenient.h"
#include "gateway/evidence/summary.h"
#include "gateway/gate/refusal.h"
#include "gateway/replay/verdicts.h"
#include "grammar/text/text.h"
#include "policy/decide/explain.h"
#include "policy/ir/canonical.h"

namespace postern::gateway::replay {
namespace {

void note(Problems& problems, std::uint64_t seq, std::string_view message) {
  if (problems.count++ < Problems::most_listed) problems.first.push_back({seq, grammar::printable(message)});
}

// What `take` throws becomes a problem of that record.
void for_each_record(audit::Evidence& evidence, Problems& problems,
                     const std::function<void(const Json&, std::string_view line)>& take) {
  std::uint64_t seq = 0;
  evidence.read_records([&](const audit::Evidence::Record& stored) {
    try {
      const Json record = audit::as_json(stored.bytes);
      seq = record.at("seq");
      if (record.at("v") != audit::record_version)
        throw std::runtime_error("it is of a version that is not known here");
      take(record, stored.bytes);
    } catch (const std::runtime_error& error) {
      note(problems, seq, error.what());
    } catch (const std::exception& error) {
      note(problems, seq, std::string("it is malformed: ") + error.what());
    }
    ++seq;
  });
}

// Nothing if the verdict stays.
std::optional<Difference> difference_of(const Json& record, std::string_view line, const policy::Policy& other) {
  const auto anew = decide_anew(record, other);
  Difference difference{.from = stored_verdict(record), .first_seq = record.at("seq")};
  if (const auto* untold = std::get_if<Untold>(&anew)) {
    difference.action = summarise(line).detail;
    difference.why = untold->why;
    return difference;
  }
  const auto& decision = std::get<policy::Decision>(anew);
  if (decision.verdict == difference.from) return std::nullopt;
  const policy::Action action = stored_action(record.at("action"));
  difference.action = short_description(action);
  difference.to = decision.verdict;
  difference.why = explain(action, decision).cause;
  return difference;
}

}  // namespace

Replayed replay(audit::Evidence& evidence) {
  Replayed result;
  LoggedPolicies policies(evidence);
  std::map<std::string, RunApprovals> runs;
  for_each_record(evidence, result.problems, [&](const Json& record, std::string_view line) {
    if (record.at("type") == "decision") {
      const Standing standing = derive(record, *policies.find(record.at("policy")));
      ++(standing == Standing::derived ? result.derived : result.attested);
    }
    if (lenient::is_agents_prompt(record)) return;
    const std::string id = record.at("run");
    RunApprovals& run = runs.try_emplace(id, id, policies).first->second;
    std::ranges::move(run.take(record, line), std::back_inserter(result.approved));
    if (record.at("type") != audit::end_type) return;
    result.unsettled += run.unsettled();
    runs.erase(id);
  });
  for (const auto& [id, run] : runs) result.unsettled += run.unsettled();
  return result;
}

Preview preview(audit::Evidence& evidence, const policy::Policy& other) {
  Preview result;
  const std::string digest = canonical_form(other).digest;
  std::map<std::tuple<std::string, policy::Verdict, std::string>, std::size_t> places;
  for_each_record(evidence, result.problems, [&](const Json& record, std::string_view line) {
    // The requests of an inspected connection have records of their own.
    if (record.at("type") != "decision" || record.value("needs_inspection", false)) return;
    auto difference = record.at("policy") == digest ? std::nullopt : difference_of(record, line, other);
    if (!difference) {
      ++result.unchanged;
      return;
    }
    const auto [place, is_new] =
        places.try_emplace({difference->action, difference->from, difference->why}, places.size());
    if (is_new) result.differences.push_back(std::move(*difference));
    ++result.differences[place->second].count;
  });
  return result;
}

}  // namespace postern::gateway::replay
