// What a policy in a `.postern` folder loses by being the project's layer.
#include <algorithm>
#include <filesystem>

#include <fmt/core.h>

#include "policy/compile/compile.h"
#include "policy/lint/checks.h"

namespace postern::policy::lint {
namespace {

using grammar::Diagnostic;

bool is_project(const std::filesystem::path& path) {
  std::error_code error;
  const std::filesystem::path whole = std::filesystem::absolute(path, error).lexically_normal();
  return whole.filename() == ".postern" || whole.parent_path().filename() == ".postern";
}

std::vector<Diagnostic> diagnostics_as_project(std::vector<LayerText> layers, bool is_trusted) {
  layers.back().layer = Layer::project;
  layers.back().trusted = is_trusted;
  grammar::Diagnostics diagnostics;
  compile(layers, diagnostics);
  return diagnostics.sorted();
}

std::vector<Diagnostic> without(std::vector<Diagnostic> all, const std::vector<Diagnostic>& known) {
  std::erase_if(all, [&](const Diagnostic& each) {
    return std::ranges::find(known, each.location, &Diagnostic::location) != known.end();
  });
  return all;
}

// A preset's statements have no place that the owner could look at, but for the `include`.
grammar::Location place_for(const grammar::Location& location, const Outline& outline) {
  const std::string& preset = location.source->name();
  if (!preset.starts_with("std:")) return location;
  std::optional<grammar::Location> first;  // For a preset that only another includes.
  for (const Written& each : outline.statements()) {
    const auto* include = each.as<grammar::gate::Include>();
    if (include == nullptr || !include->path.text.starts_with("std:")) continue;
    grammar::Location place{each.unit->syntax.source, include->path.span};
    if (include->path.text == preset) return place;
    if (!first) first = std::move(place);
  }
  return first.value_or(location);
}

}  // namespace

void check_project(const Case& subject, bool is_trusted, Findings& findings) {
  if (!is_project(subject.loaded.path)) return;
  const std::vector<Diagnostic> once_trusted = diagnostics_as_project(subject.loaded.layers, true);
  for (Diagnostic& each : without(once_trusted, subject.loaded.diagnostics.sorted())) {
    findings.push_back({Code::ignored, std::move(each)});
  }
  if (is_trusted) return;

  // One command mends them all, so they are one finding.
  const std::vector<Diagnostic> ignored = without(diagnostics_as_project(subject.loaded.layers, false), once_trusted);
  if (ignored.empty()) return;
  const bool is_cut_short = ignored.size() + once_trusted.size() >= grammar::Diagnostics::max_kept;
  const std::string others = fmt::format(" and {}{} more", is_cut_short ? "at least " : "", ignored.size() - 1);
  findings.push_back({Code::ignored,
                      {grammar::Severity::warning, place_for(ignored.front().location, subject.outline),
                       fmt::format("an untrusted project can only tighten, so this statement{} ignored until `postern "
                                   "trust` is run",
                                   ignored.size() > 1 ? others + " are" : " is"),
                       "if everyone who uses the project runs that, add `--trusted` to `postern lint`"}});
}

}  // namespace postern::policy::lint
