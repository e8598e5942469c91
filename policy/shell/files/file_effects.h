// The file side of a walk: turns what a command does to its arguments into effects on absolute paths, and remembers
// the links and folders that the text makes.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "policy/shell/effects.h"
#include "policy/shell/programs/machine.h"

namespace postern::policy::shell {

// Where a command runs.
struct Place {
  std::string folder;  // Absolute, or with unknown parts. Just `unknown_text` if nothing is known.
  std::string step;    // How it got there, such as "after `cd secrets`". Empty at the start.
  std::string doubt;   // Passed on to each effect.
};

struct GlobOptions {
  bool matches_dot_files = false;
  bool has_globstar = false;
  bool ignores_case = false;
};

// Past its limit of entries, a descent tells the sink that it has lost track, and a glob or a list is unknown.
class FileEffects {
 public:
  FileEffects(const Surroundings& surroundings, EffectSink& sink);
  ~FileEffects();
  FileEffects(const FileEffects&) = delete;
  FileEffects& operator=(const FileEffects&) = delete;

  // As in Machine. Devices such as /dev/null and /dev/fd/N are no effect.
  void read(const Place& place, const Argument& path);
  void write(const Place& place, const Argument& path, Links links);
  void read_tree(const Place& place, const Argument& path, const Descent& descent);
  void write_tree(const Place& place, const Argument& path, const Descent& descent);
  void copy_tree(const Place& place, const Argument& from, const Argument& to, const Descent& descent);
  void make_folder(const Place& place, const Argument& path);
  void make_link(const Place& place, const Argument& path, const Argument& target);
  bool is_folder(const Place& place, const Argument& path);
  std::optional<std::vector<Argument>> list(const Place& place, const Argument& path, const Descent& descent);
  void mention(const Place& place, const Argument& word);

  // The folder that `cd path` leads to, with `..` taken off the name as bash does. It may have unknown parts.
  std::string folder_after(const Place& place, const Argument& path) const;
  // Where `path` leads once each link is followed.
  std::string real_path(const Place& place, const Argument& path) const;
  bool exists(const std::string& path) const;
  // Whether `folder` is there, and the text has done nothing that could take it away.
  bool can_enter(const std::string& folder) const;
  // The nearest folder from this real one up that has a `.git`, if that can be known.
  std::optional<std::string> repository_top(std::string folder) const;
  // The sorted matches of a pattern in fnmatch's syntax (a backslash quotes; extglob works), named as the shell would
  // name them. Nothing if they cannot be known.
  std::optional<std::vector<std::string>> glob(const Place& place, const std::string& pattern, GlobOptions options);
  // ExecEffect::paths for a known program word. `search_path` is PATH if the text has set it to a known value.
  std::vector<std::string> find_program(const Place& place, const std::string& word,
                                        const std::optional<std::string>& search_path);

 private:
  class Implementation;
  std::unique_ptr<Implementation> implementation_;
};

}  // namespace postern::policy::shell
