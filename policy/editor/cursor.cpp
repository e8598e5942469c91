#include "policy/editor/cursor.h"

#include <algorithm>
#include <initializer_list>
#include <map>
#include <span>

#include "grammar/text/diagnostic.h"
#include "grammar/text/text.h"
#include "policy/compile/gather.h"

namespace postern::policy::editor {
namespace {

using grammar::Span;
using grammar::gate::Lexeme;
using grammar::gate::Lexemes;

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool is_test(std::string_view word) { return is_one_of(word, {"=", "!=", "<", "<=", ">", ">=", "present", "absent"}); }

// Restates Gate.g4, and leaves out the clauses that the checker would refuse. The words must outlive it.
class Follower {
 public:
  const Slot& slot() const { return slot_; }

  void take(std::string_view word) {
    if (word == ",") {
      slot_ = {listed_};
    } else if (word == "[") {
      slot_.keywords.clear();
    } else if (word == "]") {
      slot_ = {};
    } else if (slot_.has_keyword(word)) {
      if (head_.empty()) head_ = word;
      keyword_ = word;
      slot_ = after_keyword();
      listed_ = slot_.role;
    } else if (head_.empty() && word.ends_with(':')) {
      slot_ = {Role::none, {"allow", "ask", "deny"}};
    } else {
      const bool is_method = slot_.role == Role::method && word == grammar::upper_case(word);
      if (listed_ == Role::method && !is_method) listed_ = Role::value;
      slot_ = after_value();
      if (is_method) slot_ = {Role::value};
    }
  }

 private:
  Slot after_keyword() {
    static const std::map<std::string_view, Role> plain{
        {"include", Role::include}, {"set", Role::setting}, {"waive", Role::rule}, {"rule", Role::rule},
        {"file", Role::list_file},  {"when", Role::field},  {"and", Role::field},  {"given", Role::field},
        {"record", Role::field},    {"in", Role::field},    {"of", Role::person},  {"for", Role::value},
        {"with", Role::value},      {"to", Role::value},    {"only", Role::none}};
    if (const auto found = plain.find(keyword_); found != plain.end()) return {found->second};
    if (keyword_ == "expect") return {Role::none, {"allow", "ask", "deny"}};
    if (is_one_of(keyword_, {"allow", "ask", "deny"})) {
      Slot slot{Role::none, {"connect", "http", "fetch", "push", "read", "write", "exec", "tool"}};
      if (head_ == "expect") slot.keywords.emplace_back("shell");
      return slot;
    }
    if (is_one_of(keyword_, {"connect", "http", "fetch", "push", "read", "write", "exec", "tool", "shell"})) {
      action_ = keyword_;
      return patterns();
    }
    if (keyword_ == "except") return patterns();
    if (is_one_of(keyword_, {"present", "absent", "private"})) return after_value();
    return is_test(keyword_) ? after_sign() : Slot{Role::literal};
  }

  Slot patterns() const {
    if (action_ == "http") return {Role::method};
    if (head_ == "expect") return {Role::literal};
    return action_ == "exec" ? Slot{Role::value, {"like"}} : Slot{Role::value};
  }

  Slot after_sign() const {
    if (head_ == "set") return {Role::setting_value};
    if (head_ == "list") return {Role::person, {"file"}};
    return {is_one_of(head_, {"approver", "expect"}) ? Role::literal : Role::value};
  }

  Slot after_value() const {
    if (is_one_of(keyword_, {"set", "list", "approver"})) return {Role::none, {"="}};
    if (is_one_of(keyword_, {"credential", "waive"})) return {Role::none, {"for"}};
    if (keyword_ == "by") return {Role::none, {"of"}};
    if (head_ == "expect") return rest_of_expectation();
    if (is_one_of(keyword_, {"when", "and"})) {
      return {Role::none, {"=", "!=", "<", "<=", ">", ">=", "present", "absent"}};
    }
    if (head_ == "credential" && keyword_ == "for") return {Role::none, {"in", "only"}};
    if (keyword_ == "in") return {Role::none, {"only"}};
    return head_ == "waive" || !action_.empty() ? rest_of_rule() : Slot{};
  }

  Slot rest_of_expectation() const {
    if (action_.empty() || keyword_ == "rule") return {};
    if (is_one_of(keyword_, {"given", "and"})) return {Role::none, {"="}};
    return {Role::none, {keyword_ == "=" ? "and" : "given", "rule"}};
  }

  Slot rest_of_rule() const {
    const bool in_matcher = !is_one_of(keyword_, {"because", "record", "private", "of", "until"});
    const bool in_patterns = in_matcher && !is_test(keyword_);
    const bool is_rule = head_ != "waive";
    Slot slot;
    const auto offer = [&](std::string_view keyword, bool fits) {
      if (fits) slot.keywords.push_back(keyword);
    };
    offer("with", in_patterns && action_ == "exec");
    offer("to", in_patterns && action_ == "push");
    offer("when", in_patterns);
    offer("and", is_test(keyword_));
    offer("except", in_matcher && is_rule);
    offer("because", true);
    offer("record", is_rule);
    offer("private", head_ != "deny" && is_one_of(action_, {"connect", "http", "fetch", "push"}));
    offer("by", head_ == "ask");
    offer("until", head_ == "allow" || !is_rule);
    return slot;
  }

  Slot slot_{
      Role::none,
      {"allow", "ask", "deny", "expect", "set", "list", "include", "credential", "approver", "waive", "postern"}};
  std::string_view head_;     // The statement's first keyword.
  std::string_view keyword_;  // Its latest.
  std::string_view action_;
  Role listed_ = Role::none;  // What a comma leads back to.
};

// A word that ends at the place is still being typed, but a sign that does is finished.
bool lies_before(const Lexeme& lexeme, const Span& place) {
  if (lexeme.span.line != place.line) return lexeme.span.line < place.line;
  const std::uint32_t end = lexeme.span.column + lexeme.span.length;
  return end < place.column || (end == place.column && is_one_of(lexeme.text, {",", "[", "]"}));
}

bool starts_by(const Lexeme& lexeme, const Span& place) {
  return std::pair(lexeme.span.line, lexeme.span.column) <= std::pair(place.line, place.column);
}

bool is_in_brackets(std::span<const Lexeme> words) {
  return std::ranges::count(words, "[", &Lexeme::text) > std::ranges::count(words, "]", &Lexeme::text);
}

// `previous` is the last word before the place, if there is one. Only a comment can put a `#` between two words.
bool is_in_comment(const grammar::Source& source, const Lexeme* previous, const Span& place) {
  const bool shares_line = previous != nullptr && previous->span.line == place.line;
  const std::uint32_t from = shares_line ? previous->span.column + previous->span.length : 1;
  std::uint32_t column = 0;
  for (const char c : source.line(place.line)) {
    if (!grammar::continues_character(c)) ++column;
    if (c == '#' && column >= from) return column < place.column;
  }
  return false;
}

}  // namespace

bool Slot::has_keyword(std::string_view word) const { return std::ranges::find(keywords, word) != keywords.end(); }

std::optional<Cursor> cursor_at(const std::shared_ptr<const grammar::Source>& source, const Span& place) {
  grammar::Diagnostics reported_when_loaded;
  if (source->text().size() > max_policy_bytes || !check_encoding(source, reported_when_loaded)) return std::nullopt;
  const std::vector<Lexemes> statements = grammar::gate::lexemes_of(*source);
  const auto later =
      std::ranges::partition_point(statements, [&](const Lexemes& each) { return starts_by(each.front(), place); });
  std::span<const Lexeme> words;
  if (later != statements.begin()) words = *std::prev(later);

  Cursor cursor{.word = {"", place}, .subject = words.size() > 1 ? words[1].text : ""};
  const auto next = std::ranges::partition_point(words, [&](const Lexeme& each) { return lies_before(each, place); });
  std::span<const Lexeme> before(words.begin(), next);
  if (next != words.end() && starts_by(*next, place)) {
    if (!is_one_of(next->text, {",", "[", "]"})) cursor.word = *next;
  } else if (is_in_comment(*source, before.empty() ? nullptr : &before.back(), place)) {
    return std::nullopt;
  } else if (place.column == 1 && !is_in_brackets(before)) {
    before = {};
  }
  Follower follower;
  for (const Lexeme& each : before) follower.take(each.text);
  cursor.slot = follower.slot();
  return cursor;
}

}  // namespace postern::policy::editor
