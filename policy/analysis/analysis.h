// Questions about the rules of one policy, over every action from now on. This is the header that `lint` needs.
//
// Only `Status::none` is a proof. Whatever the answer, the budget is charged; a spent one answers at once. A usual
// question costs some thousand steps, and a million steps take about as long as reading a thousand rules.
#pragma once

#include <cstddef>
#include <functional>
#include <set>
#include <vector>

#include "policy/analysis/search.h"

namespace postern::policy::analysis {

class Analysis {
 public:
  // `policy` must outlive it, and each rule below is one of its rules. What has ended by `now` matches nothing.
  Analysis(const Policy& policy, Time now) : policy_(policy), search_({&policy}, now) {}

  // The rule would match, and `rule.exceptions[exception]` does. The example is an action of which one reading is so.
  Witness is_excepted(const Rule& rule, std::size_t exception, Budget& budget);

  // The rule matches, and neither its exceptions do nor any other rule that `is_one_of_those` accepts. These give no
  // example. A push rule is taken at its refs, and not at the requests that carry them.
  Witness decides_beyond(const Rule& rule, const std::function<bool(const Rule&)>& is_one_of_those, Budget& budget);
  // The same for one other rule. Its cost does not grow with the policy.
  Witness decides_beyond(const Rule& rule, const Rule& other, Budget& budget);

 private:
  using Refs = std::vector<PatternRef>;

  // If `among` is not empty, the question needs no other patterns, and no neighbours are looked for.
  Witness in_any_pattern(const Rule& rule, std::size_t matcher, Question question, Budget& budget,
                         const Refs& among = {});
  Question beyond(const Rule& rule, const std::function<bool(const Rule&)>& is_one_of_those);
  // Empty if they are many.
  Refs patterns_of(const std::set<const Rule*>& rules) const;
  Formula matches_alone(const Rule& rule, const std::function<bool(const Rule&)>& is_one_of_those, const Near& near);
  std::uint32_t position_of(const Rule& rule) const {
    return static_cast<std::uint32_t>(&rule - policy_.rules().data());
  }

  const Policy& policy_;
  Search search_;
};

}  // namespace postern::policy::analysis
