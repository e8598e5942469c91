#include "audit/approval/signed_text.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "audit/encoding/as_json.h"
#include "audit/tree/hash.h"

namespace postern::audit {

std::string signed_action(std::string_view decision) {
  const nlohmann::json record = as_json(decision);
  const auto written = [&](const char* name) { return record.at(name).dump(-1, ' ', /*ensure_ascii=*/true); };
  return written("action") + (record.contains("hook") ? written("hook") : "");
}

std::string action_digest(std::string_view decision) { return Sha256().add(signed_action(decision)).finish().hex(); }

std::string answer_text(std::string_view run, std::uint64_t decision, std::string_view action_digest, Answer answer) {
  return fmt::format("postern approval 1\nrun {}\ndecision {}\naction {}\nanswer {}\n", run, decision, action_digest,
                     answer == Answer::approve ? "approve" : "deny");
}

std::string start_text(std::string_view run, std::string_view requester, std::string_view policy_digest) {
  return fmt::format("postern start 1\nrun {}\nrequester {}\npolicy {}\n", run, requester, policy_digest);
}

}  // namespace postern::audit
