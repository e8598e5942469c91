#include "policy/shell/walk/fields.h"

#include <algorithm>
#include <utility>

#include "grammar/text/text.h"

namespace postern::policy::shell {
namespace {

void add_text(Field& field, std::string_view text, const Segment& from, bool only_numbers) {
  const bool quoted = from.kind == Segment::Kind::quoted;
  field.word.text += text;
  for (const char letter : text) {
    if (quoted && std::string_view("*?[]\\()|!^-&").find(letter) != npos) field.pattern += '\\';
    field.pattern += letter;
    if (letter != unknown_text) continue;
    field.word.numbers += only_numbers ? 1 : 0;
    field.word.may_split |= from.value.may_split || (from.kind == Segment::Kind::expanded && !only_numbers);
  }
  const TrailPointer& trail = from.value.trail;
  if (trail) field.word.trail = field.word.trail ? extend(trail, trail->step, field.word.trail) : trail;
}

void add_whole(Field& field, const Segment& segment) {
  add_text(field, segment.value.text, segment, segment.value.is_known_but_for_numbers());
}

class Splitter {
 public:
  explicit Splitter(const Argument& separators) : separators_(separators) {}

  void add(const Segment& segment) {
    if (segment.kind == Segment::Kind::gap) return finish();
    if (segment.kind != Segment::Kind::expanded) return add_whole(open(), segment);
    if (!separators_.is_known()) return add_whole(open(), {segment.kind, unknown_argument(segment.value.trail)});

    const bool only_numbers = segment.value.is_known_but_for_numbers();
    for (std::string_view rest = segment.value.text; !rest.empty();) {
      const std::string_view run = rest.substr(0, rest.find_first_of(separators_.text));
      if (run.empty()) {
        separate(rest.front());
      } else {
        add_text(open(), run, segment, only_numbers);
      }
      rest.remove_prefix(std::max<std::size_t>(1, run.size()));
    }
  }

  std::vector<Field> take() { return std::move(fields_); }

 private:
  Field& open() {
    if (!std::exchange(is_open_, true)) fields_.emplace_back();
    after_space_ = false;
    return fields_.back();
  }

  void finish() { is_open_ = after_space_ = false; }

  // White space around another separator belongs to it. Two others have an empty field between them.
  void separate(char separator) {
    if (separator == ' ' || separator == '\t' || separator == '\n') {
      after_space_ = std::exchange(is_open_, false) || after_space_;
      return;
    }
    if (!after_space_) open();
    finish();
  }

  const Argument& separators_;
  std::vector<Field> fields_;
  bool is_open_ = false;
  bool after_space_ = false;
};

}  // namespace

TrailPointer extend(const TrailPointer& word, std::string step, const TrailPointer& earlier) {
  constexpr int longest = 16;
  int length = 0;
  for (const Trail* trail = earlier.get(); trail != nullptr && length < longest; trail = trail->earlier.get()) ++length;
  return std::make_shared<const Trail>(
      Trail{word ? word->word : std::string_view(), std::move(step), length < longest ? earlier : nullptr});
}

std::string shortened(std::string_view text) {
  constexpr std::size_t longest = 120;
  return std::string(text.substr(0, longest)) + (text.size() > longest ? "..." : "");
}

Argument unknown_argument(TrailPointer trail, bool may_split) { return {{unknown_text}, may_split, std::move(trail)}; }

void append(Argument& text, const Argument& more) {
  text.text += more.text;
  text.numbers += more.numbers;
  if (!text.trail) text.trail = more.trail;
}

bool Field::has_wildcard() const {
  bool in_bracket = false;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const char letter = pattern[at];
    if (letter == '*' || letter == '?' || (letter == ']' && in_bracket)) return true;
    if (letter == '(' && at > 0 && std::string_view("@!+").find(pattern[at - 1]) != npos) return true;
    in_bracket = in_bracket || letter == '[';
    if (letter == '\\') ++at;
  }
  return false;
}

Field join_segments(const Segments& segments) {
  Field field;
  for (const Segment& segment : segments) add_whole(field, segment);
  field.word.may_split = false;
  return field;
}

std::vector<Field> split_segments(const Segments& segments, const Argument& separators) {
  Splitter splitter(separators);
  for (const Segment& segment : segments) splitter.add(segment);
  return splitter.take();
}

}  // namespace postern::policy::shell
