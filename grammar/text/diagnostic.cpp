#include "grammar/text/diagnostic.h"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "grammar/text/text.h"

namespace postern::grammar {
namespace {

// Takes `count` characters off the front of `text`.
std::string_view take(std::string_view& text, std::size_t count) {
  const std::string_view taken = first_characters(text, count);
  text.remove_prefix(taken.size());
  return taken;
}

std::string shown(std::string_view text) {
  std::string spaced(text);
  std::ranges::replace(spaced, '\t', ' ');
  return printable(spaced);
}

// What stands between `://` and `@` may be a password. Each of its characters becomes a star, so columns stay.
std::string without_logins(std::string_view line) {
  constexpr std::string_view scheme_end = "://";
  std::string result;
  for (std::size_t start = 0; (start = line.find(scheme_end)) != std::string_view::npos;) {
    result += line.substr(0, start + scheme_end.size());
    line.remove_prefix(start + scheme_end.size());
    const std::string_view word = line.substr(0, line.find_first_of(" \t"));
    const std::size_t at = word.rfind('@');
    const bool has_password = at != std::string_view::npos && word.find(':') < at;
    result += has_password ? std::string(count_characters(word.substr(0, at)), '*').append(word.substr(at))
                           : std::string(word);
    line.remove_prefix(word.size());
  }
  return result.append(line);
}

std::string abridged(std::string_view message) {
  constexpr std::size_t longest = 400;
  const std::string_view start = take(message, longest);
  return printable(start) + (message.empty() ? "" : "...");
}

}  // namespace

void Diagnostics::error(Location location, std::string message, std::string help) {
  add({Severity::error, std::move(location), std::move(message), std::move(help)}, distinct_errors_);
  ++errors_;
}

void Diagnostics::warning(Location location, std::string message, std::string help) {
  add({Severity::warning, std::move(location), std::move(message), std::move(help)}, distinct_warnings_);
}

void Diagnostics::add(Diagnostic diagnostic, std::size_t& count) {
  // A bad entry of a list is met once for each rule that uses the list.
  const auto is_same = [&](const Diagnostic& kept) {
    return kept.location == diagnostic.location && kept.message == diagnostic.message;
  };
  if (count > max_kept || std::ranges::any_of(kept_, is_same)) return;
  if (++count <= max_kept) kept_.push_back(std::move(diagnostic));
}

std::vector<Diagnostic> Diagnostics::sorted() const {
  std::map<const Source*, std::size_t> file_order;
  for (const Diagnostic& each : kept_) file_order.emplace(each.location.source.get(), file_order.size());
  std::vector<Diagnostic> result = kept_;
  std::ranges::stable_sort(result, {}, [&](const Diagnostic& each) {
    return std::tuple(file_order.at(each.location.source.get()), each.location.span.line, each.location.span.column);
  });
  return result;
}

std::string excerpt(const Location& location) {
  constexpr std::size_t context = 80;
  const Span& span = location.span;
  const std::string line = without_logins(location.source->line(span.line));
  std::string_view rest = line;

  const std::size_t preceding = std::max(span.column, 1U) - 1;
  const bool cut_start = !take(rest, preceding - std::min(preceding, context)).empty();
  const std::string before = (cut_start ? "..." : "") + shown(take(rest, std::min(preceding, context)));
  const std::string marked = shown(take(rest, std::min<std::size_t>(span.length, context)));
  const std::string after = shown(take(rest, context));

  const std::string number = fmt::format("{:>5}", span.line);
  return fmt::format("{} | {}{}{}{}\n", number, before, marked, after, rest.empty() ? "" : "...") +
         fmt::format("{:{}} | {}{:~<{}}\n", "", number.size(), std::string(count_characters(before), ' '), "^",
                     std::max<std::size_t>(count_characters(marked), 1));
}

std::string render(const Diagnostic& diagnostic) {
  const auto& [source, span] = diagnostic.location;
  std::string text = printable(source->name());
  if (span.line > 0) text += fmt::format(":{}:{}", span.line, span.column);
  text += fmt::format(": {}: {}\n", diagnostic.severity == Severity::error ? "error" : "warning",
                      abridged(diagnostic.message));
  if (span.line > 0) text += excerpt(diagnostic.location);
  if (!diagnostic.help.empty()) text += fmt::format("      = help: {}\n", abridged(diagnostic.help));
  return text;
}

std::string render(const Diagnostics& diagnostics) {
  std::string text;
  for (const Diagnostic& each : diagnostics.sorted()) text += render(each);
  if (diagnostics.has_dropped_some()) text += "... and more, which are not shown\n";
  return text;
}

bool check_encoding(const std::shared_ptr<const Source>& source, Diagnostics& diagnostics) {
  const std::string_view text = source->text();
  const auto at = [&](std::size_t offset) { return Location{source, source->span_of(text.substr(offset, 1))}; };

  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    diagnostics.error(at(0), "this file is UTF-16, not UTF-8", "save it as UTF-8");
  } else if (const auto invalid = find_invalid_utf8(text)) {
    diagnostics.error(at(*invalid), "invalid UTF-8", "save the file as UTF-8");
  } else if (const std::size_t nul = text.find('\0'); nul != std::string_view::npos) {
    diagnostics.error(at(nul), "a NUL byte in a text file", "save the file as UTF-8");
  } else if (const std::size_t cr = text.find('\r'); cr != std::string_view::npos) {
    // Editors disagree on whether it ends a line, so a comment could hide a rule from Postern or from a reviewer.
    diagnostics.error(at(cr), "a carriage return that no line feed follows", "save the file with LF or CRLF line ends");
  } else {
    return true;
  }
  return false;
}

}  // namespace postern::grammar
