// What a command finds in a container or a virtual machine, where the host's paths mean nothing.
#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/decide/action.h"
#include "policy/query/file_system.h"
#include "sandbox/backend.h"
#include "sandbox/environment.h"

namespace postern::sandbox {

inline constexpr const char* guest_workspace = "/workspace";
inline constexpr const char* guest_home = "/home/agent";
inline constexpr const char* guest_tools = "/opt/tools";
inline constexpr const char* guest_search_path = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
// These are in memory, and gone afterwards.
inline constexpr std::array scratch_folders{"/tmp", "/var/tmp", "/run", guest_home};
inline constexpr uid_t agent_id = 1000;  // Of the user and of its group.

// A folder of the host, and where the guest has it. Both are absolute and normal.
struct SharedFolder {
  std::string host;
  std::string guest;
};

struct Guest {
  // With the workspace, and the tools if there are any, in their usual places.
  static Guest of(const Site& site);

  // Nothing for a path that is in no shared folder. These look at no file, so links must be followed first.
  std::optional<std::string> to_guest(std::string_view host_path) const;
  std::optional<std::string> to_host(std::string_view guest_path) const;

  policy::Roots roots{guest_workspace, guest_home};  // What `./` and `~/` in a rule mean there.
  std::vector<SharedFolder> shared;
  // What the command's environment starts from: PATH, HOME, USER and all that an image sets.
  Variables variables;
  // A folder of the host that stands for the guest's root, outside the shared folders. "" is the host's own root.
  std::string system_root;
  std::string given_folder = "/dev/postern";  // For an Invocation's files.
  std::uint16_t port = gate_port;
};

// `image` holds the variables that the guest would have anyway.
Variables guest_variables(Variables image, const BackendOptions& options);

// These two add the user `agent` to a guest's /etc/passwd and /etc/group, in place of any with its name or number.
std::string passwd_with_agent(std::string_view passwd);
std::string group_with_agent(std::string_view group);

// The guest's files under their names there, for judging text. The guest can change them at any moment.
class GuestFiles final : public policy::FileSystem {
 public:
  explicit GuestFiles(const Guest& guest) : guest_(guest) {}

  std::optional<std::string> link_target(const std::string& path) const override;
  bool is_program(const std::string& path) const override;
  bool is_folder(const std::string& path) const override;
  bool exists(const std::string& path) const override;
  std::optional<std::vector<policy::FolderEntry>> entries(const std::string& folder) const override;

 private:
  std::string on_host(const std::string& path) const;
  // Empty if the links form a loop.
  std::string followed(const std::string& path) const;

  const Guest& guest_;
};

}  // namespace postern::sandbox
