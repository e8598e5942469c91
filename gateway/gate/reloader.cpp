#include "gateway/gate/reloader.h"

#include <algorithm>
#include <iterator>
#include <stdexcept>
#include <thread>

#include <fmt/core.h>

#include "grammar/text/text.h"
#include "policy/compile/compile.h"
#include "policy/compile/compile_text.h"
#include "policy/load/credential_flags.h"
#include "policy/load/hub_layer.h"

namespace postern::gateway {
namespace {

using Paths = std::vector<std::filesystem::path>;

// The first policy was read after this, so a file that has not changed since is as it was read.
const FileTime process_start = file_clock_now();

constexpr int max_load_attempts = 20;
constexpr std::chrono::milliseconds attempt_pause{3};

bool contains(const Paths& paths, const std::filesystem::path& path) {
  return std::ranges::find(paths, path) != paths.end();
}

Paths inputs_of(const policy::Loaded& loaded, Paths others = {}) {
  others.insert(others.end(), loaded.files.begin(), loaded.files.end());
  others.insert(others.end(), loaded.other_inputs.begin(), loaded.other_inputs.end());
  std::ranges::sort(others);
  others.erase(std::unique(others.begin(), others.end()), others.end());
  return others;
}

std::uint64_t last_hub_serial(const policy::Places& places) { return places.hub ? places.hub->last_serial() : 0; }

std::string shown(const std::filesystem::path& path) { return grammar::printable(path.string()); }

std::string rendered(const grammar::Diagnostics& diagnostics) {
  std::string text = grammar::render(diagnostics);
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

std::string digest_of_file_rules(const policy::Policy& whole) {
  policy::Policy::Parts parts;
  std::ranges::copy_if(whole.rules(), std::back_inserter(parts.rules),
                       [](const policy::Rule& rule) { return policy::is_file(rule.kind); });
  return policy::canonical_name(policy::Policy(std::move(parts))).digest;
}

}  // namespace

std::shared_ptr<const NamedPolicy> name_policy(std::shared_ptr<const policy::Policy> ir) {
  policy::CanonicalName canonical = policy::canonical_name(*ir);
  return std::make_shared<const NamedPolicy>(NamedPolicy{std::move(ir), std::move(canonical)});
}

Reloader::Reloader(policy::Places places, const policy::Loaded& loaded, std::shared_ptr<const NamedPolicy> named,
                   const GateOptions& options)
    : places_(std::move(places)),
      options_(options),
      first_policy_(loaded.policy),
      rulebook_(std::make_shared<const Rulebook>(std::move(named))),
      files_(loaded.files),
      project_(loaded.project),
      watched_(inputs_of(loaded)),
      watch_(watched_),
      must_load_(watch_.saw_change_since(process_start)),
      hub_serial_(last_hub_serial(places_)) {}

std::shared_ptr<const Rulebook> Reloader::current() {
  const std::scoped_lock lock(mutex_);
  if (must_load_ || watch_.has_changed()) reload();
  return rulebook_;
}

void Reloader::reload() {
  try {
    if (const std::optional<policy::Loaded> loaded = load_at_rest()) {
      require_complete(*loaded);
      options_.require_usable(*loaded->policy);
      return adopt(*loaded);
    }
  } catch (const std::exception& error) {
    keep_old_policy(error.what());
  }
  if (places_.hub) hold_to_hub_rules();
}

// Nothing that is wrong on this machine may keep the hub's new denies from a running agent.
void Reloader::hold_to_hub_rules() try {
  const policy::HubText text = places_.hub->read();
  if (places_.hub->last_serial() == hub_serial_) return;
  grammar::Diagnostics diagnostics;
  std::shared_ptr<const policy::Policy> alone = policy::compile({gather_hub(text, diagnostics)}, diagnostics);
  // Rules that this Postern cannot read could deny anything.
  if (!alone) alone = policy::compile_text("deny connect *\ndeny exec like \"*\"\ndeny tool *\n");
  rulebook_ = std::make_shared<const Rulebook>(rulebook_->tightened_by(name_policy(std::move(alone))));
  hub_serial_ = places_.hub->last_serial();
  options_.say(
      fmt::format("until that is mended, an action must also be allowed by the hub's rule set {} alone", hub_serial_));
} catch (const std::exception& error) {
  keep_old_policy(error.what());
}

// A load counts only if no file was being written before it, and none changed during it.
std::optional<policy::Loaded> Reloader::load_at_rest() {
  must_load_ = true;
  for (int attempt = 0; attempt < max_load_attempts; ++attempt) {
    const FileTime began = file_clock_now();
    watch_ = FileWatch(watched_);
    if (watch_.saw_change_since(began)) {
      std::this_thread::sleep_for(attempt_pause);
      continue;
    }
    if (const auto file = watch_.find_unfinished()) throw std::runtime_error(shown(*file) + " is still being written");
    policy::Loaded loaded = policy::load(places_);
    if (loaded.policy) {
      loaded.policy = policy::with_credentials(std::move(loaded.policy), policy::credential_flags_in(*first_policy_));
    }
    Paths inputs = inputs_of(loaded, files_);
    const bool all_were_watched = std::ranges::includes(watched_, inputs);
    watched_ = std::move(inputs);
    if (all_were_watched && !watch_.has_changed()) {
      must_load_ = false;
      return loaded;
    }
  }
  return std::nullopt;
}

void Reloader::require_complete(const policy::Loaded& loaded) const {
  if (!loaded.policy) throw std::runtime_error("the changed policy has errors\n" + rendered(loaded.diagnostics));
  // To the loader a layer without a file is just empty, and its denies would be gone.
  for (const std::filesystem::path& file : files_) {
    if (contains(loaded.other_inputs, file) && !contains(loaded.files, file)) {
      throw std::runtime_error(shown(file) + " is gone; to drop its rules, leave it empty");
    }
  }
  if (project_ == policy::ProjectTrust::trusted && loaded.project == policy::ProjectTrust::lapsed) {
    throw std::runtime_error(
        "the project's policy has changed since it was trusted; read it, then run `postern trust`");
  }
}

void Reloader::adopt(const policy::Loaded& loaded) {
  const std::shared_ptr<const NamedPolicy> named = name_policy(loaded.policy);
  const bool differs = named->canonical.digest != rulebook_->policies().back()->canonical.digest;
  const auto exposed = std::ranges::find_if(loaded.files, [this](const std::filesystem::path& file) {
    const bool is_signed = places_.hub && file == places_.hub->file();
    return !is_signed && options_.command_could_write(file);
  });
  if (exposed == loaded.files.end()) {
    rulebook_ = std::make_shared<const Rulebook>(named);
  } else if (differs) {
    if (rulebook_->policies().size() >= max_policies_in_force) {
      throw std::runtime_error("the policy has changed too often where the command can write; start the run again");
    }
    rulebook_ = std::make_shared<const Rulebook>(rulebook_->tightened_by(named));
    options_.say(
        fmt::format("the command could have written {}, so the changed policy can only tighten the old one. "
                    "To loosen it, start the run again, or keep the file where the command cannot write.",
                    shown(*exposed)));
  }
  files_ = loaded.files;
  project_ = loaded.project;
  const bool had_complained = !std::exchange(complaint_, {}).empty();
  const bool has_new_set = std::exchange(hub_serial_, last_hub_serial(places_)) != last_hub_serial(places_);
  if (!differs && !had_complained) return;

  if (!options_.quiet) {
    const std::string warnings = rendered(loaded.diagnostics);
    const std::string source = has_new_set ? fmt::format(", with the hub's rule set {}", hub_serial_) : "";
    options_.say(fmt::format("reloaded the policy{}{}{}", source, warnings.empty() ? "" : "\n", warnings));
  }
  if (options_.has_mounts && digest_of_file_rules(*loaded.policy) != digest_of_file_rules(*first_policy_)) {
    options_.say("the file rules have changed, but this run keeps those it began with; start it again to apply them");
  }
  for (const policy::SettingInfo& info : policy::setting_table()) {
    if (!options_.has_mounts || !(info.name.starts_with("sandbox.") || info.name == "network.capture")) continue;
    if (loaded.policy->settings().value(info.setting) == first_policy_->settings().value(info.setting)) continue;
    options_.say(
        fmt::format("`{}` has changed, but this run keeps its sandbox; start it again to apply that", info.name));
  }
}

void Reloader::keep_old_policy(const std::string& why) {
  if (std::exchange(complaint_, why) != why) options_.say("keeping the old policy: " + why);
}

}  // namespace postern::gateway
