// The analysis against the evaluator, on random policies.
#include <algorithm>
#include <iostream>
#include <numeric>
#include <set>
#include <span>
#include <utility>

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "policy/analysis/analysis.h"
#include "policy/analysis/commands.h"
#include "policy/analysis/languages.h"
#include "policy/decide/git.h"
#include "policy/diff/diff.h"
#include "policy/diff/render.h"
#include "tests/policy/diff/alphabet.h"
#include "tests/policy/support.h"

namespace postern::policy::testing {
namespace {

using Lines = std::vector<std::string>;

std::string joined(const Lines& lines) { return std::accumulate(lines.begin(), lines.end(), std::string()); }

std::shared_ptr<const Policy> compiled(const std::string& user, const std::string& project = "") {
  RC_LOG() << "--\n" << user << (project.empty() ? "" : "-- untrusted\n") << project;
  const Compiled result = compile_layers({{Layer::user, user}, {Layer::project, project, false}});
  if (!result.policy) RC_FAIL(result.messages);
  return result.policy;
}

std::string pick_any_rule(Subject subject) { return pick_rule(subject, static_cast<Verdict>(pick_below(3))); }

// Two policies that differ by little, as only such pairs are often free of loosenings.
struct Pair {
  explicit Pair(Subject subject) {
    Lines rules = pick_rules(subject);
    rules.resize(std::min<std::size_t>(rules.size(), 3));
    rules.push_back(pick_any_rule(subject));
    std::string defaults = pick_defaults();
    std::string project = pick_below(4) == 3 ? pick_any_rule(subject) : "";
    text = defaults + joined(rules) + project;
    before = compiled(defaults + joined(rules), project);

    std::string& last = rules.back();
    const std::size_t verdict_end = last.find(' ');
    switch (pick_below(7)) {
      case 0: last = ""; break;
      case 1: last = pick_any_rule(subject); break;
      case 2:
        last = "ask" + last.substr(verdict_end, std::min(last.find(" until"), last.size() - 1) - verdict_end) + "\n";
        break;
      case 3: last = last.substr(0, std::min(last.find(" except"), last.size() - 1)) + "\n"; break;
      case 4: defaults = pick_defaults(); break;
      case 5: project = std::exchange(last, ""); break;
      default: rules.push_back(pick_any_rule(subject));
    }
    text += defaults + joined(rules);
    after = compiled(defaults + joined(rules), project);
  }

  std::shared_ptr<const Policy> before;
  std::shared_ptr<const Policy> after;
  std::string text;
};

class Diff : public ::testing::TestWithParam<Subject> {};

void assert_real(const diff::Change& change, const Pair& pair) {
  const analysis::Example& example = change.example.value();
  const Query query = parse_query(example.words);
  // On another machine than the one that the analysis imagines.
  const Surroundings here{
      empty_file_system(), {example.workspace_in_home ? "/home/u/project" : "/project", "/home/u"}, "", test_day()};
  const auto verdict = [&](const Policy& policy) {
    if (query.kind == "shell") return analysis::check(policy, example, test_day()).value().verdict;
    return answer(policy, query, here).decision.verdict;
  };
  RC_ASSERT(name_of(verdict(*pair.before)) == change.from);
  RC_ASSERT(name_of(verdict(*pair.after)) == change.to);
  RC_ASSERT(change.from != change.to);
  RC_ASSERT(change.loosens == (verdict(*pair.after) < verdict(*pair.before)));
}

TEST_P(Diff, EveryExampleIsRealAndNearlyEveryPairIsDecided) {
  int pairs = 0;
  int examples = 0;
  int undecided = 0;
  EXPECT_TRUE(rc::check([&] {
    const Pair pair(GetParam());
    const diff::Report report = diff::compare(*pair.before, *pair.after, test_day());
    RC_LOG() << as_text(report);
    ++pairs;
    if (report.result() == diff::Result::undecided) {
      ++undecided;
      std::cout << "Undecided:\n" << pair.text << as_text(report);
    }
    for (const diff::Change& change : report.changes) {
      if (change.kind != diff::Kind::verdict) continue;
      assert_real(change, pair);
      ++examples;
    }
  }));
  EXPECT_GT(examples, pairs / 10);
  EXPECT_LE(undecided, pairs / 25);
}

TEST_P(Diff, WhereItFindsNoLooseningExhaustiveSearchFindsNone) {
  int proofs = 0;
  EXPECT_TRUE(rc::check([&] {
    Pair pair(GetParam());
    if (pick_below(2) == 1) std::swap(pair.before, pair.after);
    const diff::Report report = diff::compare(*pair.before, *pair.after, test_day());
    const auto loosens_verdict = [](const diff::Change& change) { return change.loosens && change.example; };
    if (!report.undecided.empty() || std::ranges::any_of(report.changes, loosens_verdict)) return;
    ++proofs;
    for (const Action& action : every_action(GetParam(), pair.text)) {
      if (decide(*pair.after, action).verdict < decide(*pair.before, action).verdict) RC_FAIL(describe(action));
    }
  }));
  EXPECT_GT(proofs, 20);
}

INSTANTIATE_TEST_SUITE_P(Subjects, Diff,
                         ::testing::Values(Subject::web, Subject::git, Subject::file, Subject::exec, Subject::tool));

// A search among files leaves most patterns out, and relies on each edit's own search for what that edit causes.
TEST(FileDiff, SeveralEditsDoNotHideEachOther) {
  std::set<bool> seen;
  EXPECT_TRUE(rc::check([&] {
    std::string old_text = pick_defaults();
    std::string new_text = old_text;
    for (std::size_t i = 2 + pick_below(6); i > 0; --i) {
      const std::string rule = pick_any_rule(Subject::file);
      const std::size_t fate = pick_below(6);
      if (fate != 0) old_text += rule;
      if (fate == 1) new_text += rule.substr(0, std::min(rule.find(" except"), rule.size() - 1)).append("\n");
      if (fate != 1 && fate != 2) new_text += rule;
    }
    const auto before = compiled(old_text);
    const auto after = compiled(new_text);
    const diff::Report report = diff::compare(*before, *after, test_day());
    RC_LOG() << as_text(report);
    RC_ASSERT(report.undecided.empty());
    const auto is_told = [&](bool loosens) {
      return std::ranges::count(report.changes, loosens, &diff::Change::loosens) != 0;
    };
    seen.insert(is_told(true));
    if (is_told(true) && is_told(false)) return;
    for (const Action& action : every_action(Subject::file, old_text + new_text)) {
      const Verdict from = decide(*before, action).verdict;
      const Verdict to = decide(*after, action).verdict;
      if (from != to && !is_told(to < from)) RC_FAIL(describe(action));
    }
  }));
  EXPECT_EQ(seen.size(), 2U);
}

std::string pick_text(const std::vector<const char*>& pieces, std::size_t most) {
  std::string text;
  for (std::size_t i = pick_below(most + 1); i > 0; --i) text += pieces[pick_below(pieces.size())];
  return text;
}

TEST(Languages, APathGlobsLanguageIsWhatItMatches) {
  analysis::Regexes regexes;
  EXPECT_TRUE(rc::check([&] {
    const PathGlob glob("/" + pick_text({"a", "/", "*a", "**/", "/**/", "?", "b*.", "é"}, 3) +
                        pick_text({"/**", "/*"}, 1));
    RC_LOG() << glob.text();
    for (int i = 0; i < 30; ++i) {
      const std::string path = "/" + pick_text({"a", "a", "/", "b", ".", "é", ".git", "A"}, 4);
      RC_ASSERT(regexes.matches(analysis::glob_language(regexes, glob), path) == glob.matches(path));
      RC_ASSERT(regexes.matches(analysis::repository_language(regexes, glob), path + "/info/refs") ==
                glob.matches(repository_key(path)));
    }
  }));
}

// Each choice of separators is one reading of the words.
std::vector<std::string> readings_of(const Lines& words) {
  Lines readings{words.front()};
  for (const std::string& word : std::span(words).subspan(1)) {
    Lines longer;
    for (const std::string& start : readings)
      longer.insert(longer.end(), {(start + "\x01").append(word), (start + "\x02").append(word)});
    readings = std::move(longer);
  }
  return readings;
}

TEST(Languages, ADenyMatchesACommandInSomeReadingAndAnAllowInAll) {
  analysis::Regexes regexes;
  analysis::Commands commands(regexes);
  EXPECT_TRUE(rc::check([&] {
    const std::string pattern = Lines{"git a", "git a b", "* a", "cargo a*", "rm * b"}[pick_below(5)];
    const auto denying = compiled("deny exec \"" + pattern + "\"\n");
    const auto allowing = compiled("set default.exec = deny\nallow exec \"" + pattern + "\"\n");
    const auto& program = std::get<ProgramPattern>(denying->rules().back().matcher.patterns.front());
    const analysis::Regex loosely = commands.program(program, false);
    const analysis::Regex strictly = commands.program(program, true);
    const Lines arguments{"a", "a", "a", "b", "b", "-z", "-z=1", "-C", "-C=1", "-P", "--color", "--", "-", "", "+t"};
    for (int i = 0; i < 40; ++i) {
      Lines words{Lines{"git", "/bin/git", "cargo", "rm"}[pick_below(4)]};
      for (std::size_t more = pick_below(5); more > 0; --more) words.push_back(arguments[pick_below(arguments.size())]);
      const Action action{ExecAction{words}};
      const Lines readings = readings_of(words);
      const bool is_denied =
          std::ranges::any_of(readings, [&](const auto& text) { return regexes.matches(loosely, text); });
      const bool is_allowed =
          std::ranges::all_of(readings, [&](const auto& text) { return regexes.matches(strictly, text); });
      if (is_denied != (decide(*denying, action).verdict == Verdict::deny) ||
          is_allowed != (decide(*allowing, action).verdict == Verdict::allow)) {
        RC_FAIL(describe(action));
      }
    }
  }));
}

}  // namespace
}  // namespace postern::policy::testing
