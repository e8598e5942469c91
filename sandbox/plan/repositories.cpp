#include "sandbox/plan/repositories.h"

#include <fmt/core.h>

#include "grammar/text/text.h"
#include "sandbox/plan/git_config.h"

namespace postern::sandbox {
namespace {

constexpr int max_include_depth = 10;  // As in git.
constexpr int max_module_depth = 32;

std::string seen_from(std::string_view folder, std::string_view path) {
  return path.starts_with('/') ? std::string(path) : child_of(folder, path);
}

// Where a file leads that holds `prefix` and a path, as `.git`, `commondir` and `gitdir` do.
std::optional<std::string> pointed_to(const Snapshot& snapshot, const std::string& file, std::string_view prefix = "") {
  const auto real = follow(snapshot, file).end;
  auto text = real ? snapshot.text_of(*real) : std::nullopt;
  if (!text || !text->starts_with(prefix)) return std::nullopt;
  text->erase(text->find_last_not_of("\r\n") + 1);
  text->resize(std::min(text->size(), text->find('\0')));
  if (text->size() <= prefix.size()) return std::nullopt;
  return follow(snapshot, seen_from(parent_of(file), text->substr(prefix.size()))).end;
}

std::string common_folder_of(const Snapshot& snapshot, const std::string& git_folder) {
  if (snapshot.kind_of(git_folder + "/commondir") == FileKind::missing) return git_folder;
  return pointed_to(snapshot, git_folder + "/commondir").value_or(git_folder);
}

std::optional<Checkout> checkout_at(const Snapshot& snapshot, std::string_view top) {
  const std::string name = child_of(top, ".git");
  if (snapshot.kind_of(name) == FileKind::missing) return std::nullopt;
  auto folder = follow(snapshot, name).end;
  if (folder && snapshot.kind_of(*folder) == FileKind::file) folder = pointed_to(snapshot, name, "gitdir: ");
  if (!folder || snapshot.kind_of(*folder) != FileKind::folder) return std::nullopt;
  return Checkout{std::string(top), *folder, common_folder_of(snapshot, *folder)};
}

// The checkout that a submodule's folder belongs to.
std::optional<std::string> configured_top(const Snapshot& snapshot, const std::string& git_folder) {
  std::optional<std::string> top;
  for (const char* name : {"/config", "/config.worktree"}) {
    for (const auto& [key, value] : parse_git_config(snapshot.text_of(git_folder + name).value_or(""))) {
      if (key == "core.worktree") top = follow(snapshot, seen_from(git_folder, value)).end;
    }
  }
  return top;
}

class ControlSearch {
 public:
  ControlSearch(const Snapshot& snapshot, const std::string& workspace, const std::string& home)
      : snapshot_(snapshot), workspace_(workspace), home_(home) {}

  GitControls run(const PathSet& signs) && {
    for (const auto& file : {std::string("/etc/gitconfig"), home_ + "/.gitconfig", home_ + "/.config/git/config"}) {
      read_config(file, everywhere_);
    }
    for (const auto& file : snapshot_.named_git_configs()) read_config(file, everywhere_);
    if (const auto around = checkout_around(snapshot_, workspace_)) add_checkout(around->top);
    for (const auto& sign : signs) {
      if (last_name_of(sign) == ".git") add_checkout(std::string(parent_of(sign)));
    }
    for (const auto& sign : signs) {
      const std::string folder(parent_of(sign));
      if (!repositories_.contains(folder) && is_repository(folder)) add_repository({folder, folder, folder});
    }
    return std::move(found_);
  }

 private:
  struct Configuration {
    // Each file with the folder of the name that led to it, which its includes start from.
    std::set<std::pair<std::string, std::optional<std::string>>> files;
    std::set<std::string> monitors;
    std::set<std::string> hook_folders;  // Each that is named, since any of the conditions may come to hold.
    bool per_worktree = false;
  };

  bool exists(const std::string& path) const { return snapshot_.kind_of(path) != FileKind::missing; }
  bool is_repository(const std::string& folder) const {
    return exists(folder + "/HEAD") && exists(folder + "/objects") && exists(folder + "/refs");
  }

  std::vector<std::string> inside(const std::string& folder, FileKind wanted) const {
    std::vector<std::string> paths;
    if (snapshot_.kind_of(folder) != FileKind::folder) return paths;
    for (const auto& [name, kind] : snapshot_.list(folder).value_or(std::vector<FolderEntry>())) {
      if (kind == wanted) paths.push_back(child_of(folder, name));
    }
    return paths;
  }

  void add(const std::string& path, StandIn stand_in) {
    StandIn& noted = found_.paths[path];
    noted = std::max(noted, stand_in);
  }

  void warn(std::string_view path, std::string_view problem) {
    found_.warnings.push_back(fmt::format("{} {}", grammar::printable(spelled(path)), problem));
  }

  std::string with_home(const std::string& path) const {
    if (!path.starts_with('~')) return path;
    const std::size_t end = std::min(path.find('/'), path.size());
    const auto home = end == 1 ? home_ : snapshot_.home_of(path.substr(1, end - 1));
    return home && (end == 1 || home->starts_with('/')) ? *home + path.substr(end) : path;
  }

  void read_config(const std::string& file, Configuration& into, int depth = 0) {
    if (depth > max_include_depth || (depth == 0 && !exists(file))) return;
    const auto real = follow(snapshot_, file).end;
    if (!real || !exists(*real) || !into.files.emplace(*real, follow(snapshot_, parent_of(file)).end).second) return;
    const auto text = snapshot_.text_of(*real);
    if (!text && is_within(workspace_, *real)) {
      warn(*real, "cannot be read or is over 1 MiB, so the hooks and includes that it names are not protected");
    }
    for (const auto& [key, written] : parse_git_config(text.value_or(""))) {
      // Git's own folder is a system's, and not the workspace's.
      if (written.empty() || written.find('\0') != npos || written.starts_with("%(prefix)/")) continue;
      const std::string value = with_home(written);
      if (key == "core.hookspath") into.hook_folders.insert(value);
      if (key == "core.fsmonitor" && value.find('/') != npos) into.monitors.insert(value.substr(0, value.find(' ')));
      if (key == "extensions.worktreeconfig") into.per_worktree = true;
      if (key != "include.path" && key != "includeif.path") continue;
      const std::string included = seen_from(parent_of(file), value);
      add(included, StandIn::blank);
      read_config(included, into, depth + 1);
    }
  }

  void add_hooks(const std::string& folder) {
    const auto real = follow(snapshot_, folder).end;
    if (real && is_within(*real, workspace_)) {
      return warn(*real, "is where git looks for hooks. It holds the workspace, so they are not protected");
    }
    add(folder, StandIn::placeholder);
    if (!real) return;
    for (const auto& link : inside(*real, FileKind::link)) add(link, StandIn::placeholder);
  }

  // When someone pushes into a checkout, git runs its hooks from the git folder, and looks for them from there.
  void add_push_hooks(const std::string& git_folder, const std::string& relative) {
    const std::string folder = child_of(git_folder, relative);
    const auto real = follow(snapshot_, folder).end;
    if (!real || !is_within(*real, git_folder) || is_within(*real, workspace_)) return add_hooks(folder);
    warn(*real, "is where git looks for hooks on a push. It holds the repository, so they are not protected");
  }

  void add_checkout(const std::string& top) {
    if (!tops_.insert(top).second) return;
    const auto name = follow(snapshot_, top + "/.git").end;
    if (name && snapshot_.kind_of(*name) == FileKind::file) add(top + "/.git", StandIn::nothing);
    if (const auto checkout = checkout_at(snapshot_, top)) add_repository(*checkout);
  }

  void add_repository(const Checkout& checkout) {
    const auto& [top, own, common] = checkout;
    Configuration configuration = everywhere_;
    read_config(common + "/config", configuration);
    read_config(own + "/config.worktree", configuration);
    for (const auto& folder : configuration.hook_folders) {
      add_hooks(seen_from(top, folder));
      if (own != top && !folder.starts_with('/')) add_push_hooks(own, folder);
    }
    for (const auto& program : configuration.monitors) add(seen_from(top, program), StandIn::nothing);
    add(own + "/config.worktree", configuration.per_worktree ? StandIn::blank : StandIn::nothing);
    // Git stops at a `commondir` that is empty or cannot be read.
    add(own + "/commondir", StandIn::nothing);
    if (!repositories_.insert(common).second) return;

    add(common + "/config", StandIn::blank);
    add_hooks(common + "/hooks");
    if (own != common) add_repository({std::string(parent_of(common)), common, common});
    for (const auto& worktree : inside(common + "/worktrees", FileKind::folder)) {
      add(worktree + "/commondir", StandIn::nothing);
      add(worktree + "/gitdir", StandIn::nothing);
      if (const auto name = pointed_to(snapshot_, worktree + "/gitdir")) add_checkout(std::string(parent_of(*name)));
    }
    add_modules(common + "/modules");
  }

  // A submodule's name may have slashes in it.
  void add_modules(const std::string& folder, int depth = 0) {
    for (const auto& inner : inside(folder, FileKind::folder)) {
      if (is_repository(inner)) {
        const auto top = configured_top(snapshot_, inner);
        if (top) add_checkout(*top);
        if (!repositories_.contains(inner)) add_repository({inner, inner, inner});
      } else if (depth < max_module_depth) {
        add_modules(inner, depth + 1);
      }
    }
  }

  const Snapshot& snapshot_;
  const std::string& workspace_;
  const std::string& home_;
  Configuration everywhere_;
  PathSet tops_;
  PathSet repositories_;
  GitControls found_;
};

}  // namespace

std::optional<Checkout> checkout_around(const Snapshot& snapshot, std::string_view folder) {
  for (;; folder = parent_of(folder)) {
    auto checkout = checkout_at(snapshot, folder);
    if (checkout || folder.empty()) return checkout;
  }
}

std::optional<std::string> outer_git_folder(const Snapshot& snapshot, const std::string& workspace) {
  const auto checkout = checkout_at(snapshot, workspace);
  if (!checkout) return std::nullopt;
  const auto& [top, own, common] = *checkout;
  if (is_within(workspace, common) || snapshot.kind_of(common + "/objects") != FileKind::folder) return std::nullopt;
  const bool names_workspace =
      own == common ? configured_top(snapshot, own) == workspace
                    : parent_of(own) == common + "/worktrees" && pointed_to(snapshot, own + "/gitdir") == top + "/.git";
  return names_workspace ? std::optional(common) : std::nullopt;
}

GitControls find_git_controls(const Snapshot& snapshot, const std::string& workspace, const std::string& home,
                              const PathSet& signs) {
  return ControlSearch(snapshot, workspace, home).run(signs);
}

}  // namespace postern::sandbox
