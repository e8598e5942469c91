// Any bytes as a settings file: it loads or has an error, and what `import` prints for it is the same policy.

#include "fuzz/target.h"
#include "policy/compile/compile.h"
#include "policy/compile/compile_text.h"
#include "policy/ir/canonical.h"
#include "policy/load/settings_files.h"

void try_input(std::string_view input) {
  using namespace postern::policy;
  const FileReader read = [&](const std::filesystem::path& path, std::size_t /*limit*/) {
    return FileContent{path, std::string(input)};
  };
  postern::grammar::Diagnostics diagnostics;
  const SettingsText text =
      read_settings({"/work/settings.json"}, Layer::user, Found::by_name, {"/work", "/home/u"}, read, diagnostics);
  const auto policy = compile({{.units = text.units}}, diagnostics);
  if (!policy) return require(!render(diagnostics).empty());
  require(canonical_form(*policy).json == canonical_form(*compile_text(policy_text(text.translation))).json);
}
