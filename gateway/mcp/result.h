#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace postern::gateway::mcp {

using Fact = std::variant<std::string, std::uint64_t, bool>;
using Facts = std::vector<std::pair<std::string, Fact>>;

// The answer to a call. A client may show a model either the texts or the facts, so each says it all.
struct Result {
  std::vector<std::string> texts;
  Facts facts;
  bool is_error = false;
  std::optional<std::vector<Facts>> jobs;
};

// The values of the fact `outcome`, for a call that did not do its work.
namespace outcome {
inline constexpr const char* refused = "refused";
inline constexpr const char* awaits_approval = "awaits_approval";
inline constexpr const char* failed = "failed";
inline constexpr const char* unknown = "unknown";
}  // namespace outcome

inline Result failure(const std::string& outcome, const std::string& message) {
  return {.texts = {message}, .facts = {{"outcome", outcome}, {"error", message}}, .is_error = true};
}

inline Result unknown_outcome(const std::string& cause) {
  return failure(outcome::unknown,
                 "The outcome is unknown: " + cause +
                     ". It may have been done in full, in part or not at all, and Postern will not try it again. "
                     "Check what it has changed before you repeat it.");
}

}  // namespace postern::gateway::mcp
