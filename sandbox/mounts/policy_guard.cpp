#include "sandbox/mounts/policy_guard.h"

#include <sys/stat.h>

#include "sandbox/mounts/host_files.h"
#include "sandbox/os/io.h"

namespace postern::sandbox {
namespace {

// Another name may lie in a writable folder.
bool has_writable_twin(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink > 1 &&
         (status.st_uid == ::geteuid() || ::access(path.c_str(), W_OK) == 0);
}

}  // namespace

PolicyGuard::PolicyGuard(const MountPlan& plan, const std::vector<std::string>& inputs)
    : plan_(plan), root_(open_root()) {
  for (const auto& input : inputs) {
    Route route = follow(HostSnapshot(), input);
    if (route.end) route.turns.push_back(*route.end);
    for (const auto& path : route.turns) {
      if (const auto weak = weak_point(path)) at_start_.emplace(*weak, open_plainly(root_, *weak));
    }
  }
}

bool PolicyGuard::could_have_written(const std::string& file) const {
  Route route = follow(HostSnapshot(), file);
  if (!route.end || has_writable_twin(*route.end)) return true;
  if (!plan_.is_private(*route.end) && plan_.exposure_of(*route.end) == Exposure::writable) return true;
  route.turns.push_back(*route.end);
  return std::ranges::any_of(route.turns, [&](const std::string& path) {
    const auto weak = weak_point(path);
    return weak && !is_as_at_start(*weak);
  });
}

std::optional<std::string_view> PolicyGuard::weak_point(std::string_view path) const {
  for (; !path.empty() && !plan_.is_private(parent_of(path)); path = parent_of(path)) {
    if (plan_.exposure_around(path) == Exposure::writable) return path;
  }
  return std::nullopt;
}

bool PolicyGuard::is_as_at_start(std::string_view path) const {
  const auto held = at_start_.find(path);
  return held != at_start_.end() && is_same_file(held->second, open_plainly(root_, path));
}

}  // namespace postern::sandbox
