#include "policy/load/standalone.h"

#include <algorithm>
#include <set>

#include "policy/compile/compile.h"
#include "policy/load/layer_folder.h"
#include "policy/load/settings_files.h"

namespace postern::policy {
namespace {

namespace fs = std::filesystem;

bool is_folder(const fs::path& path) {
  std::error_code error;
  return fs::is_directory(path, error);
}

bool has_managed_settings(const fs::path& path) {
  std::error_code error;
  return path.filename() == "managed-settings.json" || fs::exists(path / "managed-settings.json", error);
}

bool is_agent_folder(const fs::path& folder) {
  return folder.filename() == ".postern" || folder.filename() == ".claude";
}

// A run reads them only in the managed layer, which a project's folder never is.
DropIns drop_ins_of(const fs::path& folder) {
  return is_agent_folder((fs::absolute(folder) / "").lexically_normal().parent_path()) ? DropIns::ignored
                                                                                       : DropIns::read;
}

std::vector<fs::path> files_of(const fs::path& path, grammar::Diagnostics& diagnostics) {
  std::vector<fs::path> files{path};
  if (is_folder(path)) files = look_in_layer_folder(path, drop_ins_of(path), diagnostics).files;
  if (files.empty()) {
    diagnostics.error(grammar::whole_file(path.string()), "this folder holds no policy",
                      "a layer's folder has a policy.gate, a settings.json or a managed-settings.json");
  }
  return files;
}

bool is_searched(const fs::directory_entry& entry) {
  const std::string name = entry.path().filename();
  return !entry.is_symlink() && entry.is_directory() && name != "node_modules" &&
         (!name.starts_with('.') || is_agent_folder(name));
}

void search(const fs::path& folder, bool is_top, std::vector<fs::path>& found) {
  grammar::Diagnostics reported_when_loaded;
  const std::vector<fs::path> layer = look_in_layer_folder(folder, drop_ins_of(folder), reported_when_loaded).files;
  if (!layer.empty() && (is_top || is_agent_folder(folder) || !is_settings_file(layer.front()))) {
    found.push_back(folder.lexically_normal());
  }
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const fs::path& path = entry.path();
    if (is_searched(entry)) {
      search(path, false, found);
    } else if (path.extension() == ".gate" && path.filename() != "policy.gate" &&
               !path.filename().native().starts_with('.')) {
      found.push_back(path.lexically_normal());
    }
  }
}

std::string identity_of(const fs::path& path) {
  std::error_code error;
  return fs::weakly_canonical(path, error);
}

// The files of an include cycle include each other, and one of them must stay to report it.
void drop_parts(std::vector<Standalone>& policies) {
  std::set<std::string> included;
  std::vector<bool> is_part(policies.size());
  std::vector<std::size_t> order(policies.size());
  for (std::size_t i = 0; i < order.size(); ++i) order[i] = i;
  const auto units = [&](std::size_t i) -> const std::vector<Unit>& { return policies[i].layers.back().units; };
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t i) { return units(i).size(); });
  for (const std::size_t i : order) {
    is_part[i] = included.contains(identity_of(policies[i].path));
    for (const Unit& unit : units(i)) included.insert(unit.identity);
  }
  std::vector<Standalone> whole;
  for (std::size_t i = 0; i < policies.size(); ++i) {
    if (!is_part[i]) whole.push_back(std::move(policies[i]));
  }
  policies = std::move(whole);
}

}  // namespace

const Roots& standalone_roots() {
  static const Roots roots{"/workspace", "/home/user"};
  return roots;
}

Surroundings standalone_surroundings(Time time) { return {empty_file_system(), standalone_roots(), "", time}; }

Standalone load_standalone(const fs::path& path, const StandaloneOptions& options) {
  Standalone result{.path = path};
  const auto add_layer = [&](Layer layer, std::vector<fs::path> files) {
    result.layers.push_back(
        gather_both(layer, std::move(files), Found::standalone, standalone_roots(), options.read, result.diagnostics));
  };
  if (options.managed) add_layer(Layer::managed, files_of(*options.managed, result.diagnostics));
  std::vector<fs::path> files = files_of(path, result.diagnostics);
  files.insert(files.end(), options.beside.begin(), options.beside.end());
  add_layer(!options.managed && has_managed_settings(path) ? Layer::managed : options.layer, std::move(files));
  result.policy = compile(result.layers, result.diagnostics);
  return result;
}

std::vector<Standalone> load_each_standalone(const std::vector<fs::path>& paths, const StandaloneOptions& options) {
  std::vector<Standalone> all;
  for (const fs::path& path : paths) {
    std::vector<fs::path> found = is_folder(path) ? find_policies(path) : std::vector<fs::path>();
    if (found.empty()) found.push_back(path);
    std::vector<Standalone> policies;
    policies.reserve(found.size());
    for (const fs::path& each : found) policies.push_back(load_standalone(each, options));
    drop_parts(policies);
    std::ranges::move(policies, std::back_inserter(all));
  }
  return all;
}

std::vector<fs::path> find_policies(const fs::path& folder) {
  std::vector<fs::path> found;
  search(folder, true, found);
  std::ranges::sort(found);
  return found;
}

}  // namespace postern::policy
