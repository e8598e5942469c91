// Any bytes as a settings file: it loads or has an error, and what `import` prints for it is the same policy.
// They are also formatted, linted, and searched for registries as `init` does.
#include <nlohmann/json.hpp>

#include "fuzz/target.h"
#include "policy/compile/compile.h"
#include "policy/compile/compile_text.h"
#include "policy/format/format.h"
#include "policy/ir/canonical.h"
#include "policy/lint/lint.h"
#include "policy/lint/output.h"
#include "policy/load/settings_files.h"
#include "policy/starter/starter.h"
#include "policy/starter/survey.h"

namespace {

using namespace postern::policy;

std::optional<std::string> formatted(std::string text) {
  postern::grammar::Diagnostics diagnostics;
  return format_settings(std::make_shared<const postern::grammar::Source>("a.json", std::move(text)), diagnostics);
}

// A stranger may have written these files, and what `init` makes of them is trusted unread.
void as_configuration_of_tools(const std::string& text) {
  const starter::Machine machine{
      {"/work", "/home/u"},
      [&](const std::string& name) { return name.size() == text.size() % 32 ? text : ""; },
      [&](const std::filesystem::path& path) { return path.native().starts_with("/work") ? text : ""; }};
  const std::vector<starter::Remote> remotes = starter::survey(machine);
  if (remotes.empty()) return;
  const auto policy = compile_text(starter::make_starter(remotes).text);
  for (const Rule& rule : policy->rules()) {
    require(rule.verdict != Verdict::allow || rule.kind == RuleKind::http || rule.kind == RuleKind::fetch ||
            rule.origin.file != "policy.gate");
  }
}

void as_linted(const FileReader& read) {
  const std::vector<lint::Finding> findings = lint::lint(load_standalone("settings.json", {.read = read}), {});
  require((as_text(findings) + as_annotations(findings)).find_first_of("\x1b\r") == std::string::npos);
  require(nlohmann::json::accept(as_json(findings)) && nlohmann::json::accept(as_sarif(findings)));
}

void as_settings(std::string_view input) {
  const FileReader read = [&](const std::filesystem::path& path, std::size_t /*limit*/) {
    return FileContent{path, std::string(input)};
  };
  if (input.size() % 4 == 0) as_linted(read);
  postern::grammar::Diagnostics diagnostics;
  const SettingsText text =
      read_settings({"/work/settings.json"}, Layer::user, Found::by_name, {"/work", "/home/u"}, read, diagnostics);
  const auto policy = compile({{.units = text.units}}, diagnostics);
  if (!policy) return require(!render(diagnostics).empty());
  require(canonical_form(*policy).json == canonical_form(*compile_text(policy_text(text.translation))).json);
}

}  // namespace

void try_input(std::string_view input) {
  const std::string text(input);
  if (const auto once = formatted(text)) require(formatted(*once) == once);
  as_configuration_of_tools(text);
  as_settings(input);
}
