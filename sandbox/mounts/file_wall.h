// The file system of one run. It takes two steps to build: bubblewrap lays out a read-only view of the host, and
// `raise` then opens what may be written and covers what may not be read or written.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "policy/load/load.h"
#include "sandbox/mounts/excerpt.h"
#include "sandbox/mounts/incident.h"
#include "sandbox/plan/mount_plan.h"

namespace postern::sandbox {

// It must outlive every process in the sandbox: its destructor removes the placeholders that it made on the host.
class FileWall {
 public:
  // `fields` holds `agent`. Throws std::runtime_error if the policy's file rules cannot be enforced.
  FileWall(const policy::Loaded& loaded, const policy::Places& places, policy::Time now, const policy::Fields& fields,
           const std::optional<Excerpt>& excerpt = std::nullopt);
  ~FileWall();
  FileWall(const FileWall&) = delete;
  FileWall& operator=(const FileWall&) = delete;

  // Every mount but /proc, which must come after these, and `--chdir /`, which must not be overridden.
  const std::vector<std::string>& bubblewrap_arguments() const;
  // The arguments name these by number, so bubblewrap must inherit them as they are. They are close-on-exec.
  std::vector<int> descriptors() const;
  // Where those arguments leave Postern's own binary.
  const std::string& own_program() const;

  // Call it once bubblewrap has made its mounts, and start the command only after it has returned. `init` is the
  // sandbox's first process, as the host numbers it; it is killed if a lost cover cannot be put back.
  // Until then every process inside must stay in `/` and hold no folder open, or it would be beneath the covers.
  void raise(pid_t init);
  // For a wall that has the host's folders at other paths: `inside` is `plan()`, moved there.
  void raise(pid_t init, const MountPlan& inside);
  const MountPlan& plan() const;

  // Lines for the user before the command starts, safe to print.
  const std::vector<std::string>& warnings() const;
  // Ends the sandbox if it still runs, and then looks for protected paths that have appeared.
  std::vector<Incident> incidents();

  // The configuration file of the repository around `folder`, if the command cannot change it. Any thread may ask.
  std::optional<std::string> locked_git_config(const std::string& folder) const;

  // Whether the command could have had a hand in what this policy file now holds. Any thread may ask.
  bool could_have_written(const std::filesystem::path& file) const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace postern::sandbox
