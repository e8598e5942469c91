#include "policy/load/settings_files.h"

#include <algorithm>
#include <iterator>

#include <fmt/core.h>

#include "grammar/text/text.h"

namespace postern::policy {
namespace {

namespace fs = std::filesystem;
using agent_settings::Owner;

bool overrides(const fs::path& path) {
  return path.filename() == "settings.local.json" || path.parent_path().filename() == "managed-settings.d";
}

Owner owner_of(const fs::path& path, const fs::path& folder, Layer layer, Found found, const Roots& roots) {
  if (layer == Layer::project) return Owner::project;
  if (layer != Layer::user) return Owner::managed;
  if (found == Found::standalone || path.filename() == ".srt-settings.json") return Owner::project;
  if (found == Found::in_layer_folder || folder == fs::path(roots.home) / ".claude") return Owner::user;
  return folder.filename() == ".claude" || folder.filename() == ".postern" ? Owner::project : Owner::unknown;
}

}  // namespace

bool is_settings_file(const fs::path& path) { return grammar::lower_case(path.extension().native()) == ".json"; }

SettingsText read_settings(const std::vector<fs::path>& paths, Layer layer, Found found, const Roots& roots,
                           const FileReader& read, grammar::Diagnostics& diagnostics) {
  std::vector<fs::path> ordered = paths;
  std::ranges::stable_partition(ordered, std::not_fn(overrides));
  SettingsText text;
  std::vector<agent_settings::File> files;
  for (const fs::path& path : ordered) {
    try {
      FileContent content = read(path, max_policy_bytes);
      if (content.bytes.size() > max_policy_bytes) {
        throw grammar::BadValue(fmt::format("this file is over the limit of {} MiB", max_policy_bytes >> 20));
      }
      if (std::ranges::find(text.units, content.identity, &Unit::identity) != text.units.end()) continue;
      std::error_code unreadable;
      const fs::path folder = fs::weakly_canonical(fs::absolute(path).parent_path(), unreadable);
      files.push_back({std::make_shared<const grammar::Source>(path.string(), std::move(content.bytes)),
                       owner_of(path, folder, layer, found, roots), folder, overrides(path)});
      text.units.push_back({content.identity});
    } catch (const grammar::BadValue& bad) {
      diagnostics.error(grammar::whole_file(path.string()), bad.what(), bad.help());
    }
  }
  text.translation = translate(files, roots, diagnostics);
  for (std::size_t i = 0; i < files.size(); ++i) text.units[i].syntax = syntax_of(files[i], text.translation);
  return text;
}

LayerText gather_both(Layer layer, std::vector<fs::path> paths, Found found, const Roots& roots, const FileReader& read,
                      grammar::Diagnostics& diagnostics) {
  std::vector<fs::path> settings;
  std::ranges::copy_if(paths, std::back_inserter(settings), is_settings_file);
  std::erase_if(paths, is_settings_file);
  LayerText text = gather(layer, paths, read, diagnostics);
  // These come last, so that what they only imply gives way to what a `.gate` file says.
  SettingsText from_settings = read_settings(settings, layer, found, roots, read, diagnostics);
  std::ranges::move(from_settings.units, std::back_inserter(text.units));
  return text;
}

}  // namespace postern::policy
