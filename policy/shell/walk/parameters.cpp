// `$name` and `${...}`.
#include <algorithm>

#include "grammar/text/text.h"
#include "policy/shell/walk/shell.h"
#include "policy/shell/walk/text_operations.h"

namespace postern::policy::shell {
namespace {

using Kind = Segment::Kind;
using Prefix = syntax::Parameter::Prefix;

Value single(const std::optional<Argument>& item) { return item ? Value{.items = {*item}} : Value{}; }

Value count_of(const Value& list) {
  return list.has_known_length() ? Value::of(std::to_string(list.items.size())) : Value::number();
}

// Bash changes these by itself.
std::optional<Value> changing_value(const Shell& shell, const std::string& name) {
  if (grammar::is_listed("? $ ! RANDOM SRANDOM SECONDS EPOCHSECONDS LINENO BASHPID PPID UID EUID OPTIND PIPESTATUS",
                         name)) {
    return shell.state.has(name) || name == "PIPESTATUS" ? Value::unknown() : Value::number();
  }
  if (name.empty() || grammar::is_listed("- FUNCNAME DIRSTACK COPROC", name) || name.starts_with("BASH_") ||
      (name == "_" && !shell.uses_last_argument)) {
    return Value::unknown();
  }
  return std::nullopt;
}

Value look_up(Shell& shell, const std::string& name) {
  if (auto value = changing_value(shell, name)) return std::move(*value);
  if (is_name(name)) return shell.state.pick(name);
  if (name == "0") return shell.state.pick(key::shell_name);
  if (name == "@" || name == "*") return shell.state.pick(key::parameters);
  if (name == "#") return count_of(shell.state.pick(key::parameters));
  const std::optional<long> position = whole_number(name);
  return position > 0 ? single(shell.state.pick(key::parameters).item(*position - 1)) : Value::unknown();
}

// Cuts `segments` at the first unquoted `mark`, and returns what follows that.
std::optional<Segments> cut_at(Segments& segments, char mark) {
  for (auto segment = segments.begin(); segment != segments.end(); ++segment) {
    const std::size_t at = segment->kind == Kind::written ? segment->value.text.find(mark) : npos;
    if (at == npos) continue;
    Segments rest(segment, segments.end());
    rest.front().value.text.erase(0, at + 1);
    segment->value.text.resize(at);
    segments.erase(segment + 1, segments.end());
    return rest;
  }
  return std::nullopt;
}

class Expansion {
 public:
  Expansion(Shell& shell, const syntax::Parameter& parameter, bool quoted, const TrailPointer& trail)
      : shell_(shell), parameter_(parameter), operation_(parameter.operation), quoted_(quoted), trail_(trail) {}

  Segments expand() {
    select();
    if (parameter_.prefix == Prefix::indirect) follow();
    if (parameter_.prefix == Prefix::length) measure();
    if (grammar::is_listed(":- - := = :+ +", operation_)) return choose();
    if (operation_ == ":") {
      slice();
    } else if (!operation_.empty() || !parameter_.operand.parts.empty()) {
      transform();
    }
    return segments();
  }

 private:
  void forget() { value_ = Value::unknown(); }
  Segments operand() { return segments_of(shell_, parameter_.operand, trail_); }

  void select() {
    value_ = look_up(shell_, parameter_.name);
    std::string selector = parameter_.name;
    std::optional<long> index = 0;
    if (parameter_.subscript) {
      const Argument subscript = expand_text(shell_, *parameter_.subscript).word;
      selector = subscript.text;
      if (selector != "@" && selector != "*") index = evaluate(shell_, subscript);
    }
    is_list_ = selector == "@" || selector == "*";
    is_joined_ = selector == "*";
    if (is_list_) return;
    if (index && *index < 0 && value_.has_known_length()) *index += std::ssize(value_.items);
    value_ = index >= 0 ? single(value_.item(*index)) : Value::unknown();
  }

  void follow() {
    const Argument name = value_.item(0).value_or(Argument{});
    check_reference(shell_, name);
    const bool is_plain = !is_list_ && operation_ != "@" && operation_ != "*" &&
                          (is_name(name.text) || whole_number(name.text).has_value());
    value_ = is_plain ? single(look_up(shell_, name.text).item(0)) : Value::unknown();
    is_list_ = !is_plain;
  }

  void measure() {
    const Argument text = value_.item(0).value_or(Argument{});
    if (std::exchange(is_list_, false)) {
      value_ = count_of(value_);
    } else {
      value_ = text.is_known() && is_ascii(text.text) ? Value::of(std::to_string(text.text.size())) : Value::number();
    }
  }

  // Nothing if that cannot be told within the limit of readings.
  std::optional<bool> is_missing() {
    if (value_.items.empty()) return true;
    const bool counts_empty = operation_.starts_with(':');
    const Argument& first = value_.items[0];
    const bool may_be_empty = first.numbers == 0 && first.text.find_first_not_of(unknown_text) == npos;
    if (!first.may_split && (!counts_empty || !may_be_empty || value_.items.size() > 1)) return false;
    if (first.is_known()) return true;
    const std::optional<std::size_t> choice = shell_.state.choose(2);
    return choice ? std::optional(*choice == 1) : std::nullopt;
  }

  Segments choose() {
    const std::optional<bool> missing = is_missing();
    if (missing == operation_.ends_with('+')) return segments();
    Segments other = operand();
    if (operation_.ends_with('=')) {
      const std::string name = parameter_.prefix == Prefix::none ? parameter_.name : std::string{unknown_text};
      value_ = missing ? Value::of(join_segments(other).word) : Value::unknown();
      assign_by_name(shell_, {parameter_.subscript ? name + "[]" : name}, value_);
      return segments();
    }
    if (!missing) {
      forget();
      return segments();
    }
    for (Segment& segment : other) {
      if (segment.kind != Kind::gap && quoted_) segment.kind = Kind::quoted;
      if (segment.kind == Kind::written) segment.kind = Kind::expanded;
    }
    if (quoted_ && other.empty()) other.emplace_back();
    return other;
  }

  void slice() {
    const Argument bounds = join_segments(operand()).word;
    const std::size_t colon = bounds.text.find('?') == npos ? bounds.text.find(':') : npos;
    std::optional<long> start = evaluate(shell_, bounds.with_text(bounds.text.substr(0, colon)));
    std::optional<long> length = max_bytes;
    if (colon != npos) length = evaluate(shell_, bounds.with_text(bounds.text.substr(colon + 1)));
    if (!start || !length || !value_.has_known_length() || bounds.text.find('?') != npos) return forget();
    if (value_.items.empty() && !is_list_) return;
    if (is_list_ && !parameter_.subscript) value_.items.insert(value_.items.begin(), text_of(shell_, key::shell_name));
    if (!is_list_ && (!value_.items[0].is_known() || !is_ascii(value_.items[0].text))) return forget();
    if (is_list_ && parameter_.subscript && !value_.attributes.is_array) return forget();
    if (is_list_) return keep(value_.items, *start, *length);
    keep(value_.items[0].text, *start, *length);
  }

  template <typename Sequence>
  static void keep(Sequence& sequence, long start, long length) {
    const long size = std::ssize(sequence);
    if (start < 0) start += size;
    if (start < 0 || start > size) start = size;
    const long end = std::max(start, length < 0 ? size + length : start + std::min(length, size - start));
    sequence = Sequence(sequence.begin() + start, sequence.begin() + end);
  }

  void transform() {
    Segments first = operand();
    const std::optional<Segments> second = operation_.starts_with('/') ? cut_at(first, '/') : std::nullopt;
    const Field pattern = join_segments(first);
    const Argument replacement = second ? join_segments(*second).word : Argument{};
    if (operation_.ends_with('?')) return;
    if (value_.items.empty() && !is_list_) value_ = Value::of(std::string());
    for (Argument& item : value_.items) {
      if (operation_ == "@" && pattern.word.text == "P") {
        shell_.sink.lose_track("it expands a value as a prompt, which can run commands", trail_);
      }
      const bool is_known = item.is_known() && pattern.word.is_known() && replacement.is_known();
      const auto text = is_known ? apply(item.text, pattern.pattern, replacement.text) : std::nullopt;
      item = item.with_text(text.value_or(std::string{unknown_text}));
    }
  }

  std::optional<std::string> apply(const std::string& text, const std::string& pattern,
                                   const std::string& replacement) {
    if (grammar::is_listed("# ## % %%", operation_)) return trim(text, operation_, pattern, shell_.budget);
    if (grammar::is_listed("^ ^^ , ,,", operation_) && pattern.empty()) return change_case(text, operation_);
    if (!operation_.starts_with('/') || shell_.state.is_on("nocasematch")) return std::nullopt;
    // In `${x///}` the pattern is the slash.
    if (pattern.empty() && operation_ == "//") return std::nullopt;
    return substitute(text, operation_, pattern, replacement, shell_.budget);
  }

  Segments segments() {
    const Kind kind = quoted_ ? Kind::quoted : Kind::expanded;
    Argument glue{" "};
    if (is_joined_ && value_.items.size() > 1) {
      glue = {shell_.state.pick("IFS").item(0).value_or(glue).text.substr(0, 1)};
    }
    const bool is_one_word = !is_list_ || (is_joined_ && quoted_);
    Segments result;
    for (Argument& item : value_.items) {
      if (!result.empty()) result.push_back({is_one_word ? Kind::quoted : Kind::gap, glue});
      const bool is_blank = item.text == std::string{unknown_text};
      const std::string meaning = is_blank ? "known only at run time" : shortened(item.text);
      item.trail = extend(trail_,
                          "$" + parameter_.name + (is_list_ ? " holds " : " is ") +
                              (is_blank && is_list_ ? "values that are " + meaning : meaning),
                          item.trail);
      item.may_split = item.may_split && !is_one_word;
      result.push_back({kind, std::move(item)});
    }
    if (result.empty() && is_one_word) result.push_back({kind, {}});
    return result;
  }

  Shell& shell_;
  const syntax::Parameter& parameter_;
  const std::string& operation_;
  bool quoted_;
  const TrailPointer& trail_;
  Value value_;
  bool is_list_ = false;
  bool is_joined_ = false;
};

}  // namespace

Segments expand_parameter(Shell& shell, const syntax::Parameter& parameter, bool quoted, const TrailPointer& trail) {
  return Expansion(shell, parameter, quoted, trail).expand();
}

Argument text_of(Shell& shell, const std::string& name) {
  const std::optional<Value> changing = changing_value(shell, name);
  Argument text = (changing ? *changing : shell.state.pick(name)).item(0).value_or(Argument{});
  text.may_split = false;
  return text;
}

}  // namespace postern::policy::shell
