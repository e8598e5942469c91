// A request for approval as people see it.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "audit/record/moment.h"
#include "gateway/approvals/ledger/terms.h"

namespace postern::gateway {

// Secrets are masked and texts are escaped, but one from another process is not trusted for that.
struct RequestView {
  struct Rule {
    std::string name;
    std::string file;
    std::uint32_t line = 0;
    std::string reason;
  };

  std::string id;
  std::string run;
  std::uint64_t decision = 0;
  std::string record;  // The decision's members as JSON, from which approvers take what they sign.

  std::string action;
  std::vector<std::pair<std::string, std::string>> details;
  std::vector<std::string> body;  // Its lines.
  std::vector<Rule> rules;
  std::string cause;

  std::string agent;
  std::string user;
  std::string requester;
  audit::Moment requested;
  audit::Moment expires;

  std::vector<Need> needs;
  bool can_be_met = true;
  std::vector<std::string> approved_by;
  bool is_approved = false;

  // The rest is for a gate of a hub.
  std::string link;
  bool needs_hub_approver = false;
  std::vector<Person> ssh_keys;  // Of the hub's approvers. They are sent only to whoever names the request.
};

std::string short_id(std::string_view run, std::uint64_t decision);

// Throws unless the run and the record are well-formed, so that nobody signs a text of another's making.
std::string text_to_sign(const RequestView& view, bool approves);

// As in "2 of alice, bob and 1 of carol". Safe to print.
std::string describe_needs(const RequestView& view);
// Several lines, each ended. Safe to print.
std::string describe_request(const RequestView& view);

void to_json(nlohmann::json& json, const RequestView& view);
void from_json(const nlohmann::json& json, RequestView& view);

}  // namespace postern::gateway
