// The sandbox's own versions of the files in /etc that tell programs how to reach the network.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "sandbox/os/fd.h"
#include "sandbox/plan/mount_plan.h"

namespace postern::sandbox {

// Where Postern's binary is put if its own path will not do inside.
inline constexpr std::string_view spare_program_path = "/run/postern-tunnel";

// Every name has an answer, so a search domain would change the name that is judged.
inline constexpr std::string_view resolver_config = "nameserver 127.0.0.1\nsearch .\noptions ndots:0\n";

// The host's `ssh_config`, with `program tunnel` as the way to every host.
std::string ssh_config_through(std::string_view program, std::string_view host_config);
// The lines of a hosts file that name loopback. The others would keep their names from the resolver.
std::string loopback_hosts(std::string_view hosts);

// Postern's binary, as the sandbox has it.
struct OwnProgram {
  std::string path;
  Fd spare;  // If it is set, it must be mounted at `path`.
};
OwnProgram place_own_program(const MountPlan& plan, const Fd& root);

// Has the file `name` show another text. Returns whether the command will see that file.
using Rewrite = std::function<std::string(std::string_view)>;
bool overlay(MountPlan& plan, const Fd& root, std::string_view name, const Rewrite& rewrite);

// Adds the files to the plan's overlays. `program` is an OwnProgram's path.
void add_network_files(MountPlan& plan, const Fd& root, bool captures, std::string_view program);

}  // namespace postern::sandbox
