// A shared folder has two names, and only one counts in a rule. A deny or an ask under the other would cover nothing,
// so these throw grammar::BadValue.
#pragma once

#include "policy/ir/policy.h"
#include "sandbox/guest/guest.h"

namespace postern::sandbox::container {

// Mounts are planned by the host's names.
void refuse_guest_names(const policy::Policy& policy, const Guest& guest);
// Text is judged by the guest's.
void refuse_host_names(const policy::Policy& policy, const policy::Roots& host, const Guest& guest);

}  // namespace postern::sandbox::container
