#include "sandbox/mounts/mounter.h"

#include <sys/stat.h>

#include <stdexcept>

#include <fmt/core.h>

#include "grammar/text/text.h"
#include "sandbox/mounts/git_view.h"
#include "sandbox/mounts/host_files.h"
#include "sandbox/mounts/placeholders.h"

namespace postern::sandbox {
namespace {

struct statx inspect(const Fd& file, std::string_view path) {
  struct statx status{};
  if (::statx(file.get(), "", AT_EMPTY_PATH, STATX_TYPE | STATX_MNT_ID, &status) != 0) fail_to("inspect", path);
  return status;
}

bool is_mount(const struct statx& status) { return (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0; }

// Yarn, Bazel and the agents stop at a settings file that they cannot open. Git goes by the folder's listing, which
// still has a socket, so it does not see the empty file that is mounted on one.
bool must_open(std::string_view path) {
  const auto name = last_name_of(path);
  return name == ".npmrc" || name == ".yarnrc" || name == ".yarnrc.yml" || name == ".bazelrc" ||
         path.ends_with("/.claude/settings.json") || path.ends_with("/.claude/settings.local.json") ||
         path.ends_with("/.codex/config.toml");
}

}  // namespace

Mounter::Mounter(const MountPlan& plan) : plan_(plan), root_(open_root()), backstage_(root_, plan.lists_passages) {
  for (const auto& [path, exposure] : plan.mounts) {
    if (plan.exposure_around(path) == Exposure::hidden && exposure != Exposure::hidden) reopened_.insert(path);
  }
  for (const auto& [path, exposure] : plan.mounts) {
    if (path.empty()) continue;
    if (plan.is_private(path) && std::ranges::count(private_folders, path) != 0 && exposure == Exposure::writable)
      continue;
    // A private folder starts out writable, whatever is around it.
    if (plan.is_cover(path) || (plan.is_private(path) && plan.exposure_around(path) != Exposure::hidden)) {
      cover(path);
    } else if (exposure != Exposure::hidden) {
      open_up(path);
    }
  }
  for (const auto& [path, text] : git_overlays(plan, root_)) {
    place(backstage_.file_holding(text, path), open_plainly(root_, path), path);
  }
  for (const auto& [path, text] : plan.overlays) {
    if (const Fd target = open_plainly(root_, path)) place(backstage_.file_holding(text, path), target, path);
  }
  pin_all();
}

std::vector<std::string> Mounter::repair() {
  std::vector<std::string> bare;
  for (const auto& [path, exposure] : plan_.mounts) {
    const auto holds_it = [&inner = path](const std::string& covered) { return is_within(covered, inner); };
    if (plan_.is_cover(path)) {
      if (cover(path)) bare.push_back(path);
    } else if (exposure != Exposure::hidden && std::ranges::any_of(bare, holds_it)) {
      open_up(path);
    }
  }
  if (std::ranges::any_of(bare, [](const std::string& path) { return path.ends_with("/config"); })) {
    for (const auto& [path, text] : git_overlays(plan_, root_)) {
      if (std::ranges::count(bare, path) > 0)
        place(backstage_.file_holding(text, path), open_plainly(root_, path), path);
    }
  }
  pin_all();
  return bare;
}

// Returns whether there was anything to do.
bool Mounter::cover(const std::string& path) {
  const Fd target = open_plainly(root_, path);
  if (!target && errno == EACCES) {
    hide_blocked_folder(path);
    return false;
  }
  if (!target && is_missing_error()) return false;
  if (!target && errno != ELOOP) fail_to("cover", path);
  if (!target || S_ISLNK(inspect(target, path).stx_mode)) {
    throw std::runtime_error(
        fmt::format("cannot cover {}: it has come to lead through a link", grammar::printable(path)));
  }
  const auto status = inspect(target, path);
  const auto last = placed_.find(path);
  if (last != placed_.end() && is_mount(status) && status.stx_mnt_id == last->second) return false;
  const bool hides = plan_.exposure_of(path) == Exposure::hidden;
  if (!hides && must_open(path) && is_placeholder(target)) {
    return place(backstage_.file_holding("", path), target, path);
  }
  return place(hides ? backstage_.stub(path, reopened_) : read_only_copy(target, path), target, path);
}

// What cannot be found stays as closed as its folder.
void Mounter::open_up(const std::string& path) {
  const Fd source = open_plainly(backstage_.original(), path);
  const Fd target = open_plainly(root_, path);
  if (!source || !target) return;
  const bool writable = plan_.exposure_of(path) == Exposure::writable;
  place(writable ? writable_copy(source, path) : read_only_copy(source, path), target, path);
}

// The kernel will not rename or remove a name that has a mount on it anywhere in the namespace. Pins go on the
// backstage's copy of the tree, since in the command's view they would make renames across them fail.
void Mounter::pin_all() {
  for (const auto& path : plan_.pins) {
    const Fd target = open_plainly(backstage_.original(), path);
    if (!target && !is_missing_error() && errno != EACCES) fail_to("pin", path);
    if (target && !is_mount(inspect(target, path))) attach(read_only_copy(target, path), target, path);
  }
}

// The command cannot get past such a folder either, unless it owns it and changes its mode.
void Mounter::hide_blocked_folder(std::string_view path) {
  Fd folder;
  while (!folder && !path.empty()) {
    path = parent_of(path);
    folder = open_plainly(root_, path);
  }
  if (path.empty()) fail_to("enter", path);
  const std::string name(path);
  place(backstage_.stub(name, {}), folder, name);
}

bool Mounter::place(const Fd& mount, const Fd& target, const std::string& path) {
  if (!attach(mount, target, path)) return false;
  placed_[path] = inspect(mount, path).stx_mnt_id;
  return true;
}

}  // namespace postern::sandbox
