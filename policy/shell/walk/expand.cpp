// A word's expansions, in bash's order: braces; tildes, parameters and substitutions; splitting; globs.
#include <algorithm>

#include "grammar/text/text.h"
#include "policy/shell/walk/braces.h"
#include "policy/shell/walk/shell.h"

namespace postern::policy::shell {
namespace {

using Kind = Segment::Kind;

// The length of the `name=` or `name+=` that `text` starts with, or 0.
std::size_t assignment_length(std::string_view text) {
  const std::size_t equals = text.find('=');
  if (equals == npos) return 0;
  const std::string_view name = text.substr(0, equals);
  return is_name(name.ends_with('+') ? name.substr(0, equals - 1) : name) ? equals + 1 : 0;
}

class WordExpander {
 public:
  WordExpander(Shell& shell, const TrailPointer& trail) : shell_(shell), trail_(trail) {}

  Segments expand(const Pieces& pieces, Tildes tildes, std::size_t value_start = 0) {
    const Level level(shell_.budget.depth);
    for (const Piece& piece : pieces) {
      const bool is_first = &piece == &pieces.front();
      if (piece.part != nullptr) {
        quoted_ = piece.part->quoted;
        std::visit([this](const auto& node) { add(node); }, piece.part->node);
      } else if (!is_first && lengthens_name(*(&piece - 1), piece.text)) {
        segments_.push_back({Kind::expanded, unknown_argument(nullptr)});
      } else {
        add_written(piece.text, is_first ? value_start : npos, tildes, &piece == &pieces.back());
      }
    }
    shell_.budget.words.spend(segments_.size());
    for (const Segment& segment : segments_) shell_.budget.bytes.spend(segment.value.text.size());
    return std::move(segments_);
  }

 private:
  // `$a{b,c}` is `$ab $ac`.
  static bool lengthens_name(const Piece& before, std::string_view text) {
    if (before.part == nullptr || before.part->quoted || text.empty()) return false;
    const auto* parameter = std::get_if<syntax::Parameter>(&before.part->node);
    return parameter != nullptr && !parameter->braced && is_name(parameter->name) && is_name_character(text[0]);
  }

  void add_text(Kind kind, std::string_view text) {
    if (!text.empty() || kind == Kind::quoted) segments_.push_back({kind, {std::string(text)}});
  }

  // A tilde is active at `start`, and in an assignment after each colon too.
  void add_written(std::string_view text, std::size_t start, Tildes tildes, bool ends_word) {
    const bool in_assignment = tildes == Tildes::as_in_assignment;
    std::size_t done = 0;
    for (std::size_t at = text.find('~'); at != npos; at = text.find('~', std::max(at + 1, done))) {
      const bool follows_colon = in_assignment && at > 0 && text[at - 1] == ':';
      if (at != start && !follows_colon) continue;
      const std::size_t end = std::min(text.find_first_of("/:", at), text.size());
      if (end == text.size() && !ends_word) break;
      add_text(Kind::written, text.substr(done, at - done));
      segments_.push_back({Kind::quoted, home_of(text.substr(at + 1, end - at - 1))});
      done = end;
    }
    add_text(Kind::written, text.substr(done));
  }

  Argument home_of(std::string_view user) {
    if (!user.empty() && user != "+" && user != "-") return unknown_argument(nullptr);
    const char* const other = user == "+" ? "PWD" : "OLDPWD";
    const auto folder = shell_.state.pick(user.empty() ? "HOME" : other).item(0);
    return folder ? Argument{folder->text} : unknown_argument(nullptr);
  }

  void add_value(Argument value) { segments_.push_back({quoted_ ? Kind::quoted : Kind::expanded, std::move(value)}); }

  void add(const syntax::Literal& literal) { add_text(Kind::quoted, literal.text); }

  void add(const syntax::Parameter& parameter) {
    for (Segment& segment : expand_parameter(shell_, parameter, quoted_, trail_)) {
      shell_.budget.bytes.spend(segment.value.text.size());
      segments_.push_back(std::move(segment));
    }
  }

  void add(const syntax::Substitution& substitution) {
    using enum syntax::Substitution::Kind;
    Argument output = capture(shell_, [&] {
      const Temporary tested(shell_.is_tested, true);
      if (substitution.kind == process_output) {
        shell_.input = unknown_argument(trail_);
        shell_.input_is_data = true;
      }
      walk_list(shell_, substitution.body);
    });
    if (substitution.kind != command) return add_text(Kind::quoted, "/dev/fd/63");
    output.text.erase(output.text.find_last_not_of('\n') + 1);
    output.trail = extend(trail_,
                          output.is_known() ? "the substitution gives " + shortened(output.text)
                                            : "what the substitution gives is known only at run time",
                          nullptr);
    add_value(std::move(output));
  }

  void add(const syntax::Arithmetic& arithmetic) {
    const std::optional<long> number = evaluate(shell_, expand_text(shell_, arithmetic.expression).word);
    add_value(number ? Argument{std::to_string(*number)} : Value::number().items[0]);
  }

  void add(const syntax::ExtendedGlob& glob) {
    add_text(Kind::written, std::string{glob.operation, '('});
    for (Segment& segment : segments_of(shell_, glob.patterns, trail_)) segments_.push_back(std::move(segment));
    add_text(Kind::written, ")");
  }

  void add(const syntax::Array& array) {
    const std::string before = join_segments(segments_).word.text;
    Arguments items = expand_array(shell_, array);
    shell_.arrays[before.substr(0, before.find_first_of("+="))] = std::move(items);
    add_text(Kind::quoted, std::string{'(', unknown_text, ')'});
  }

  Shell& shell_;
  const TrailPointer& trail_;
  Segments segments_;
  bool quoted_ = false;
};

void add_matches(Shell& shell, Field field, Arguments& result) {
  State& state = shell.state;
  if (!field.has_wildcard() || state.is_on("noglob")) return result.push_back(std::move(field.word));
  const GlobOptions options{state.is_on("dotglob") || state.has("GLOBIGNORE"), state.is_on("globstar"),
                            state.is_on("nocaseglob")};
  const TrailPointer& trail = field.word.trail;
  const auto matches = shell.files.glob(place_of(shell), field.pattern, options);
  if (!matches) {
    // What comes before the first wildcard is still known.
    std::string& text = field.word.text;
    text = text.substr(0, text.find_first_of("*?[@!+")) + unknown_text;
    return result.push_back({text, true, trail});
  }
  if (matches->empty() && !state.is_on("nullglob")) return result.push_back(std::move(field.word));
  shell.budget.words.spend(matches->size());
  for (const std::string& match : *matches) {
    result.push_back({match, false, extend(trail, shortened(field.word.text) + " matches " + match, trail)});
  }
}

void add_word(Shell& shell, const syntax::Word& word, bool declares, Arguments& result) {
  const TrailPointer trail = trail_of(shell, word.range);
  for (const Pieces& pieces : expand_braces(pieces_of(word), shell.budget)) {
    const std::size_t value_start = pieces.empty() ? 0 : assignment_length(pieces.front().text);
    const Segments segments =
        WordExpander(shell, trail)
            .expand(pieces, value_start > 0 ? Tildes::as_in_assignment : Tildes::at_start, value_start);
    if (declares && value_start > 0) {
      result.push_back(join_segments(segments).word);
      if (!result.back().trail) result.back().trail = trail;
      continue;
    }
    Argument separators;
    if (std::ranges::count(segments, Kind::expanded, &Segment::kind) > 0) {
      separators = shell.state.pick("IFS").item(0).value_or(Argument{" \t\n"});
    }
    for (Field& field : split_segments(segments, separators)) {
      shell.budget.words.spend(1);
      if (!field.word.trail) field.word.trail = trail;
      add_matches(shell, std::move(field), result);
    }
  }
}

bool has_index(const syntax::Word& element) {
  const auto literal = [](const syntax::Part& part) {
    const auto* text = std::get_if<syntax::Literal>(&part.node);
    return text != nullptr && !part.quoted ? std::string_view(text->text) : std::string_view();
  };
  return !element.parts.empty() && literal(element.parts[0]).starts_with('[') &&
         std::ranges::any_of(element.parts, [&](const auto& part) { return literal(part).find('=') != npos; });
}

}  // namespace

Arguments expand_words(Shell& shell, std::span<const syntax::Word> words) {
  Arguments result;
  for (const syntax::Word& word : words) add_word(shell, word, false, result);
  return result;
}

Arguments expand_declaration(Shell& shell, std::span<const syntax::Word> words) {
  Arguments result;
  for (const syntax::Word& word : words) add_word(shell, word, true, result);
  return result;
}

Arguments expand_array(Shell& shell, const syntax::Array& array) {
  Arguments items = expand_words(shell, array.elements);
  if (std::ranges::none_of(array.elements, has_index)) return items;
  for (const Argument& item : items) check_subscripts(shell, item);
  return Value::unknown().items;
}

Field expand_text(Shell& shell, const syntax::Word& word, Tildes tildes) {
  const TrailPointer trail = trail_of(shell, word.range);
  Field field = join_segments(WordExpander(shell, trail).expand(pieces_of(word), tildes));
  if (!field.word.trail) field.word.trail = trail;
  return field;
}

Segments segments_of(Shell& shell, const syntax::Word& word, const TrailPointer& trail) {
  return WordExpander(shell, trail).expand(pieces_of(word), Tildes::at_start);
}

}  // namespace postern::policy::shell
