#include "policy/lint/edits.h"

#include <algorithm>

#include "grammar/text/text.h"

namespace postern::policy::lint {
namespace {

namespace syntax = grammar::gate;

constexpr std::string_view blanks = " \t\n";
constexpr std::size_t longest_line = 10'000;

Position position_at(const grammar::Source& source, std::size_t offset) {
  const grammar::Span span = source.span_of(std::string_view(source.text()).substr(offset, 0));
  return {span.line, span.column};
}

Position end_of(const syntax::Matcher& matcher) {
  const syntax::Word* last = matcher.second.empty() ? &matcher.first.back().word : &matcher.second.back();
  if (!matcher.qualifiers.empty()) last = &matcher.qualifiers.back().values.back();
  if (!matcher.conditions.empty()) {
    const syntax::Condition& condition = matcher.conditions.back();
    last = condition.values.empty() ? &condition.test : &condition.values.back();
  }
  return {last->span.line, last->span.column + last->span.length};
}

}  // namespace

std::size_t comment_start(std::string_view line) {
  bool in_string = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (in_string && line[i] == '\\') {
      ++i;
    } else if (line[i] == '"') {
      in_string = !in_string;
    } else if (!in_string && line[i] == '#' && (i == 0 || std::string_view(" \t\",[]").find(line[i - 1]) != npos)) {
      return i;
    }
  }
  return npos;
}

std::uint32_t last_line_of(const syntax::Statement& statement, const syntax::File& file) {
  const bool is_last = &statement == &file.statements.back();
  std::uint32_t number = is_last ? file.source->line_count() : (&statement + 1)->start.line - 1;
  for (; number > statement.start.line; --number) {
    const std::string_view line = file.source->line(number);
    if (line.find_first_not_of(blanks) != comment_start(line)) break;
  }
  return number;
}

std::optional<std::string_view> text_at(const grammar::Source& source, const grammar::Span& span) {
  return source.line(span.line).size() > longest_line ? std::nullopt : std::optional(source.at(span));
}

Fix remove_statement(const syntax::Statement& statement, const syntax::File& file) {
  const grammar::Source& source = *file.source;
  const std::string_view last = source.line(last_line_of(statement, file));
  const auto line_end = static_cast<std::size_t>(last.data() + last.size() - source.text().data());
  const Position end = line_end < source.text().size() ? Position{position_at(source, line_end).line + 1, 1}
                                                       : position_at(source, line_end);
  return {"Remove this statement", {{{statement.start.line, 1}, end, ""}}};
}

Fix remove_exception(const syntax::Rule& rule, std::size_t exception) {
  const syntax::Matcher& before = exception == 0 ? rule.matcher : rule.exceptions[exception - 1];
  return {"Remove this `except`", {{end_of(before), end_of(rule.exceptions[exception]), ""}}};
}

std::optional<Fix> remove_entry(const grammar::Source& source, const grammar::Span& span) {
  const std::optional<std::string_view> entry = text_at(source, span);
  if (!entry) return std::nullopt;
  const std::string_view text = source.text();
  auto start = static_cast<std::size_t>(entry->data() - text.data());
  std::size_t end = start + entry->size();
  const std::size_t before = text.find_last_not_of(blanks, start - 1);
  const std::size_t after = text.find_first_not_of(blanks, end);
  if (before == npos || after == npos || (text[before] != ',' && text[before] != '[')) return std::nullopt;
  if (text[after] == ',') {
    end = text.find_first_not_of(blanks, after + 1);
  } else if (text[before] == ',') {
    start = before;
  }
  return Fix{"Remove this entry", {{position_at(source, start), position_at(source, end), ""}}};
}

}  // namespace postern::policy::lint
