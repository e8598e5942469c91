// The stage in a container. docker passes no descriptors, so the stage calls at the kit's door: it sends the variables
// that the engine gave it, and gets the gate's channel. From there on it is the sandbox's stage.
#pragma once

#include <string>
#include <vector>

namespace postern::sandbox::container {

// In a new container. The door of the sandbox's backstage is beside it.
inline constexpr const char* kit_folder = "/dev/.stage";
// It has a script `postern`, for hooks and for ssh. Nothing in /dev itself can be executed.
inline constexpr const char* command_folder = "/run/.postern";

// For process 1 of a new container. It starts as the container's root, and gives that the number `user`.
std::vector<std::string> first_process_words(unsigned user);
// For a running container, which has the kit in `folder`.
std::vector<std::string> visitor_words(const std::string& folder);

// If these are such words, runs the stage and never returns. It needs no static initialiser to have run.
void become_stage_if_asked(int argc, char** argv);

}  // namespace postern::sandbox::container
