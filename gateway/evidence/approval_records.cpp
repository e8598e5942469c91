#include "gateway/evidence/approval_records.h"

#include "audit/record/moment.h"
#include "gateway/evidence/json_writer.h"

namespace postern::gateway {
namespace {

void write_event(JsonWriter& json, const ApprovalRecord::Requested& request) {
  json.key("event").text("requested");
  json.key("action_digest").text(request.action_digest);
  json.list("needs", request.needs.size(), [&](std::size_t i) {
    json.object([&] {
      json.key("count").number(request.needs[i].count);
      json.texts("of", request.needs[i].people);
    });
  });
  json.key("expires").text(audit::record_time(request.expires));
}

void write_event(JsonWriter& json, const ApprovalRecord::Answered& answer) {
  json.key("event").text(answer.approves ? "approved" : "denied");
  if (answer.is_from_hub) {
    json.key("via").text("hub");
  } else {
    json.key("user").object([&] {
      json.key("uid").number(answer.uid);
      json.key("name");
      answer.user.empty() ? json.null() : json.text(answer.user);
    });
  }
  if (!answer.reason.empty()) json.key("reason").text(answer.reason);
  if (!answer.approver.empty()) json.key("approver").text(answer.approver);
  if (answer.signature.empty()) return;
  json.key("signed").text(answer.signed_text);
  json.key("signature").text(answer.signature);
}

void write_event(JsonWriter& json, const ApprovalRecord::Used& use) {
  json.key("event").text("used");
  json.list("covers", use.covers.size(), [&](std::size_t i) { json.number(use.covers[i]); });
}

void write_event(JsonWriter& json, const ApprovalRecord::Expired& expiry) {
  json.key("event").text("expired");
  json.key("cause").text(expiry.cause);
}

}  // namespace

void write_requester(JsonWriter& json, const Requester& requester) {
  if (requester.name.empty()) return;
  json.key("requester").object([&] {
    json.key("name").text(requester.name);
    if (!requester.signature.empty()) json.key("signature").text(requester.signature);
  });
  if (!requester.hub) return;
  json.key("hub").object([&] {
    const HubStart& hub = *requester.hub;
    json.key("gate").text(hub.gate);
    json.key("rules").number(hub.rules);
    json.key(hub.confirmation.empty() ? "owner" : "confirmed_by").text(requester.name);
    if (!hub.confirmation.empty()) json.key("confirmation").text(hub.confirmation);
  });
}

void write_approval(JsonWriter& json, const ApprovalRecord& approval) {
  json.key("decision").number(approval.decision);
  json.key("id").text(approval.id);
  json.key("at").text(audit::record_time(approval.at));
  std::visit([&](const auto& event) { write_event(json, event); }, approval.event);
}

}  // namespace postern::gateway
