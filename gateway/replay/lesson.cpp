#include "gateway/replay/lesson.h"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "audit/encoding/as_json.h"
#include "gateway/replay/stored.h"
#include "policy/learn/learner.h"
#include "policy/learn/observe.h"

namespace postern::gateway::replay {
namespace {

bool is_network_decision(const Json& record, const std::string& run) {
  return record.at("type") == "decision" && record.at("action").contains("host") &&
         !record.value("needs_inspection", false) && record.at("run").get<std::string>().starts_with(run);
}

bool was_observed(const Json& decision) {
  return std::ranges::all_of(decision.at("rules"), [](const Json& rule) {
    return rule.at("name").is_string() && stored_text(rule.at("name")) == policy::observing_rule;
  });
}

// No learned rule has a condition, so a withheld field does no harm.
policy::NetworkAction network_action(Json action) {
  action.erase("fields");
  return std::get<policy::NetworkAction>(stored_action(action).subject);
}

}  // namespace

Lesson learn_from(audit::Evidence& evidence, const LessonOptions& options) {
  Lesson lesson;
  policy::learn::Learner learner;
  evidence.read_records([&](const audit::Evidence::Record& stored) {
    try {
      const Json record = audit::as_json(stored.bytes);
      if (!is_network_decision(record, options.run)) return;
      if (stored_verdict(record) != policy::Verdict::allow) {
        if (record.at("basis") == "rules") learner.add_refused(network_action(record.at("action")));
        ++lesson.refused;
      } else if (!options.only_observed || was_observed(record)) {
        ++(learner.add_allowed(network_action(record.at("action"))) ? lesson.allowed : lesson.unusable);
      }
    } catch (const std::exception&) {
      ++lesson.unusable;
    }
  });
  lesson.rules = learner.rules();
  return lesson;
}

}  // namespace postern::gateway::replay
