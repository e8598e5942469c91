#include "policy/editor/problems.h"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "grammar/text/text.h"

namespace postern::policy::editor {
namespace {

namespace fs = std::filesystem;
namespace syntax = grammar::gate;
using grammar::Diagnostic;
using grammar::Span;

QuickFix in_editor_terms(const lint::Fix& fix, const Text& text) {
  QuickFix result{grammar::printable(fix.title), {}};
  result.edits.reserve(fix.edits.size());
  for (const auto& [start, end, replacement] : fix.edits) {
    result.edits.push_back(
        {{text.position_of(start.line, start.column), text.position_of(end.line, end.column)}, replacement});
  }
  return result;
}

// The span may hold more than the slip: quotes, the `@` of a list, or the argument of a tool in a settings file.
std::optional<QuickFix> mend_slip(const Diagnostic& diagnostic, const Text& text) {
  constexpr std::string_view question = "did you mean `";
  const std::string& help = diagnostic.help;
  if (!help.starts_with(question) || !help.ends_with("`?")) return std::nullopt;
  const std::string meant = help.substr(question.size(), help.size() - question.size() - 2);
  Span span = diagnostic.location.span;
  std::string_view slip = text.at(span);
  if (slip.starts_with('"') || (slip.starts_with('@') && !meant.starts_with('@'))) {
    slip.remove_prefix(1);
    ++span.column;
  }
  slip = slip.substr(0, slip.find_first_of("\"("));
  if (slip == meant || !grammar::near_miss(slip, {meant})) return std::nullopt;
  span.length = grammar::count_characters(slip);
  return QuickFix{fmt::format("Change to `{}`", grammar::printable(meant)), {{text.range_of(span), meant}}};
}

// For each file that `file` brings in, however deep, the word in `file` that does so.
class Inclusions {
 public:
  explicit Inclusions(const View& view) {
    for (const Unit& unit : view.loaded.layers.back().units) units_[unit.identity] = &unit;
    const auto top = units_.find(identity_of_file(view.file));
    if (top == units_.end()) return;
    for (const syntax::Statement& statement : top->second->syntax.statements) {
      if (const syntax::Word* name = file_named_by(statement)) add(*top->second, *name, name->span);
    }
  }

  std::optional<Span> of(const std::string& file) const {
    const auto found = spans_.find(identity_of_file(file));
    return found == spans_.end() ? std::nullopt : std::optional(found->second);
  }

 private:
  static const syntax::Word* file_named_by(const syntax::Statement& statement) {
    if (const auto* include = std::get_if<syntax::Include>(&statement.node)) return &include->path;
    const auto* list = std::get_if<syntax::List>(&statement.node);
    return list != nullptr && list->file ? &*list->file : nullptr;
  }

  void add(const Unit& from, const syntax::Word& name, const Span& span) {
    const std::string identity = identity_of_file(fs::path(from.syntax.source->name()).parent_path() / name.text);
    const auto unit = units_.find(identity);
    if (!spans_.emplace(identity, span).second || unit == units_.end()) return;
    for (const syntax::Statement& statement : unit->second->syntax.statements) {
      if (const syntax::Word* next = file_named_by(statement)) add(*unit->second, *next, span);
    }
  }

  std::map<std::string, const Unit*> units_;
  std::map<std::string, Span> spans_;
};

}  // namespace

std::vector<Problem> problems_of(const Document& document, Workspace& workspace) {
  const View view = workspace.view_of(document);
  const Inclusions inclusions(view);
  const Text& text = document.text;
  std::vector<Problem> problems;
  for (const lint::Finding& finding : workspace.findings_of(view.loaded)) {
    const Diagnostic& diagnostic = finding.diagnostic;
    const auto& [source, span] = diagnostic.location;
    Problem problem{.severity = diagnostic.severity,
                    .code = info_of(finding.code).name,
                    .message = grammar::printable(diagnostic.message)};
    if (!diagnostic.help.empty()) problem.message += '\n' + grammar::printable(diagnostic.help);
    if (source->name() == view.file) {
      problem.range = text.range_of(span);
      problem.fix = finding.fix ? in_editor_terms(*finding.fix, text) : mend_slip(diagnostic, text);
    } else if (diagnostic.severity == grammar::Severity::error) {
      const std::optional<Span> named_at = inclusions.of(source->name());
      if (!named_at && view.loaded.path != document.path) continue;
      problem.range = text.range_of(named_at.value_or(Span{}));
      problem.message = fmt::format("{}:{}: {}", grammar::printable(source->name()), span.line, problem.message);
      problem.cause = workspace.link_to(diagnostic.location);
    } else {
      continue;
    }
    problems.push_back(std::move(problem));
  }
  return problems;
}

}  // namespace postern::policy::editor
