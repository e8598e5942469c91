#include "policy/analysis/analysis.h"

#include <gtest/gtest.h>

#include "policy/compile/compile_text.h"
#include "tests/policy/diff/alphabet.h"

namespace postern::policy::testing {
namespace {

using analysis::Witness;

// Asks about the last rule.
struct LastRule {
  explicit LastRule(std::string text) : policy(compile_text(std::move(text))), analysis(*policy, test_day()) {}

  static std::string told(const Witness& witness) {
    if (witness.is_found()) return witness.example.text();
    return witness.is_none() ? "none" : "undecided";
  }

  const Rule& rule() const { return policy->rules().back(); }
  std::string beyond(Verdict verdict) {
    const auto has_it = [&](const Rule& other) { return other.verdict == verdict; };
    const Witness witness = analysis.decides_beyond(rule(), has_it, budget);
    return witness.is_found() ? "some" : told(witness);
  }
  std::string matches() { return beyond(Verdict::ask); }
  std::string is_excepted() { return told(analysis.is_excepted(rule(), 0, budget)); }
  std::string escapes_denies() { return beyond(Verdict::deny); }

  std::shared_ptr<const Policy> policy;
  analysis::Analysis analysis;
  analysis::Budget budget{10'000'000};
};

TEST(Analysis, FindsWhatARuleMatches) {
  EXPECT_EQ(LastRule("deny http DELETE a.com/repos/*/*").matches(), "some");
  EXPECT_EQ(LastRule("deny exec \"git push\" with --force").matches(), "some");
  EXPECT_EQ(LastRule("deny http a.com when body.n > 5 and body.n < 3").matches(), "none");
  EXPECT_EQ(LastRule("deny read a/b except **/a").matches(), "none");
  EXPECT_EQ(LastRule("allow connect a.com until 2020-01-01").matches(), "none");
}

TEST(Analysis, FindsWhatOtherRulesLeaveToARule) {
  EXPECT_EQ(LastRule("deny http GET a.com\ndeny http POST a.com\nallow http GET, POST a.com/x").escapes_denies(),
            "none");
  EXPECT_EQ(LastRule("deny http GET a.com\nask http POST a.com\nallow http GET, POST a.com/x").escapes_denies(),
            "some");
}

TEST(Analysis, FindsWhatAnExceptionExcepts) {
  EXPECT_EQ(LastRule("deny read .env* except .env.example").is_excepted(), "read .env.example");
  EXPECT_EQ(LastRule("deny http a.com/x except a.com/y").is_excepted(), "none");
  EXPECT_EQ(LastRule("deny connect *.a.com except a.com").is_excepted(), "none");
}

TEST(Analysis, ASpentBudgetProvesNothing) {
  LastRule last("allow connect *.a.com\nallow http b.a.com");
  last.budget = analysis::Budget(3);
  EXPECT_EQ(last.matches(), "undecided");
}

}  // namespace
}  // namespace postern::policy::testing
