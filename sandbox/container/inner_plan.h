// The mounts that enforce the file rules in a new container. These are pure functions of their arguments.
#pragma once

#include <string>
#include <vector>

#include "sandbox/guest/guest.h"
#include "sandbox/plan/judge.h"
#include "sandbox/plan/mount_plan.h"
#include "sandbox/plan/snapshot.h"

namespace postern::sandbox::container {

// The part of the host's plan that lies in the shared folders, moved to where the guest has them.
MountPlan moved_inside(const MountPlan& host, const Guest& guest);

// A `deny read` on an absolute path hides that path of the image too. `judge` has the guest's roots.
void hide_in_image(MountPlan& plan, const Judge& judge, const Snapshot& image);

// The user `agent`, and the way to the gate for ssh and for resolvers, in those files that the image has.
void add_system_files(MountPlan& plan, const Snapshot& image);

}  // namespace postern::sandbox::container
