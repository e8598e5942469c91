// The one call by which a run shows its requests at the hub and fetches their answers. It is safe to repeat.
//
// The hub only carries answers. The run's own ledger counts them, and it alone spends an approval.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "gateway/approvals/view/request_view.h"

namespace postern::gateway::hub {

inline constexpr int approvals_version = 1;
inline constexpr std::string_view approvals_target = "/api/v1/gate/approvals";
inline constexpr std::size_t max_view_bytes = std::size_t{1} << 20;
inline constexpr std::size_t max_news_bytes = 3 * max_view_bytes;

enum class RequestState { waiting, approved, denied, used, expired };

std::string_view name_of(RequestState state);
bool is_final(RequestState state);

struct Progress {
  std::uint64_t decision = 0;
  RequestState state = RequestState::waiting;
  std::vector<std::string> approved_by;
  std::int64_t seconds_left = 0;  // Not a time, since the two clocks may differ.
};

struct RunNews {
  std::string run;
  std::string confirmation;  // Empty on a gate with an owner.
  std::string started_by;
  std::vector<RequestView> opened;
  std::vector<Progress> progress;
};

struct HubAnswer {
  std::uint64_t decision = 0;
  std::string person;
  bool approves = false;
  std::string reason;
  std::string signature;             // A denial needs none.
  std::chrono::milliseconds age{0};  // An outage may have kept it from the gate, and must not make it last longer.
};

// The decoders throw on anything else.
nlohmann::json encode_news(const RunNews& news);
RunNews decode_news(const nlohmann::json& json);
nlohmann::json encode_answers(const std::vector<HubAnswer>& answers);
std::vector<HubAnswer> decode_answers(const nlohmann::json& json);

}  // namespace postern::gateway::hub
