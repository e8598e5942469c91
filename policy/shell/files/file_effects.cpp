#include "policy/shell/files/file_effects.h"

#include <algorithm>
#include <set>

#include <climits>
#include <fmt/core.h>

#include "grammar/text/text.h"
#include "policy/shell/files/overlay.h"
#include "policy/shell/files/tree.h"

namespace postern::policy::shell {
namespace {

using Paths = std::vector<std::string>;

constexpr std::size_t most_listed = 100'000;

bool is_known(std::string_view text) { return text.find(unknown_text) == std::string_view::npos; }

bool is_stream(std::string_view path) {
  return path == "/dev/null" || path == "/dev/stdin" || path == "/dev/stdout" || path == "/dev/stderr" ||
         path == "/dev/tty" || (path.starts_with("/dev/fd/") && path.find_first_not_of("0123456789", 8) == path.npos);
}

// Links such as /proc/PID/cwd lead elsewhere for the command than they do here.
bool is_of_a_process(std::string_view path) {
  const auto holds = [&](std::string_view name) { return path.find(name) != std::string_view::npos; };
  return (path.starts_with("/proc/") || path.starts_with("/dev/")) &&
         (holds("/cwd") || holds("/root") || holds("/fd/"));
}

// Writing to /dev/fd/3 opens its file anew, even if that was opened only to be read. 63 stands for `>(...)`.
bool reopens_input(std::string_view path) {
  return path == "/dev/stdin" ||
         (path.starts_with("/dev/fd/") && path != "/dev/fd/1" && path != "/dev/fd/2" && path != "/dev/fd/63");
}

// The path from the root, with its `..` still in it. An unknown start might be a slash.
std::string absolute(const Place& place, const std::string& path) {
  std::string full = path.starts_with('/') || path.starts_with(unknown_text) ? path : child_of(place.folder, path);
  // These lead to the files of the command's process, not of ours.
  for (const std::string_view self : {"/proc/self/", "/proc/thread-self/"}) {
    if (!full.starts_with(self)) continue;
    const std::string rest = full.substr(self.size());
    if (rest.starts_with("cwd/")) return child_of(place.folder, rest.substr(4));
    if (rest.starts_with("fd/")) return "/dev/" + rest;
  }
  return full;
}

std::shared_ptr<const Trail> trail_at(const Place& place, const Argument& path) {
  return place.step.empty() || path.text.starts_with('/') ? path.trail : with_step(path, place.step).trail;
}

}  // namespace

class FileEffects::Implementation {
 public:
  Implementation(const Surroundings& surroundings, EffectSink& sink)
      : surroundings_(surroundings), sink_(sink), files_(surroundings.files), walker_(files_) {}

  void touch(const Place& place, Access access, const Argument& path, Links links) {
    const std::string full = absolute(place, path.text);
    if (access == Access::write && reopens_input(full)) return touch_anything(place, access, path);
    if (path.text.empty() || is_stream(full) || (is_known(full) && path.text.size() >= PATH_MAX)) return;
    FileEffect effect{.access = access, .doubt = place.doubt, .trail = trail_at(place, path)};
    if (!is_known(full)) {
      if (is_harmless_for_any_number(place, access, path)) return;
      effect.paths = {full.starts_with('/') ? without_dots(full) : full};
      return sink_.touch(effect);
    }
    effect.paths = readings(files_, full, links);
    if (std::ranges::any_of(effect.paths, is_of_a_process)) return touch_anything(place, access, path);
    sink_.touch(effect);
    if (!files_.has_links()) return;
    // The `ln` may have failed, or lie on a branch that is not taken.
    Paths as_now = readings(files_.base(), full, links);
    if (as_now == effect.paths) return;
    effect.paths = std::move(as_now);
    effect.doubt = "a link that the text makes may not be there";
    sink_.touch(effect);
  }

  void touch_tree(const Place& place, Access access, const Argument& path, const Descent& descent) {
    const std::optional<Node> start = start_of(place, path, descent);
    if (!start || !start->is_folder) return touch_unlisted(place, access, path, descent, start);
    const auto is_worth_entering = [&](const Node& node) {
      return descent.below == Links::followed || cares(access, node);
    };
    descend(*start, path, descent, {is_worth_entering, [&](const Node& node) {
                                      touch_node(place, access, path, descent, node);
                                      return !sink_.is_settled();
                                    }});
  }

  void copy_tree(const Place& place, const Argument& from, const Argument& to, const Descent& descent) {
    const std::optional<Node> start = start_of(place, from, descent);
    if (!start || !start->is_folder || !is_known(absolute(place, to.text))) {
      touch_tree(place, Access::read, from, descent);
      touch(place, Access::write, to, Links::followed);
      const auto target = start && start->is_link ? files_.link_target(start->paths.back()) : std::nullopt;
      if (target) note_link(place, to, *target);
      return;
    }
    const Paths copy = readings_of(files_, absolute(place, to.text));
    const auto is_worth_entering = [&](const Node& node) {
      return descent.below == Links::followed || cares(Access::read, node) ||
             std::ranges::any_of(copy,
                                 [&](const auto& top) { return sink_.cares_inside(Access::write, top + node.below); });
    };
    descend(*start, from, descent, {is_worth_entering, [&](const Node& node) {
                                      touch_node(place, Access::read, from, descent, node);
                                      touch(place, Access::write, to.with_text(to.text + node.below), Links::followed);
                                      return !sink_.is_settled();
                                    }});
    files_.add_folder(copy.back());
  }

  void note_change(const Place& place, const Argument& path) {
    const std::string full = absolute(place, path.text);
    if (is_known(full) && full.size() < PATH_MAX) changed_.insert(readings(files_, full, Links::kept).back());
  }

  bool can_enter(const std::string& folder) const {
    if (!is_known(folder) || folder.size() >= PATH_MAX || !files_.is_folder(folder)) return false;
    if (changed_.empty()) return true;
    for (std::string path : readings_of(files_, folder)) {
      for (; !path.empty(); path.resize(path.rfind('/'))) {
        if (changed_.contains(path)) return false;
      }
    }
    return true;
  }

  const FileSystem& files() const { return files_; }

  void note_folder(const Place& place, const Argument& path) {
    const std::string full = absolute(place, path.text);
    if (!is_known(full) || full.size() >= PATH_MAX) return;
    if (!changed_.empty()) changed_.erase(readings_of(files_, full).back());
    for (std::string folder = readings_of(files_, full).back(); !folder.empty() && !files_.exists(folder);) {
      files_.add_folder(folder);
      folder.resize(folder.rfind('/'));
    }
  }

  void note_link(const Place& place, const Argument& path, const std::string& target) {
    const std::string full = absolute(place, path.text);
    if (!is_known(target)) {
      sink_.lose_track("it makes a link whose target is known only at run time", path.trail);
    } else if (is_known(full) && full.size() < PATH_MAX) {
      files_.add_link(readings(files_, full, Links::kept).back(), target);
    }
  }

  bool is_folder(const Place& place, const Argument& path) const {
    const std::string full = absolute(place, path.text);
    return is_known(full) && files_.is_folder(full);
  }

  std::optional<std::vector<Argument>> list(const Place& place, const Argument& path, const Descent& descent) {
    const std::optional<Node> start = start_of(place, path, descent);
    if (!start) return std::nullopt;
    std::vector<Argument> found;
    walker_.descend(*start, descent,
                    {[](const Node& /*node*/) { return true; },
                     [&](const Node& node) {
                       found.push_back(with_step(path.with_text(node.shown), "it finds " + node.shown));
                       return found.size() <= most_listed;
                     }});
    if (found.size() > most_listed || walker_.is_exhausted()) return std::nullopt;
    return found;
  }

  void mention(Place place, const Argument& word) {
    place.doubt = "Postern cannot tell what the program does with it";
    if (word.text == std::string{unknown_text} && word.numbers == 1) return;
    std::vector<std::string_view> names = grammar::split(word.text, " \t\n\"'`,;:=@()[]{}<>|&+\\");
    if (names.size() != 1 || names.front() != word.text) names.emplace_back(word.text);
    std::ranges::sort(names);
    names.erase(std::unique(names.begin(), names.end()), names.end());
    for (const std::string_view name : names) {
      // A value that is glued to an option, as in `-j$(nproc)`, is no reason for alarm.
      if (name.starts_with('-') && !is_known(name) && name.find('/') == std::string_view::npos) continue;
      // What may not be read may not be written, so this meets the rules on both.
      touch(place, Access::write, name == word.text && !word.is_known() ? word : word.with_text(with_home(name)),
            Links::followed);
      if (name.size() > 2 && name[0] == '-' && name[1] != '-') {
        touch(place, Access::write, word.with_text(with_home(name.substr(2))), Links::followed);
      }
    }
  }

  std::optional<Paths> glob(const Place& place, const std::string& pattern, GlobOptions options) {
    if (!is_known(absolute(place, pattern))) return std::nullopt;
    if (is_of_a_process(normal_path(absolute(place, pattern)))) return std::nullopt;
    return walker_.glob(place.folder, pattern, options);
  }

  Paths find_program(const Place& place, const std::string& word, const std::string& search_path) {
    const bool has_folder = word.find('/') != std::string::npos;
    for (const std::string_view folder : grammar::split(has_folder ? std::string_view(".") : search_path, ":")) {
      const std::string path = absolute(place, has_folder ? word : child_of(folder, word));
      if (is_known(path) && (has_folder || files_.is_program(path))) return readings_of(files_, path);
    }
    return {};
  }

  const std::string& search_path() const { return surroundings_.search_path; }

 private:
  void touch_anything(const Place& place, Access access, const Argument& path) {
    sink_.touch({.access = access, .paths = {{unknown_text}}, .doubt = place.doubt, .trail = path.trail});
  }

  // A number holds no slash, so `/tmp/out.$$` stays in /tmp.
  bool is_harmless_for_any_number(const Place& place, Access access, const Argument& path) {
    if (!path.is_known_but_for_numbers() || path.text.find("..") != std::string::npos) return false;
    if (!path.text.starts_with('/') && !is_known(place.folder)) return false;
    const std::string full = path.text.starts_with('/') ? path.text : child_of(place.folder, path.text);
    const Paths folders = readings_of(files_, full.substr(0, full.rfind('/', full.find(unknown_text)) + 1));
    return std::ranges::none_of(folders, [&](const std::string& folder) {
      return path_within("/proc", folder) || path_within("/dev", folder) || sink_.minds(access, folder) ||
             sink_.cares_inside(access, folder);
    });
  }

  // A `..` after an unknown part could lead anywhere.
  static std::string without_dots(const std::string& path) {
    return path.find("..", path.find(unknown_text)) == std::string::npos ? normal_path(path)
                                                                         : std::string{unknown_text};
  }

  static Paths readings(const FileSystem& files, const std::string& path, Links links) {
    const std::size_t slash = path.rfind('/');
    const std::string_view name = std::string_view(path).substr(slash + 1);
    if (links == Links::followed || name.empty() || name == "." || name == "..") return readings_of(files, path);
    Paths paths = readings_of(files, path.substr(0, slash + 1));
    for (std::string& folder : paths) folder = child_of(folder, name);
    return paths;
  }

  std::string with_home(std::string_view name) const {
    for (const std::string_view home : {"~/", "$HOME/"}) {
      if (name.starts_with(home)) return child_of(surroundings_.roots.home, name.substr(home.size()));
    }
    return std::string(name);
  }

  std::optional<Node> start_of(const Place& place, const Argument& path, const Descent& descent) const {
    const std::string full = absolute(place, path.text);
    if (!is_known(full) || path.text.empty() || path.text.size() >= PATH_MAX) return std::nullopt;
    Node node{.shown = path.text, .paths = readings(files_, full, descent.at_start)};
    if (std::ranges::any_of(node.paths, is_of_a_process)) return std::nullopt;
    node.is_link = files_.link_target(node.paths.back()).has_value();
    node.is_folder = !node.is_link && files_.is_folder(node.paths.back());
    return node;
  }

  bool cares(Access access, const Node& node) {
    return std::ranges::any_of(node.paths, [&](const std::string& path) { return sink_.cares_inside(access, path); });
  }

  // The start of a descent that is a file, a link, missing or unknown.
  void touch_unlisted(const Place& place, Access access, const Argument& path, const Descent& descent,
                      const std::optional<Node>& start) {
    if (start && start->is_link && access == Access::read) return;
    if (start && descent.takes && !descent.takes(start->entry())) return;
    touch(place, access, path, descent.at_start);
  }

  void touch_node(const Place& place, Access access, const Argument& start, const Descent& descent, const Node& node) {
    // A reader takes no content from a folder, or from a link that it does not follow.
    if (access == Access::read && (node.is_folder || node.is_link)) return;
    if (std::ranges::none_of(node.paths, [&](const std::string& path) { return sink_.minds(access, path); })) return;
    const Argument named =
        node.depth == 0 ? start : with_step(start, fmt::format("{} holds {}", start.text, node.shown));
    sink_.touch({.access = access,
                 .paths = node.paths,
                 .doubt = place.doubt,
                 .exclusion = descent.exclusion && node.depth > 0 ? exclusions(access, descent, node) : "",
                 .trail = trail_at(place, named)});
  }

  // The words that leave out the highest guarded folder above `node`, or else `node` itself.
  std::string exclusions(Access access, const Descent& descent, Node node) {
    for (Node above = node; above.depth > 1; node = above) {
      above.shown.resize(above.shown.rfind('/'));
      above.paths = {above.paths.front().substr(0, above.paths.front().rfind('/'))};
      above.is_folder = true;
      above.is_link = false;
      --above.depth;
      if (!sink_.minds(access, above.paths.front())) break;
    }
    return descent.exclusion(node.entry());
  }

  void descend(const Node& start, const Argument& path, const Descent& descent, const TreeVisitor& visitor) {
    walker_.descend(start, descent, visitor);
    if (walker_.is_exhausted()) {
      sink_.lose_track(fmt::format("it goes through more than the limit of {} files", max_entries), path.trail);
    }
  }

  const Surroundings& surroundings_;
  EffectSink& sink_;
  Overlay files_;
  TreeWalker walker_;
  std::set<std::string> changed_;  // Names that may have been removed, moved or closed.
};

FileEffects::FileEffects(const Surroundings& surroundings, EffectSink& sink)
    : implementation_(std::make_unique<Implementation>(surroundings, sink)) {}

FileEffects::~FileEffects() = default;

void FileEffects::read(const Place& place, const Argument& path) {
  implementation_->touch(place, Access::read, path, Links::followed);
}

void FileEffects::write(const Place& place, const Argument& path, Links links) {
  implementation_->touch(place, Access::write, path, links);
  implementation_->note_change(place, path);
}

void FileEffects::read_tree(const Place& place, const Argument& path, const Descent& descent) {
  implementation_->touch_tree(place, Access::read, path, descent);
}

void FileEffects::write_tree(const Place& place, const Argument& path, const Descent& descent) {
  implementation_->touch_tree(place, Access::write, path, descent);
  implementation_->note_change(place, path);
}

void FileEffects::copy_tree(const Place& place, const Argument& from, const Argument& to, const Descent& descent) {
  implementation_->copy_tree(place, from, to, descent);
}

void FileEffects::make_folder(const Place& place, const Argument& path) {
  write(place, path, Links::kept);
  implementation_->note_folder(place, path);
}

void FileEffects::make_link(const Place& place, const Argument& path, const Argument& target) {
  write(place, path, Links::kept);
  implementation_->note_link(place, path, target.text);
}

bool FileEffects::is_folder(const Place& place, const Argument& path) {
  return implementation_->is_folder(place, path);
}

std::optional<std::vector<Argument>> FileEffects::list(const Place& place, const Argument& path,
                                                       const Descent& descent) {
  return implementation_->list(place, path, descent);
}

void FileEffects::mention(const Place& place, const Argument& word) { implementation_->mention(place, word); }

std::string FileEffects::folder_after(const Place& place, const Argument& path) const {
  const std::string full = absolute(place, path.text);
  if (is_of_a_process(normal_path(full))) return {unknown_text};
  return is_known(full) ? normal_path(full) : full;
}

std::string FileEffects::real_path(const Place& place, const Argument& path) const {
  const std::string full = absolute(place, path.text);
  return is_known(full) && full.size() < PATH_MAX ? readings_of(implementation_->files(), full).back()
                                                  : std::string{unknown_text};
}

bool FileEffects::exists(const std::string& path) const { return implementation_->files().exists(path); }

bool FileEffects::can_enter(const std::string& folder) const { return implementation_->can_enter(folder); }

std::optional<Paths> FileEffects::glob(const Place& place, const std::string& pattern, GlobOptions options) {
  return implementation_->glob(place, pattern, options);
}

Paths FileEffects::find_program(const Place& place, const std::string& word,
                                const std::optional<std::string>& search_path) {
  return implementation_->find_program(place, word, search_path ? *search_path : implementation_->search_path());
}

std::optional<std::string> FileEffects::repository_top(std::string folder) const {
  if (!can_enter(folder)) return std::nullopt;
  while (!folder.empty() && !exists(folder + "/.git")) folder.resize(folder.rfind('/'));
  return folder.empty() ? std::nullopt : std::optional(folder);
}

}  // namespace postern::policy::shell
