#pragma once

#include <memory>
#include <string>
#include <vector>

#include "gateway/approvals/approved_text.h"
#include "gateway/credentials/vault.h"
#include "gateway/gate/enforcement.h"
#include "gateway/gate/gate.h"
#include "gateway/mcp/steward_link.h"

namespace postern::gateway::mcp {

class Briefing;
class Jobs;
class RefusedHosts;

// Postern's own files on the host, by absolute paths. A wall closes them whatever the rules say.
struct OwnFiles {
  std::vector<std::string> hidden;
  std::vector<std::string> read_only;
};

// What the calls of one run share.
struct Environment {
  Gate& gate;
  ApprovedText& texts;
  StewardLink& steward;
  // These three outlast the run.
  Briefing& briefing;
  Jobs& jobs;
  RefusedHosts& refused_hosts;

  Wall wall = Wall::sandbox;
  bool has_mounts = true;  // They enforce the file rules.
  policy::Roots roots;     // As they are named inside.
  std::string search_path;
  OwnFiles own_files;                  // Empty behind a wall.
  std::shared_ptr<const Vault> vault;  // May be null.
};

}  // namespace postern::gateway::mcp
