#include "sandbox/container/inner_plan.h"

#include <algorithm>

#include "sandbox/container/stage.h"
#include "sandbox/mounts/backstage.h"
#include "sandbox/network/system_files.h"
#include "sandbox/plan/planner.h"

namespace postern::sandbox::container {
namespace {

void move_folder(const MountPlan& host, const SharedFolder& folder, MountPlan& inside) {
  const Exposure most = folder.guest == guest_workspace ? Exposure::writable : Exposure::read_only;
  const auto moved = [&](const std::string& path) { return folder.guest + path.substr(folder.host.size()); };
  inside.mounts[folder.guest] = std::min(host.exposure_of(folder.host), most);
  for (const auto& [path, exposure] : entries_inside(host.mounts, folder.host)) {
    inside.mounts[moved(path)] = std::min(exposure, most);
  }
  for (const std::string& path : entries_inside(host.pins, folder.host)) inside.pins.insert(moved(path));
}

bool hides_absolute_path(const policy::Rule& rule) {
  return rule.kind == policy::RuleKind::read && rule.verdict != policy::Verdict::allow &&
         std::ranges::any_of(rule.matcher.patterns, [](const policy::Pattern& pattern) {
           return std::get<policy::FilePattern>(pattern).anchor == policy::Anchor::root;
         });
}

bool is_in_image(std::string_view path) {
  const auto holds = [&](std::string_view folder) { return is_within(folder, path); };
  return !path.empty() && std::ranges::none_of(scratch_folders, holds) &&
         std::ranges::none_of(std::array{guest_workspace, guest_tools, "/dev", "/proc"}, holds);
}

}  // namespace

MountPlan moved_inside(const MountPlan& host, const Guest& guest) {
  MountPlan inside{.mounts = {{"", Exposure::read_only}}};
  for (const SharedFolder& folder : guest.shared) move_folder(host, folder, inside);
  return inside;
}

void hide_in_image(MountPlan& plan, const Judge& judge, const Snapshot& image) {
  if (std::ranges::none_of(judge.policy().rules(), hides_absolute_path)) return;
  const MountPlan whole = plan_mounts(judge, {.state = std::string(backstage_door)}, image);
  for (const auto& [path, exposure] : whole.mounts) {
    if (is_in_image(path)) plan.mounts[path] = std::min(exposure, Exposure::read_only);
  }
  for (const char* folder : scratch_folders) {
    if (plan.exposure_of(folder) == Exposure::hidden) plan.mounts[folder] = Exposure::writable;
  }
}

void add_system_files(MountPlan& plan, const Snapshot& image) {
  const auto rewrite = [&](std::string_view name, const Rewrite& with) {
    const std::optional<std::string> path = follow(image, name).end;
    if (!path || !is_in_image(*path) || plan.exposure_of(*path) == Exposure::hidden) return;
    if (const std::optional<std::string> text = image.text_of(*path)) plan.overlays[*path] = with(*text);
  };
  rewrite("/etc/passwd", passwd_with_agent);
  rewrite("/etc/group", group_with_agent);
  rewrite("/etc/hosts", loopback_hosts);
  rewrite("/etc/resolv.conf", [](std::string_view /*image's*/) { return std::string(resolver_config); });
  rewrite("/etc/ssh/ssh_config",
          [](std::string_view config) { return ssh_config_through(child_of(command_folder, "postern"), config); });
}

}  // namespace postern::sandbox::container
