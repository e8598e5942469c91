#include "sandbox/plan/snapshot.h"

#include "grammar/text/text.h"
#include "sandbox/plan/paths.h"

namespace postern::sandbox {
namespace {

constexpr int max_links = 40;  // As in the kernel.

void push_names(std::vector<std::string>& stack, std::string_view path) {
  const auto names = grammar::split(path, "/");
  stack.insert(stack.end(), names.rbegin(), names.rend());
}

}  // namespace

std::vector<Listing> Snapshot::list_each(std::span<const std::string> folders) const {
  std::vector<Listing> listings;
  listings.reserve(folders.size());
  for (const std::string& folder : folders) listings.push_back(list(folder));
  return listings;
}

Route follow(const Snapshot& snapshot, std::string_view path) {
  Route route;
  std::string here;
  std::vector<std::string> ahead;
  push_names(ahead, path);
  for (int links = 0; !ahead.empty();) {
    const std::string name = std::move(ahead.back());
    ahead.pop_back();
    if (name == ".") continue;
    if (name == "..") {
      route.turns.push_back(here);
      here.resize(parent_of(here).size());
      continue;
    }
    here = child_of(here, name);
    if (snapshot.kind_of(here) != FileKind::link) continue;
    if (++links > max_links) return route;
    route.turns.push_back(here);
    const std::string target = snapshot.link_target(here);
    push_names(ahead, target);
    here.resize(target.starts_with('/') ? 0 : parent_of(here).size());
  }
  route.end = std::move(here);
  return route;
}

}  // namespace postern::sandbox
