// Branches, loops and the other compound commands. Every branch is walked, whatever its condition.
#include <algorithm>

#include "grammar/text/text.h"
#include "policy/shell/walk/shell.h"

namespace postern::policy::shell {
namespace {

Outcome walk_condition(Shell& shell, const syntax::List& list) {
  const Temporary tested(shell.is_tested, true);
  return walk_list(shell, list);
}

class LoopWalk {
 public:
  explicit LoopWalk(Shell& shell) : shell_(shell), state_(shell.state), loop_{.start = state_.mark()} {
    share_input(shell_);
    shell_.process.loops.push_back(&loop_);
  }
  ~LoopWalk() { shell_.process.loops.pop_back(); }
  LoopWalk(const LoopWalk&) = delete;
  LoopWalk& operator=(const LoopWalk&) = delete;

  void once(const std::function<void()>& round) {
    shell_.budget.steps.spend(1);
    loop_.round = state_.mark();
    round();
    loop_.continues.push_back(state_.take(loop_.round));
    state_.apply(state_.join(std::exchange(loop_.continues, {})));
    // Keeps the log short, which each `break` reads.
    state_.apply(state_.take(loop_.start));
  }

  // Any number of times: until another round adds no possible value.
  void repeatedly(const std::function<void()>& round) {
    for (bool is_first = true;; is_first = false) {
      const std::size_t doubted = state_.horizon().doubted;
      const Path before = state_.since(loop_.start);
      once(round);
      Path after = state_.take(loop_.start);
      state_.apply(before);
      if (after.is_dead) return;
      if (!state_.absorb(after, !is_first) && (!is_first || state_.horizon().doubted == doubted)) return;
    }
  }

  // The loop ends here if `way` is taken.
  void may_end(const Path& way) {
    const State::Mark here = state_.mark();
    state_.apply(way);
    loop_.breaks.push_back(state_.since(loop_.start));
    state_.rewind(here);
  }

  Outcome finish() {
    state_.rewind(loop_.start);
    state_.apply(state_.join(loop_.breaks));
    return {};
  }

 private:
  Shell& shell_;
  State& state_;
  Loop loop_;
};

class Compound {
 public:
  Compound(Shell& shell, const syntax::Command& command) : shell_(shell), state_(shell.state), command_(command) {}

  Outcome operator()(const syntax::Simple& /*simple*/) { return walk_simple(shell_, command_, nullptr); }
  Outcome operator()(const syntax::Group& group) { return walk_list(shell_, group.body); }

  Outcome operator()(const syntax::Subshell& subshell) {
    in_subshell(shell_, [&] { walk_list(shell_, subshell.body); });
    return {};
  }

  Outcome operator()(const syntax::If& command) {
    share_input(shell_);
    const State::Mark start = state_.mark();
    Ways ways;
    for (const syntax::If::Branch& branch : command.branches) {
      const Outcome condition = walk_condition(shell_, branch.condition);
      const Path tested = state_.since(start);
      state_.apply(condition.success);
      state_.collect(start, walk_list(shell_, branch.body), ways);
      state_.apply(tested);
      state_.apply(condition.failure);
    }
    state_.collect(start, walk_list(shell_, command.otherwise), ways);
    return state_.merge(ways);
  }

  Outcome operator()(const syntax::While& command) {
    LoopWalk loop(shell_);
    loop.repeatedly([&] {
      const Outcome condition = walk_condition(shell_, command.condition);
      loop.may_end(command.is_until ? condition.success : condition.failure);
      state_.apply(command.is_until ? condition.failure : condition.success);
      walk_list(shell_, command.body);
    });
    return loop.finish();
  }

  Outcome operator()(const syntax::For& command) {
    Arguments words = command.words ? expand_words(shell_, *command.words) : state_.pick(key::parameters).items;
    if (command.is_select) words = Value::unknown().items;
    LoopWalk loop(shell_);
    for (const Argument& word : words) {
      const auto round = [&] {
        if (command.is_select) assign_by_name(shell_, {"REPLY"}, Value::unknown());
        assign_by_name(shell_, {command.variable}, Value::of(word.may_split ? unknown_argument(word.trail) : word));
        walk_list(shell_, command.body);
      };
      if (word.may_split) {
        loop.repeatedly(round);
      } else {
        loop.once(round);
      }
    }
    loop.may_end({});
    return loop.finish();
  }

  Outcome operator()(const syntax::ArithmeticFor& command) {
    evaluate_clause(command, 0);
    LoopWalk loop(shell_);
    loop.repeatedly([&] {
      evaluate_clause(command, 1);
      loop.may_end({});
      // `continue` leads to the step too.
      Loop& jumps = *shell_.process.loops.back();
      walk_list(shell_, command.body);
      jumps.continues.push_back(state_.take(jumps.round));
      state_.apply(state_.join(std::exchange(jumps.continues, {})));
      evaluate_clause(command, 2);
    });
    return loop.finish();
  }

  Outcome operator()(const syntax::Case& command) {
    share_input(shell_);
    expand_text(shell_, command.subject);
    const State::Mark start = state_.mark();
    Ways ways;
    Path unmatched = state_.since(start);
    std::optional<Path> falling;
    for (const syntax::Case::Item& item : command.items) {
      state_.apply(unmatched);
      for (const syntax::Word& pattern : item.patterns) expand_text(shell_, pattern);
      unmatched = state_.take(start);
      state_.apply(falling ? state_.join(std::vector{unmatched, *falling}) : unmatched);
      const Outcome outcome = walk_list(shell_, item.body);
      const Path end = state_.since(start);
      state_.collect(start, outcome, ways);
      falling = item.ending == syntax::Case::Ending::fall_through ? std::optional(end) : std::nullopt;
      if (std::ranges::any_of(item.patterns, matches_all)) unmatched.is_dead = true;
      if (item.ending == syntax::Case::Ending::test_next) unmatched = state_.join(std::vector{unmatched, end});
    }
    ways.successes.push_back(std::move(unmatched));
    return state_.merge(ways);
  }

  Outcome operator()(const syntax::Test& test) {
    const State::Mark start = state_.mark();
    Arguments words;
    for (const syntax::Word& word : test.words) words.push_back(expand_text(shell_, word).word);
    for (std::size_t at = 0; at + 1 < words.size(); ++at) {
      const std::string& sign = words[at].text;
      if (sign == "-v") check_reference(shell_, words[at + 1]);
      if (at == 0 || !grammar::is_listed("-eq -ne -lt -le -gt -ge", sign)) continue;
      evaluate(shell_, words[at - 1]);
      evaluate(shell_, words[at + 1]);
    }
    // `&&` and `||` may have skipped an expansion that assigns.
    state_.absorb(state_.take(start), false);
    return {};
  }

  Outcome operator()(const syntax::ArithmeticCommand& command) {
    evaluate(shell_, expand_text(shell_, command.expression).word);
    return {};
  }

  Outcome operator()(const syntax::Function& function) {
    if (function.name == "command_not_found_handle") {
      shell_.sink.lose_track("it defines a function that runs in place of any missing program",
                             trail_of(shell_, command_.range));
    }
    state_.change_each(key::function(function.name), [&](Value& value) {
      if (!value.attributes.read_only) value = {{}, value.attributes, &*function.body, shell_.script};
      value.attributes.exported = value.attributes.exported || state_.is_surely_on("allexport");
    });
    return {};
  }

  Outcome operator()(const syntax::Coprocess& coprocess) {
    if (coprocess.name) assign_by_name(shell_, expand_text(shell_, *coprocess.name).word, Value::unknown());
    capture(shell_, [&] {
      shell_.input = unknown_argument(trail_of(shell_, command_.range));
      walk_command(shell_, *coprocess.body);
    });
    return {};
  }

 private:
  static bool matches_all(const syntax::Word& pattern) {
    return pattern.parts.size() == 1 && !pattern.parts[0].quoted && syntax::literal_text(pattern) == "*";
  }

  void evaluate_clause(const syntax::ArithmeticFor& command, int index) {
    state_.explore([&] {
      Argument clause = expand_text(shell_, command.expressions).word;
      for (int skipped = 0; skipped < index; ++skipped) clause.text.erase(0, clause.text.find(';') + 1);
      evaluate(shell_, clause.with_text(clause.text.substr(0, clause.text.find(';'))));
      return Outcome{};
    });
  }

  Shell& shell_;
  State& state_;
  const syntax::Command& command_;
};

}  // namespace

Outcome walk_command(Shell& shell, const syntax::Command& command, std::vector<Arguments>* readings) {
  shell.budget.steps.spend(1);
  const Level level(shell.budget.depth);
  return shell.state.explore([&] {
    if (std::holds_alternative<syntax::Simple>(command.node)) return walk_simple(shell, command, readings);
    return with_redirections(shell, command, [&] { return std::visit(Compound(shell, command), command.node); });
  });
}

}  // namespace postern::policy::shell
