#include "policy/load/load.h"

#include <algorithm>

#include <fmt/core.h>

#include "policy/compile/compile.h"
#include "policy/ir/canonical.h"
#include "policy/learn/observe.h"
#include "policy/load/files.h"
#include "policy/load/hub_layer.h"
#include "policy/load/layer_folder.h"
#include "policy/load/pin.h"
#include "policy/load/settings_files.h"

namespace postern::policy {
namespace {

namespace fs = std::filesystem;

bool is_in_effect(const grammar::gate::Statement& statement) {
  return !std::holds_alternative<grammar::gate::Version>(statement.node) &&
         !std::holds_alternative<grammar::gate::Expectation>(statement.node);
}

class Loader {
 public:
  explicit Loader(const Places& places) : places_(places) {}

  void add_machine_layers() {
    if (places_.hub) {
      loaded_.files.push_back(places_.hub->file());
      layers_.push_back(gather_hub(places_.hub->read(), loaded_.diagnostics));
    }
    add_layer(Layer::managed, files_in(places_.managed_folder));
    if (places_.policy_files.empty()) return add_layer(Layer::user, files_in(places_.user_folder));
    add_layer(Layer::user, places_.policy_files, Found::by_name);
  }

  void add_project_as_pinned() {
    const std::vector<fs::path> files = files_in(places_.project_folder());
    if (files.empty()) return;
    loaded_.other_inputs.push_back(pin_file(places_));
    const std::optional<Pin> pin = read_pin(places_);
    if (pin) {
      Loaded before = loaded_;
      const auto is_pinned = [&](const std::string& path) { return pin->contains(path); };
      if (add_project(files, is_pinned) == *pin) return;
      loaded_ = std::move(before);
      layers_.pop_back();
    }
    add_project(files, [](const std::string& /*path*/) { return false; });
    layers_.back().trusted = false;
    loaded_.project = pin ? ProjectTrust::lapsed : ProjectTrust::untrusted;
  }

  // Adds the project as trusted, and returns what it was loaded from.
  Pin add_project(const std::vector<fs::path>& files, const std::function<bool(const std::string&)>& may_lie_outside) {
    Pin seen;
    const FileReader read = [&](const fs::path& path, std::size_t limit) {
      // Errors quote what they read, so a repository must not be able to point them at a secret.
      std::error_code error;
      const std::string real = fs::weakly_canonical(path, error);
      if (!path_within(places_.roots.workspace, real) && !may_lie_outside(real)) {
        throw grammar::BadValue(fmt::format("{} lies outside the workspace", path.string()),
                                "a project's policy can load it only after `postern trust`");
      }
      FileContent content = read_and_note(path, limit);
      seen[content.identity] = digest_of(content.bytes);
      // Two links that swap their targets change the policy, and no file.
      const std::string named = fs::absolute(path).lexically_normal();
      if (named != content.identity) seen["link:" + named] = content.identity;
      return content;
    };
    layers_.push_back(
        gather_both(Layer::project, files, Found::in_layer_folder, places_.roots, read, loaded_.diagnostics));
    loaded_.project = ProjectTrust::trusted;
    return seen;
  }

  std::vector<fs::path> files_in(const fs::path& folder) {
    const DropIns drop_ins = folder == places_.managed_folder ? DropIns::read : DropIns::ignored;
    LayerFolder found = look_in_layer_folder(folder, drop_ins, loaded_.diagnostics);
    std::ranges::move(found.other_inputs, std::back_inserter(loaded_.other_inputs));
    return std::move(found.files);
  }

  std::vector<std::string> statements_of_last_layer() const {
    std::vector<std::string> texts;
    for (const Unit& unit : layers_.back().units) {
      for (const grammar::gate::Statement& statement : unit.syntax.statements) {
        if (is_in_effect(statement)) texts.push_back(statement.text);
      }
    }
    return texts;
  }

  Loaded finish() {
    loaded_.policy = compile(layers_, loaded_.diagnostics, LongLists::packed);
    if (loaded_.policy) warn_of_ended_rules();
    if (loaded_.policy && places_.observes) loaded_.policy = observing(loaded_.policy);
    return std::move(loaded_);
  }

 private:
  FileContent read_and_note(const fs::path& path, std::size_t limit) {
    loaded_.files.push_back(fs::absolute(path));
    return read_regular_file(path, limit);
  }

  void add_layer(Layer layer, const std::vector<fs::path>& files, Found found = Found::in_layer_folder) {
    const FileReader read = [&](const fs::path& path, std::size_t limit) { return read_and_note(path, limit); };
    layers_.push_back(gather_both(layer, files, found, places_.roots, read, loaded_.diagnostics));
  }

  void warn_of_ended_rules() {
    const auto check = [&, time = now()](const std::optional<Time>& until, const Origin& origin) {
      if (!until || time < *until) return;
      loaded_.diagnostics.warning(grammar::whole_file(fmt::format("{}:{}", origin.file, origin.line)),
                                  fmt::format("this ended on {}: {}", date_text(*until), origin.text));
    };
    for (const Rule& rule : loaded_.policy->rules()) {
      check(rule.until, rule.origin);
      for (const Exception& exception : rule.exceptions) {
        if (exception.waiver) check(exception.waiver->until, exception.waiver->origin);
      }
    }
  }

  const Places& places_;
  std::vector<LayerText> layers_;
  Loaded loaded_;
};

}  // namespace

Loaded load(const Places& places) {
  Loader loader(places);
  loader.add_machine_layers();
  loader.add_project_as_pinned();
  return loader.finish();
}

Loaded trust_project(const Places& places) {
  Loader loader(places);
  loader.add_machine_layers();
  const std::vector<fs::path> files = loader.files_in(places.project_folder());
  if (files.empty()) return loader.finish();
  const Pin pin = loader.add_project(files, [](const std::string& /*path*/) { return true; });
  Loaded loaded = loader.finish();
  loaded.trusted_statements = loader.statements_of_last_layer();
  if (loaded.policy) write_pin(places, pin);
  return loaded;
}

}  // namespace postern::policy
