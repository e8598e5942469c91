#include "sandbox/plan/planner.h"

#include <span>
#include <stdexcept>

#include <fmt/core.h>

#include "grammar/text/text.h"
#include "sandbox/plan/imports.h"
#include "sandbox/plan/repositories.h"
#include "sandbox/plan/survey.h"

namespace postern::sandbox {
namespace {

std::string shown(std::string_view path) { return grammar::printable(spelled(path)); }

GitControls unwaived_git_controls(const Judge& judge, const Snapshot& snapshot, const Survey& found) {
  GitControls controls = find_git_controls(snapshot, std::string(judge.roots().folder(policy::Anchor::workspace)),
                                           std::string(judge.roots().folder(policy::Anchor::home)), found.git_signs);
  std::erase_if(controls.paths, [&](const auto& control) {
    const auto end = follow(snapshot, control.first).end;
    return end && judge.waives_protection_of(*end);
  });
  return controls;
}

class Planner {
 public:
  Planner(const Judge& judge, const Snapshot& snapshot)
      : judge_(judge),
        snapshot_(snapshot),
        workspace_(judge.roots().folder(policy::Anchor::workspace)),
        git_folder_(outer_git_folder(snapshot, workspace_)),
        plan_(plan_imports(judge, snapshot, git_folder_)),
        found_(survey(judge, snapshot, plan_)) {}

  MountPlan run(const OwnFiles& own) && {
    limit(own.state, Exposure::hidden);
    for (const auto& input : own.policy_inputs) limit(input, Exposure::read_only);
    plan_git();
    plan_blanks_for_yarn();
    close_what_was_not_seen();
    distrust_planted_links();
    plan_root();
    for (const auto& [path, point] : found_.points) plan_point(path, point);
    plan_folder_for_claude();
    for (const auto& [path, exposure] : plan_.mounts) pin_down_to(path);
    for (const auto& turn : found_.turns) {
      if (!plan_.is_private(turn)) pin_down_to(turn);
    }
    check_grants_through_links();
    check_workspace();
    return std::move(plan_);
  }

 private:
  // Caps the exposure of all that `name` leads to, whatever the rules say.
  void limit(const std::string& name, Exposure most) {
    const Route route = follow(snapshot_, name);
    found_.turns.insert(route.turns.begin(), route.turns.end());
    if (!route.end) return;
    Exposure& limit = limits_.try_emplace(*route.end, most).first->second;
    limit = std::min(limit, most);
    if (!plan_.is_private(*route.end)) found_.points[*route.end] = {snapshot_.kind_of(*route.end), true};
  }

  void plan_git() {
    if (!judge_.roots().workspace_is_writable() || !judge_.rule_on(workspace_ + "/.git").writable) git_folder_.reset();
    if (git_folder_) found_.points.try_emplace(*git_folder_, Point{FileKind::folder});
    const GitControls controls = unwaived_git_controls(judge_, snapshot_, found_);
    plan_.warnings.insert(plan_.warnings.end(), controls.warnings.begin(), controls.warnings.end());
    for (const auto& [name, stand_in] : controls.paths) {
      const auto end = follow(snapshot_, name).end;
      const FileKind kind = end ? snapshot_.kind_of(*end) : FileKind::link;
      if (kind == FileKind::unknown || (kind == FileKind::missing && stand_in == StandIn::nothing)) continue;
      limit(name, Exposure::read_only);
      if (end && stand_in == StandIn::blank) plan_.blanks.insert(*end);
      if (kind == FileKind::missing) reserve_protected_folders_above(*end);
    }
  }

  // Made only to hold a placeholder, such a folder would be open to the command.
  void reserve_protected_folders_above(std::string_view path) {
    for (std::string above(parent_of(path)); !above.empty() && snapshot_.kind_of(above) == FileKind::missing;
         above = std::string(parent_of(above))) {
      if (judge_.rule_on(above).ceiling != Exposure::writable) limit(above, Exposure::read_only);
    }
  }

  void plan_blanks_for_yarn() {
    if (!found_.uses_yarn) return;
    for (const auto* name : {".npmrc", ".yarnrc", ".yarnrc.yml"}) plan_.blanks.insert(child_of(workspace_, name));
  }

  // Claude Code stops to ask about a `.claude` that is no folder. A folder trips `git clean -d`, so other runs get
  // none.
  void plan_folder_for_claude() {
    const std::string folder = child_of(workspace_, ".claude");
    const bool may_run = judge_.rule_on(child_of(judge_.roots().folder(policy::Anchor::home), ".claude")).granted;
    if (may_run && snapshot_.kind_of(folder) == FileKind::missing && plan_.reserved.erase(folder) != 0) {
      plan_.reserved.insert(child_of(folder, ".postern"));
    }
  }

  // The command may be able to enter such a folder, or to change its mode.
  void close_what_was_not_seen() {
    for (const auto& folder : found_.unsearched) limit(folder, Exposure::hidden);
    for (const auto& folder : found_.unlisted) {
      limit(folder, Exposure::hidden);
      plan_.warnings.push_back(
          fmt::format("{} is hidden: it cannot be listed, and a denied path may be inside it", shown(folder)));
    }
  }

  // An earlier run may have made a link wherever this one could, so such a link carries no grant.
  void distrust_planted_links() {
    std::set<const Alias*> planted;
    const auto is_exposed = [&](const std::string& turn) {
      return is_within(workspace_, turn) || plan_.is_private(turn) ||
             exposure_of(parent_of(turn)) == Exposure::writable;
    };
    for (const auto& [target, aliases] : found_.aliases) {
      for (const Alias& alias : aliases) {
        if (std::ranges::any_of(alias.turns, is_exposed)) planted.insert(&alias);
      }
    }
    planted_ = std::move(planted);
  }

  // The strictest that any of the path's names gets.
  Exposure exposure_of(std::string_view path) const {
    const Ruling own = judge_.rule_on(path);
    Exposure ceiling = own.ceiling;
    const bool is_private = plan_.is_private(path);
    // The default that lets /tmp be written speaks of the sandbox's own, even if the host's is the home folder.
    const bool in_workspace = is_within(workspace_, path) && own.writable && judge_.roots().workspace_is_writable();
    const bool in_git_folder = git_folder_ && is_within(*git_folder_, path);
    bool writable = own.granted || in_workspace || in_git_folder || (is_private && is_within("/tmp", path));
    for (auto above = path; !is_private; above = parent_of(above)) {
      if (const auto limit = limits_.find(above); limit != limits_.end()) ceiling = std::min(ceiling, limit->second);
      for (const Alias& alias : aliases_of(above)) {
        const Ruling other = judge_.rule_on(alias.name + std::string(path.substr(above.size())));
        ceiling = std::min(ceiling, other.ceiling);
        writable = writable || (other.granted && !planted_.contains(&alias));
      }
      if (above.empty()) break;
    }
    return std::min(ceiling, writable ? Exposure::writable : Exposure::read_only);
  }

  std::span<const Alias> aliases_of(std::string_view path) const {
    const auto found = found_.aliases.find(path);
    return found == found_.aliases.end() ? std::span<const Alias>() : found->second;
  }

  // Nothing can be mounted over the root, so a hidden one is hidden entry by entry.
  void plan_root() {
    const Exposure exposure = exposure_of("");
    plan_.mounts[""] = std::max(exposure, Exposure::read_only);
    if (exposure == Exposure::writable) limit("/sys", Exposure::read_only);
    if (exposure != Exposure::hidden) return;
    const auto entries = snapshot_.list("");
    if (!entries) throw std::runtime_error("cannot list /, which the policy hides");
    for (const auto& [name, kind] : *entries) found_.points.try_emplace(child_of("", name), Point{kind});
  }

  void plan_point(const std::string& path, const Point& point) {
    if (path.empty() || is_kernel_path(path)) return;
    // Shared memory is no file that a rule means, and programs break without it.
    const Exposure exposure = path == "/dev/shm" && plan_.is_private(path) ? Exposure::writable : exposure_of(path);
    const Exposure around = plan_.exposure_around(path);
    const bool is_boundary = plan_.imports.contains(path) || std::ranges::count(private_folders, path) != 0;
    if (exposure == around && !is_boundary) return;
    // A link is judged where it leads. It needs a mount only to be seen in a hidden folder.
    if (point.kind == FileKind::link && around != Exposure::hidden) return;

    if (exposure < around && around == Exposure::writable) {
      if (point.kind == FileKind::missing && !point.claimed) return;
      if (point.claimed) plan_.reserved.insert(path);
    } else if (exposure >= around && point.kind == FileKind::missing) {
      if (exposure != Exposure::writable || !point.claimed || !plan_new_folder(path)) return;
    }
    plan_.mounts[path] = exposure;
  }

  bool plan_new_folder(const std::string& path) {
    if (plan_.is_private(path)) return false;
    if (looks_like_folder(path)) return plan_.new_folders.insert(path).second;
    plan_.warnings.push_back(fmt::format(
        "{} cannot be written, since it does not exist and may be meant as a file: create it first", shown(path)));
    return false;
  }

  void pin_down_to(std::string_view path) {
    for (; !path.empty(); path = parent_of(path)) {
      if (plan_.mounts.contains(path) || is_kernel_path(path)) continue;
      if (plan_.exposure_around(path) == Exposure::writable && !plan_.pins.emplace(path).second) return;
    }
  }

  void check_grants_through_links() {
    for (const auto& [target, aliases] : found_.aliases) {
      if (!plan_.is_private(target) && plan_.exposure_of(target) == Exposure::writable) continue;
      for (const Alias& alias : aliases) {
        const bool is_cut = planted_.contains(&alias) || plan_.is_private(target);
        if (!is_cut || !alias.is_granted) continue;
        plan_.warnings.push_back(fmt::format(
            "`allow write` does not follow the link {} to {}, {}. If you mean it, allow that path by its own name",
            shown(alias.name), shown(target),
            planted_.contains(&alias) ? "since a sandboxed command could have made it" : "which the sandbox replaces"));
      }
    }
  }

  void check_workspace() const {
    if (plan_.exposure_of(workspace_) != Exposure::hidden) return;
    std::string cause = "a `deny read` covers it (see `postern check read .`)";
    if (const auto limit = find_nearest(limits_, workspace_); limit != limits_.end()) {
      cause = fmt::format("it is in {}, which holds Postern's state or cannot be listed", shown(limit->first));
    } else if (const auto linked = find_nearest(found_.aliases, workspace_); linked != found_.aliases.end()) {
      cause = fmt::format("{} may not be read, and is a link to {}", shown(linked->second.front().name),
                          shown(linked->first));
    }
    throw std::runtime_error(fmt::format("the workspace {} would be hidden: {}", shown(workspace_), cause));
  }

  const Judge& judge_;
  const Snapshot& snapshot_;
  std::string workspace_;
  std::optional<std::string> git_folder_;  // Outside the workspace, and as writable as its `.git` would be.
  MountPlan plan_;
  Survey found_;
  PathMap<Exposure> limits_;
  std::set<const Alias*> planted_;
};

}  // namespace

MountPlan plan_mounts(const Judge& judge, const OwnFiles& own, const Snapshot& snapshot) {
  return Planner(judge, snapshot).run(own);
}

PathSet find_unprotected(const Judge& judge, const MountPlan& plan, const Snapshot& snapshot) {
  const Survey found = survey_protected(judge, snapshot, plan);
  PathSet paths = found.unlisted;
  paths.insert(found.unsearched.begin(), found.unsearched.end());
  for (const auto& [path, point] : found.points) {
    if (point.kind != FileKind::missing && judge.rule_on(path).ceiling != Exposure::writable) paths.insert(path);
  }
  for (const auto& [name, stand_in] : unwaived_git_controls(judge, snapshot, found).paths) {
    const auto end = follow(snapshot, name).end;
    if (end && snapshot.kind_of(*end) != FileKind::missing) paths.insert(*end);
  }
  std::erase_if(paths, [&](const std::string& path) {
    const bool is_held_link = plan.pins.contains(path) && snapshot.kind_of(path) == FileKind::link;
    return plan.is_private(path) || plan.exposure_of(path) != Exposure::writable || is_held_link;
  });
  return paths;
}

}  // namespace postern::sandbox
