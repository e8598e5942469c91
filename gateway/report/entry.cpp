#include "gateway/report/entry.h"

#include <fmt/core.h>

#include "audit/encoding/as_json.h"
#include "audit/record/record.h"
#include "gateway/evidence/lenient.h"

namespace postern::gateway::report {
namespace {

using lenient::member;
using lenient::text_of;

Json parsed(std::string_view line) try { return audit::as_json(line); } catch (const std::exception&) {
  return nullptr;
}

void add_decision(Entry& entry) {
  entry.verdict = text_of(entry.record, "verdict");
  entry.host = text_of(member(entry.record, "action"), "host");
  const Json& rules = member(entry.record, "rules");
  entry.rules.reserve(rules.size());
  for (const Json& rule : rules) {
    entry.rules.push_back({text_of(rule, "name"), fmt::format("{}:{}", text_of(rule, "file"), text_of(rule, "line"))});
  }
}

}  // namespace

std::string Entry::cause() const {
  if (type != "decision") return {};
  if (rules.empty()) return fmt::format("({})", text_of(record, "basis"));
  return rules.front().name.empty() ? rules.front().place : rules.front().name;
}

std::string user_of(const Json& holder) {
  const Json& user = member(holder, "user");
  if (!user.is_object()) return text_of(user);
  return text_of(user, member(user, "name").is_null() ? "uid" : "name");
}

Entry EntryReader::read(std::string_view line) {
  Entry entry;
  entry.record = parsed(line);
  const Json& record = entry.record;
  entry.seq = lenient::number_of(record, "seq");
  entry.time = text_of(record, "time");
  entry.run = text_of(record, "run");
  entry.type = text_of(record, "type");
  if (entry.type == "decision") add_decision(entry);

  if (entry.type == audit::start_type) running_[entry.run] = {text_of(record, "agent"), user_of(record)};
  if (const auto starter = running_.find(entry.run); starter != running_.end()) {
    entry.agent = starter->second.agent;
    entry.user = starter->second.user;
    if (entry.type == audit::end_type) running_.erase(starter);
  } else {
    entry.agent = text_of(member(record, "hook"), "agent");
    entry.user = user_of(member(record, "hook"));
  }
  return entry;
}

}  // namespace postern::gateway::report
