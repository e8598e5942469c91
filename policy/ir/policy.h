#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "policy/ir/rule.h"
#include "policy/ir/settings.h"

namespace postern::policy {

class RuleIndex;

// The checked IR. It never changes, so threads share it freely.
class Policy {
 public:
  // What a layer above the user's has set, whatever lower ones have made of it. It limits flags, and no decision.
  struct ImposedBackend {
    std::string name;
    Origin origin;
  };

  struct Parts {
    std::vector<Rule> rules;
    Settings settings;
    std::vector<Approver> approvers;
    std::vector<Credential> credentials;
    std::optional<ImposedBackend> imposed_backend;
  };

  explicit Policy(Parts parts);
  ~Policy();
  Policy(const Policy&) = delete;
  Policy& operator=(const Policy&) = delete;

  const Parts& parts() const { return parts_; }
  const std::vector<Rule>& rules() const { return parts_.rules; }
  const Settings& settings() const { return parts_.settings; }
  const std::vector<Approver>& approvers() const { return parts_.approvers; }
  const std::vector<Credential>& credentials() const { return parts_.credentials; }
  const RuleIndex& index() const { return *index_; }

  // Every field that a rule may consult or record, sorted. An Action need carry no others.
  const std::vector<std::string>& fields() const { return fields_; }

 private:
  Parts parts_;
  std::vector<std::string> fields_;
  std::unique_ptr<const RuleIndex> index_;
};

}  // namespace postern::policy
