// The settings by name. It stands apart from their table so that a new one does not recompile all that holds a policy.
#pragma once

#include "policy/ir/settings.h"

namespace postern::policy {

// In the order of the table.
enum class Setting {
  default_network,
  default_exec,
  unsure,
  hold,
  approval_expiry,
  approval_four_eyes,
  unattended,
  notify,
  inspect,
  inspect_limit,
  sealed,
  evidence_witness,
  env_pass,
  env_inherit,
  env_deny,
  network_private,
  network_ca,
  network_timeout,
  network_upstream,
  network_socks_upstream,
  network_no_proxy,
  network_capture,
  backend,
  sandbox_enabled,
  sandbox_required,
  sandbox_files,
  sandbox_weaker_nesting,
  sandbox_user_namespaces,
  sandbox_host_sockets,
  sandbox_socket_paths,
  sandbox_local_binding,
  sandbox_bwrap,
  shell_auto_allow,
  shell_unsandboxed,
  shell_excluded,
};

}  // namespace postern::policy
