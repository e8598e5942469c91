// What a sandbox's file system must look like, whichever backend builds it. Its paths are free of links.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "sandbox/plan/paths.h"

namespace postern::sandbox {

enum class Exposure { hidden, read_only, writable };  // Looser compares greater.

// The sandbox has its own, which start empty. Parts of the host's can be imported.
inline constexpr std::array<std::string_view, 3> private_folders = {"/tmp", "/run", "/dev/shm"};

// Whether it is in the sandbox's own /proc or /dev, where file rules do not apply.
bool is_kernel_path(std::string_view path);

struct MountPlan {
  // The host's paths that are brought into a private folder. None is inside another.
  PathSet imports;
  // Where the exposure changes; it holds down to the next entry. The root, the private folders and the imports always
  // have one. An entry whose path does not exist applies once it does.
  PathMap<Exposure> mounts;
  // What lies in a writable folder and must not be renamed or removed, because a mount depends on its name.
  PathSet pins;
  // Mounts that the command could create if they were missing, so something must stand in their place.
  PathSet reserved;
  // Those of them that a program on the host would fail on, unless their placeholder can be read.
  PathSet blanks;
  // Writable folders that do not exist yet.
  PathSet new_folders;
  // Files that show this text in place of the host's, and cannot be written.
  PathMap<std::string> overlays;
  // Whether a hidden folder on the way to an exception can be listed. QEMU opens each folder that it looks into.
  bool lists_passages = false;
  std::vector<std::string> warnings;  // Safe to print.

  // Whether the sandbox has a path of its own here, and not the host's.
  bool is_private(std::string_view path) const;
  Exposure exposure_of(std::string_view path) const { return find_nearest(mounts, path)->second; }
  // What the path would have without a mount of its own.
  Exposure exposure_around(std::string_view path) const { return exposure_of(parent_of(path)); }
  // Whether it is stricter than its folder.
  bool is_cover(std::string_view path) const { return exposure_of(path) < exposure_around(path); }
};

}  // namespace postern::sandbox
