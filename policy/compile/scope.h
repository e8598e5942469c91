// The lists that are defined so far, and the place that errors are reported at.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "grammar/gate/syntax.h"
#include "grammar/text/diagnostic.h"
#include "policy/compile/compile.h"

namespace postern::policy {

// Over all rules, with lists expanded.
inline constexpr std::size_t max_values = 8'000'000;

// A written word, or an entry of a list that it names.
struct Value {
  std::string_view text;
  const std::shared_ptr<const grammar::Source>& source;
  const grammar::Span* span;  // Null for an entry of a list's file, whose text is a view into `source`.

  grammar::Location location() const { return {source, span != nullptr ? *span : source->span_of(text)}; }
};

// The units that it is shown must outlive it.
class Scope {
 public:
  using Word = grammar::gate::Word;

  Scope(grammar::Diagnostics& diagnostics, LongLists long_lists) : diagnostics_(diagnostics), long_lists_(long_lists) {}

  LongLists long_lists() const { return long_lists_; }

  // The words that are passed in from now on stand in `unit`.
  void enter(const Unit& unit);
  Origin origin_of(const grammar::gate::Statement& statement) const;

  grammar::Diagnostics& diagnostics() { return diagnostics_; }
  grammar::Location at(const grammar::Span& span) const { return {unit_->syntax.source, span}; }
  void error(const grammar::Span& span, std::string message, std::string help = {});
  void warning(const grammar::Span& span, std::string message, std::string help = {});
  // Reports a use of something undefined, unless a statement with a syntax error meant to define it.
  void unknown(const grammar::Location& location, std::string_view what, std::string_view name,
               const std::vector<std::string_view>& known);
  // Whether `word` can name a list, a rule or a person. Reports it if not.
  bool check_name(const Word& word);
  void redefined(const Word& name, const Origin& earlier);

  void define(const grammar::gate::Statement& statement, const grammar::gate::List& list);

  // Calls `use` with the word, or with each entry of `@name`, and reports a grammar::BadValue that it throws.
  void expand(const Word& word, const std::function<void(const Value&)>& use);

  // For a place where no values would not mean "nothing": an empty list is an error.
  template <typename Parse>
  auto parse_all(const grammar::gate::Words& words, Parse parse) {
    std::vector<std::invoke_result_t<Parse, std::string_view>> results;
    const std::size_t errors = diagnostics_.error_count();
    for (const Word& word : words) expand(word, [&](const Value& value) { results.push_back(parse(value.text)); });
    if (results.empty() && !words.empty() && diagnostics_.error_count() == errors) {
      error(words.front().span, "this list is empty");
    }
    return results;
  }

  // Runs `step`, and reports at `span` a grammar::BadValue that it throws.
  void attempt(const grammar::Span& span, const std::function<void()>& step);

 private:
  struct List {
    const Unit* unit;
    const grammar::gate::List* syntax;
    Origin origin;
  };

  struct Expansion {
    const std::function<void(const Value&)>& use;
    std::vector<const List*> open;
    std::set<const List*> done;
  };

  void expand(const Word& word, const Unit& unit, Expansion& expansion);
  void expand_list(const List& list, Expansion& expansion);
  void deliver(const Value& value, Expansion& expansion);

  grammar::Diagnostics& diagnostics_;
  LongLists long_lists_;
  const Unit* unit_ = nullptr;
  std::map<std::string, List, std::less<>> lists_;
  std::set<std::string, std::less<>> broken_names_;
  std::size_t values_ = 0;
};

}  // namespace postern::policy
