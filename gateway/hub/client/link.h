// Keeps a logged-in gate's rules in step with its hub's, for as long as a process serves the gate.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "gateway/gate/refusal.h"
#include "gateway/hub/client/enrolment.h"

namespace postern::gateway::hub {

class Errand;

// Every method may be called from any thread.
class Link {
 public:
  using Say = std::function<void(const std::string&)>;

  // Null if the gate is not logged in. `look_at_rules` is called on the link's thread, after each sync and every
  // second.
  static std::unique_ptr<Link> open(const std::filesystem::path& state, Say say, std::function<void()> look_at_rules);

  Link(Enrolment enrolment, Say say, std::function<void()> look_at_rules);
  ~Link();
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;

  // Why every action is refused just now, if it is: the hub has not answered for too long, or has revoked the gate.
  std::optional<Refusal> lockout() const;

 private:
  struct Watch;

  const Enrolment enrolment_;
  std::unique_ptr<Watch> watch_;
  std::unique_ptr<Errand> syncing_;
};

}  // namespace postern::gateway::hub
