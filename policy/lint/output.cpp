#include "policy/lint/output.h"

#include <algorithm>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "grammar/text/text.h"
#include "policy/net/percent.h"

namespace postern::policy::lint {
namespace {

using grammar::printable;
using nlohmann::json;

std::string_view severity_of(const Finding& finding) {
  return finding.diagnostic.severity == grammar::Severity::error ? "error" : "warning";
}

const std::string& file_of(const Finding& finding) { return finding.diagnostic.location.source->name(); }

std::string with_help(const grammar::Diagnostic& diagnostic) {
  return printable(diagnostic.message) + (diagnostic.help.empty() ? "" : "\nHelp: " + printable(diagnostic.help));
}

std::string line_of(const json& value) {
  return value.dump(-1, ' ', /*ensure_ascii=*/true, json::error_handler_t::replace) + "\n";
}

// The runner decodes only these, and a colon and a comma only in a property.
bool is_plain_in_message(char c) { return c != '%' && c != '\r' && c != '\n'; }
bool is_plain_in_property(char c) { return is_plain_in_message(c) && c != ':' && c != ','; }

json fix_json(const Fix& fix) {
  json edits = json::array();
  for (const auto& [start, end, text] : fix.edits) {
    edits.push_back({{"line", start.line},
                     {"column", start.column},
                     {"end_line", end.line},
                     {"end_column", end.column},
                     {"text", text}});
  }
  return {{"title", fix.title}, {"edits", std::move(edits)}};
}

json sarif_text(std::string_view text) { return {{"text", text}}; }

// In a result's message, a single brace would start a placeholder.
json sarif_message(std::string_view text) {
  std::string doubled;
  for (const char c : text) doubled.append(c == '{' || c == '}' ? 2 : 1, c);
  return sarif_text(doubled);
}

json sarif_file(const Finding& finding) {
  const std::string path = percent_encoded_path(file_of(finding));
  return {{"uri", path.starts_with('/') ? "file://" + path : path}};
}

json sarif_region(Position start, Position end) {
  return {{"startLine", start.line}, {"startColumn", start.column}, {"endLine", end.line}, {"endColumn", end.column}};
}

json sarif_fix(const Finding& finding, const Fix& fix) {
  json replacements = json::array();
  for (const auto& [start, end, text] : fix.edits) {
    replacements.push_back({{"deletedRegion", sarif_region(start, end)}, {"insertedContent", sarif_text(text)}});
  }
  json change{{"artifactLocation", sarif_file(finding)}, {"replacements", std::move(replacements)}};
  return {{"description", sarif_message(fix.title)}, {"artifactChanges", json::array({std::move(change)})}};
}

json sarif_result(const Finding& finding) {
  json place{{"artifactLocation", sarif_file(finding)}};
  if (const auto& [line, column, length] = finding.diagnostic.location.span; line > 0) {
    place["region"] = sarif_region({line, column}, {line, column + length});
  }
  json result{{"ruleId", info_of(finding.code).name},
              {"ruleIndex", static_cast<int>(finding.code)},
              {"level", severity_of(finding)},
              {"message", sarif_message(with_help(finding.diagnostic))},
              {"locations", json::array({json{{"physicalLocation", std::move(place)}}})}};
  if (finding.fix) result["fixes"] = json::array({sarif_fix(finding, *finding.fix)});
  return result;
}

}  // namespace

std::string as_text(const std::vector<Finding>& findings) {
  std::string text;
  for (const Finding& finding : findings) {
    std::string block = render(finding.diagnostic);
    text += block.insert(block.find('\n'), fmt::format(" [{}]", info_of(finding.code).name));
    if (finding.fix && finding.diagnostic.help.empty()) {
      text += fmt::format("      = fix: {}\n", printable(finding.fix->title));
    }
  }
  return text;
}

std::string as_json(const std::vector<Finding>& findings) {
  json list = json::array();
  for (const Finding& finding : findings) {
    const grammar::Diagnostic& diagnostic = finding.diagnostic;
    const grammar::Span& span = diagnostic.location.span;
    list.push_back({{"code", info_of(finding.code).name},
                    {"severity", severity_of(finding)},
                    {"file", file_of(finding)},
                    {"line", span.line},
                    {"column", span.column},
                    {"end_column", span.column + span.length},
                    {"message", diagnostic.message},
                    {"help", diagnostic.help.empty() ? json() : json(diagnostic.help)},
                    {"fix", finding.fix ? fix_json(*finding.fix) : json()}});
  }
  return line_of({{"findings", std::move(list)}});
}

std::string as_annotations(const std::vector<Finding>& findings) {
  std::string text;
  for (const Finding& finding : findings) {
    const auto& [line, column, length] = finding.diagnostic.location.span;
    const std::string place =
        line > 0 ? fmt::format(",line={},col={},endColumn={}", line, column, column + length) : std::string();
    text +=
        fmt::format("::{} file={}{},title={}::{}\n", severity_of(finding),
                    percent_encoded(printable(file_of(finding)), is_plain_in_property), place,
                    info_of(finding.code).name, percent_encoded(with_help(finding.diagnostic), is_plain_in_message));
  }
  return text;
}

std::string as_sarif(const std::vector<Finding>& findings) {
  json rules = json::array();
  for (const CodeInfo& info : code_table()) {
    rules.push_back(
        {{"id", info.name}, {"shortDescription", sarif_text(info.summary)}, {"help", sarif_text(info.explanation)}});
  }
  json results = json::array();
  for (const Finding& finding : findings) results.push_back(sarif_result(finding));
  json run{{"tool", {{"driver", {{"name", "postern"}, {"rules", std::move(rules)}}}}},
           {"columnKind", "unicodeCodePoints"},
           {"results", std::move(results)}};
  return line_of({{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
                  {"version", "2.1.0"},
                  {"runs", json::array({std::move(run)})}});
}

}  // namespace postern::policy::lint
