#include "policy/load/layer_folder.h"

#include <algorithm>

#include "policy/load/settings_files.h"

namespace postern::policy {
namespace {

namespace fs = std::filesystem;

// A file that cannot be looked at counts as there, so that it is an error and not a missing layer.
bool is_there(const fs::path& path) {
  std::error_code error;
  return fs::symlink_status(path, error).type() != fs::file_type::not_found;
}

void add_drop_ins(const fs::path& folder, std::vector<fs::path>& files, grammar::Diagnostics& diagnostics) {
  if (!is_there(folder)) return;
  const auto first = std::ssize(files);
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    const fs::path& path = entry.path();
    if (is_settings_file(path) && !path.filename().native().starts_with('.')) files.push_back(path);
  }
  if (error) {
    diagnostics.error(grammar::whole_file(folder), "cannot list this folder: " + error.message());
  }
  std::sort(files.begin() + first, files.end());
}

}  // namespace

LayerFolder look_in_layer_folder(const fs::path& folder, DropIns drop_ins, grammar::Diagnostics& diagnostics) {
  LayerFolder found;
  for (const char* name : {"policy.gate", "managed-settings.json", "settings.json", "settings.local.json"}) {
    (is_there(folder / name) ? found.files : found.other_inputs).push_back(folder / name);
  }
  if (drop_ins == DropIns::read) {
    found.other_inputs.push_back(folder / "managed-settings.d");
    add_drop_ins(found.other_inputs.back(), found.files, diagnostics);
  }
  return found;
}

}  // namespace postern::policy
