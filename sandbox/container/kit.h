// What a container needs to run Postern's binary, whichever C library its image has: the binary, the host's loader and
// the host's libraries, side by side in one folder.
#pragma once

#include <string>
#include <vector>

#include "sandbox/os/fd.h"

namespace postern::sandbox::container {

struct KitFile {
  std::string name;
  std::string host_path;
};

std::vector<KitFile> kit_files();

// The words that start Postern from the kit in `folder`.
std::vector<std::string> kit_words(const std::string& folder);

// The kit also has the door: a socket on which the gate waits for its stage.
inline constexpr const char* door_name = "door";
Fd open_door(const std::string& path);
Fd knock(const std::string& path);

}  // namespace postern::sandbox::container
