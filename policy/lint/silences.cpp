// `# lint-ignore CODE, CODE: reason`, in a statement or above it.
#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "grammar/text/text.h"
#include "policy/lint/checks.h"
#include "policy/lint/edits.h"

namespace postern::policy::lint {
namespace {

namespace syntax = grammar::gate;

constexpr std::string_view marker = "lint-ignore";

// Whether these are found depends on the day or on the flags, so a comment may be of use on another run.
bool comes_and_goes(Code code) {
  return code == Code::expired || code == Code::ignored || code == Code::unenforceable || code == Code::undecided;
}

class Silences {
 public:
  explicit Silences(const syntax::File& file) : file_(file) {
    for (std::uint32_t number = 1; number <= file.source->line_count(); ++number) {
      std::string_view line = file.source->line(number);
      const std::size_t comment = comment_start(line);
      if (comment == npos) continue;
      line.remove_prefix(std::min(line.find_first_not_of("# \t", comment), line.size()));
      if (line.substr(0, line.find_first_of(" \t:")) == marker) read(line, number);
    }
  }

  bool silence(const Finding& finding) {
    const auto& [source, span] = finding.diagnostic.location;
    if (source != file_.source || finding.diagnostic.severity == grammar::Severity::error) return false;
    const auto found = by_statement_.find({statement_from(span.line), finding.code});
    if (found == by_statement_.end()) return false;
    found->second.is_used = true;
    return true;
  }

  Findings complaints(bool all_checks_ran) && {
    for (const auto& [key, silence] : by_statement_) {
      if (all_checks_ran && !silence.is_used && !comes_and_goes(key.second)) {
        complain(silence.word, fmt::format("there is no `{}` finding here to silence", silence.word),
                 "remove the comment, or move it to the line above its statement");
      }
    }
    return std::move(complaints_);
  }

 private:
  struct Silence {
    std::string_view word;
    bool is_used = false;
  };

  void read(std::string_view comment, std::uint32_t line) {
    const std::size_t colon = std::min(comment.find(':'), comment.size());
    const auto words = grammar::split(comment.substr(marker.size(), colon - marker.size()), ", \t");
    if (words.empty() || comment.find_first_not_of(": \t", colon) == npos) {
      return complain(comment, "this comment needs a code and a reason, and silences nothing",
                      "write `# lint-ignore CODE: REASON`");
    }
    for (const std::string_view word : words) {
      if (const auto code = code_named(word)) {
        by_statement_.try_emplace({statement_from(line), *code}, Silence{word});
      } else {
        complain(word, fmt::format("there is no finding named `{}`", word), suggest_code(word));
      }
    }
  }

  // The first statement that does not end before the line. Null if there is none.
  const syntax::Statement* statement_from(std::uint32_t line) const {
    const auto& all = file_.statements;
    const auto next = std::ranges::partition_point(all, [&](const auto& each) { return each.start.line <= line; });
    if (next != all.begin() && line <= last_line_of(*(next - 1), file_)) return &*(next - 1);
    return next != all.end() ? &*next : nullptr;
  }

  void complain(std::string_view part, std::string message, std::string help) {
    const grammar::Location location{file_.source, file_.source->span_of(part)};
    complaints_.push_back(
        {Code::bad_silence, {grammar::Severity::warning, location, std::move(message), std::move(help)}});
  }

  const syntax::File& file_;
  std::map<std::pair<const syntax::Statement*, Code>, Silence> by_statement_;
  Findings complaints_;
};

}  // namespace

void apply_silences(const Standalone& loaded, const Outline& outline, Findings& findings) {
  for (const Unit* unit : outline.units()) {
    const grammar::Source& source = *unit->syntax.source;
    if (is_settings(source) || source.text().find(marker) == npos) continue;
    Silences silences(unit->syntax);
    std::erase_if(findings, [&](const Finding& finding) { return silences.silence(finding); });
    std::ranges::move(std::move(silences).complaints(loaded.policy != nullptr), std::back_inserter(findings));
  }
}

}  // namespace postern::policy::lint
