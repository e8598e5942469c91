#include "sandbox/mounts/file_wall.h"

#include <sys/stat.h>

#include <optional>

#include <fmt/core.h>

#include "grammar/text/text.h"
#include "policy/ir/setting.h"
#include "sandbox/mounts/backstage.h"
#include "sandbox/mounts/host_files.h"
#include "sandbox/mounts/keeper.h"
#include "sandbox/mounts/placeholders.h"
#include "sandbox/mounts/policy_guard.h"
#include "sandbox/network/system_files.h"
#include "sandbox/plan/planner.h"
#include "sandbox/plan/repositories.h"

namespace postern::sandbox {
namespace {

// Makes a folder and those above it, through no link.
void make_folders(const Fd& root, std::string_view path, mode_t mode) {
  if (path.empty() || open_plainly(root, path)) return;
  make_folders(root, parent_of(path), mode);
  const Fd parent = open_plainly(root, parent_of(path));
  if (!parent || (::mkdirat(parent.get(), std::string(last_name_of(path)).c_str(), mode) != 0 && errno != EEXIST)) {
    fail_to("create", path);
  }
}

// A whole layer folder is read-only, so that its missing files need no placeholders for other runs to trip over.
OwnFiles own_files(const policy::Loaded& loaded, const policy::Places& places) {
  OwnFiles own{places.state, {places.managed_folder, places.user_folder, places.project_folder()}};
  own.policy_inputs.insert(own.policy_inputs.end(), loaded.files.begin(), loaded.files.end());
  own.policy_inputs.insert(own.policy_inputs.end(), loaded.other_inputs.begin(), loaded.other_inputs.end());
  std::erase(own.policy_inputs, "");
  return own;
}

}  // namespace

struct FileWall::Parts {
  void prepare_host(const Fd& root, const std::optional<Excerpt>& excerpt);
  void write_arguments(const Fd& root);
  void add_network(const Fd& root, const policy::Settings& settings);
  void lay_out(const Fd& root, const Excerpt& excerpt);
  void add(std::initializer_list<std::string_view> words) {
    arguments.insert(arguments.end(), words.begin(), words.end());
  }
  void add_own_folders();
  void add_import(const Fd& root, const std::string& path, std::string_view how);

  std::shared_ptr<const policy::Policy> policy;
  std::optional<Judge> judge;
  MountPlan plan;
  std::vector<std::string> arguments;
  std::vector<Fd> imports;
  std::string own_program;
  std::optional<PolicyGuard> guard;
  Placeholders placeholders;
  std::optional<Keeper> keeper;  // Last, so that it has ended the sandbox before the placeholders go.
};

void FileWall::Parts::prepare_host(const Fd& root, const std::optional<Excerpt>& excerpt) {
  for (const auto& folder : plan.new_folders) {
    if (excerpt && find_nearest(excerpt->folders, folder) == excerpt->folders.end()) continue;
    try {
      make_folders(root, folder, ACCESSPERMS);
    } catch (const std::system_error& error) {
      plan.warnings.push_back(fmt::format("{} cannot be written: {}", grammar::printable(folder), error.what()));
    }
  }
  for (const auto& path : plan.reserved) {
    if (!plan.is_private(path)) placeholders.reserve(path, plan.blanks.contains(path));
  }
}

void FileWall::Parts::add_own_folders() {
  add({"--dev", "/dev", "--dir", backstage_door, "--tmpfs", "/run", "--perms", "1777", "--tmpfs", "/tmp"});
}

void FileWall::Parts::add_import(const Fd& root, const std::string& path, std::string_view how) {
  imports.push_back(open_plainly(root, path));
  if (!imports.back()) fail_to("open", path);
  add({how, std::to_string(imports.back().get()), path});
}

// The plan's mounts outside these folders find nothing to be made on.
void FileWall::Parts::lay_out(const Fd& root, const Excerpt& excerpt) {
  plan.lists_passages = true;
  add_own_folders();
  for (const auto& path : excerpt.folders) {
    add_import(root, path, plan.exposure_of(path) == Exposure::writable ? "--bind-fd" : "--ro-bind-fd");
  }
  for (const SymbolicLink& link : excerpt.links) add({"--symlink", link.target, link.path});
  add({"--dir", "/proc", "--remount-ro", "/", "--chdir", "/"});
  own_program = spare_program_path;
  add_network_files(plan, root, false, own_program);
  for (const auto& [path, rewrite] : excerpt.rewritten) overlay(plan, root, path, rewrite);
}

// Bubblewrap takes quadratic time over its mounts, so it makes only those that need the host's tree or a new one.
void FileWall::Parts::write_arguments(const Fd& root) {
  add({plan.exposure_of("") == Exposure::writable ? "--bind" : "--ro-bind", "/", "/"});
  add_own_folders();
  for (const auto& path : plan.imports) add_import(root, path, "--ro-bind-fd");
  for (const auto& path : plan.reserved) {
    if (plan.is_private(path)) add({"--dir", path});
  }
  add({"--chdir", "/"});
}

void FileWall::Parts::add_network(const Fd& root, const policy::Settings& settings) {
  OwnProgram program = place_own_program(plan, root);
  own_program = program.path;
  add_network_files(plan, root, settings.enabled(policy::Setting::network_capture), own_program);
  if (!program.spare) return;
  arguments.insert(arguments.end(), {"--ro-bind-fd", std::to_string(program.spare.get()), own_program});
  imports.push_back(std::move(program.spare));
}

FileWall::FileWall(const policy::Loaded& loaded, const policy::Places& places, policy::Time now,
                   const policy::Fields& fields, const std::optional<Excerpt>& excerpt)
    : parts_(std::make_unique<Parts>()) {
  const Fd root = open_root();
  const HostSnapshot host;
  const OwnFiles own = own_files(loaded, places);
  // The state must be a real folder before it is covered: the log is about to be written there.
  if (const auto state = follow(host, own.state).end) make_folders(root, *state, S_IRWXU);
  parts_->policy = loaded.policy;
  parts_->plan = plan_mounts(parts_->judge.emplace(*loaded.policy, places.roots, now, fields), own, host);
  parts_->prepare_host(root, excerpt);
  if (excerpt) {
    parts_->lay_out(root, *excerpt);
  } else {
    parts_->write_arguments(root);
    parts_->add_network(root, loaded.policy->settings());
  }
  parts_->guard.emplace(parts_->plan, own.policy_inputs);
}

FileWall::~FileWall() = default;

const std::vector<std::string>& FileWall::bubblewrap_arguments() const { return parts_->arguments; }

std::vector<int> FileWall::descriptors() const {
  std::vector<int> numbers(parts_->imports.size());
  std::ranges::transform(parts_->imports, numbers.begin(), &Fd::get);
  return numbers;
}

const std::string& FileWall::own_program() const { return parts_->own_program; }

void FileWall::raise(pid_t init) { raise(init, plan()); }

void FileWall::raise(pid_t init, const MountPlan& inside) { parts_->keeper.emplace(inside, init); }

const MountPlan& FileWall::plan() const { return parts_->plan; }

const std::vector<std::string>& FileWall::warnings() const { return parts_->plan.warnings; }

std::vector<Incident> FileWall::incidents() {
  if (!parts_->keeper) return {};
  std::vector<Incident> incidents = parts_->keeper->finish();
  try {
    const Fd root = open_root();
    for (const auto& path : find_unprotected(*parts_->judge, parts_->plan, HostSnapshot())) {
      // A run in a folder further down has placeholders of its own.
      if (!is_placeholder(open_plainly(root, path))) incidents.push_back({Incident::Kind::appeared, path});
    }
  } catch (const std::exception& error) {
    incidents.push_back(
        {Incident::Kind::unwatched, "cannot look for new protected paths: " + grammar::printable(error.what())});
  }
  return incidents;
}

std::optional<std::string> FileWall::locked_git_config(const std::string& folder) const {
  const auto real = follow(HostSnapshot(), folder).end;
  const auto checkout = real && !parts_->plan.is_private(*real) ? checkout_around(HostSnapshot(), *real) : std::nullopt;
  if (!checkout) return std::nullopt;
  const std::string config = checkout->common_folder + "/config";
  return parts_->plan.is_cover(config) ? std::optional(config) : std::nullopt;
}

bool FileWall::could_have_written(const std::filesystem::path& file) const {
  return parts_->guard->could_have_written(std::filesystem::absolute(file));
}

}  // namespace postern::sandbox
