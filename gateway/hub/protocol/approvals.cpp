#include "gateway/hub/protocol/approvals.h"

#include <algorithm>
#include <array>
#include <stdexcept>

#include <nlohmann/json.hpp>

namespace postern::gateway::hub {
namespace {

using Json = nlohmann::json;

constexpr auto state_names = std::to_array<std::string_view>({"waiting", "approved", "denied", "used", "expired"});

RequestState state_named(const std::string& name) {
  const auto* found = std::ranges::find(state_names, name);
  if (found == state_names.end()) throw std::runtime_error("a request has a state that is not known here");
  return static_cast<RequestState>(found - state_names.begin());
}

void require_version(const Json& json) {
  if (json.at("v") != approvals_version) throw std::runtime_error("the other side is another version of Postern");
}

std::chrono::milliseconds age_from(const Json& answer) {
  using std::chrono::milliseconds;
  const milliseconds age(answer.at("age_ms").get<std::int64_t>());
  return std::clamp<milliseconds>(age, milliseconds(0), std::chrono::years(1));
}

}  // namespace

std::string_view name_of(RequestState state) { return state_names.at(static_cast<std::size_t>(state)); }

bool is_final(RequestState state) { return state != RequestState::waiting && state != RequestState::approved; }

Json encode_news(const RunNews& news) {
  Json progress = Json::array();
  for (const Progress& each : news.progress) {
    progress.push_back({{"decision", each.decision},
                        {"state", name_of(each.state)},
                        {"approved_by", each.approved_by},
                        {"seconds_left", each.seconds_left}});
  }
  return {{"v", approvals_version},        {"run", news.run},       {"confirmation", news.confirmation},
          {"started_by", news.started_by}, {"opened", news.opened}, {"progress", progress}};
}

RunNews decode_news(const Json& json) {
  require_version(json);
  RunNews news{.run = json.at("run"),
               .confirmation = json.at("confirmation"),
               .started_by = json.at("started_by"),
               .opened = json.at("opened")};
  for (const Json& each : json.at("progress")) {
    news.progress.push_back(
        {each.at("decision"), state_named(each.at("state")), each.at("approved_by"), each.at("seconds_left")});
  }
  return news;
}

Json encode_answers(const std::vector<HubAnswer>& answers) {
  Json list = Json::array();
  for (const HubAnswer& each : answers) {
    list.push_back({{"decision", each.decision},
                    {"person", each.person},
                    {"answer", each.approves ? "approve" : "deny"},
                    {"reason", each.reason},
                    {"signature", each.signature},
                    {"age_ms", each.age.count()}});
  }
  return {{"v", approvals_version}, {"answers", list}};
}

std::vector<HubAnswer> decode_answers(const Json& json) {
  require_version(json);
  std::vector<HubAnswer> answers;
  for (const Json& each : json.at("answers")) {
    answers.push_back({each.at("decision"), each.at("person"), each.at("answer") == "approve", each.at("reason"),
                       each.at("signature"), age_from(each)});
  }
  return answers;
}

}  // namespace postern::gateway::hub
