#include "gateway/approvals/ledger/terms.h"

#include <algorithm>

#include "policy/ir/hub_approvers.h"
#include "policy/ir/setting.h"

namespace postern::gateway {
namespace {

template <typename Item>
void insert_once(std::vector<Item>& sorted, Item item) {
  const auto place = std::ranges::lower_bound(sorted, item);
  if (place == sorted.end() || *place != item) sorted.insert(place, std::move(item));
}

}  // namespace

const policy::Approver* find_approver(const policy::Policy& policy, std::string_view name) {
  const auto found = std::ranges::find(policy.approvers(), name, &policy::Approver::name);
  return found == policy.approvers().end() ? nullptr : &*found;
}

std::string hub_identity(std::string_view name) { return std::string(policy::hub_key_prefix).append(name); }

bool is_hub_identity(std::string_view identity) { return identity.starts_with(policy::hub_key_prefix); }

std::string identity_of(const policy::Approver& approver) {
  return is_from_hub(approver) ? hub_identity(approver.name) : approver.key;
}

void Terms::add(const policy::Policy& policy, const policy::Decision& decision,
                const std::vector<std::string>& requester_names) {
  expiry = std::min(expiry, policy.settings().duration(policy::Setting::approval_expiry));
  for (const policy::Rule* rule : decision.rules) {
    for (const policy::Quorum& quorum : rule->quorums) {
      Need need{.count = quorum.count};
      for (const std::string& name : quorum.people) {
        const policy::Approver* approver = find_approver(policy, name);
        need.people.push_back({name, approver != nullptr ? identity_of(*approver) : ""});
      }
      insert_once(needs, std::move(need));
    }
  }
  for (const std::string& name : requester_names) {
    if (const policy::Approver* approver = find_approver(policy, name))
      insert_once(requesters, {name, identity_of(*approver)});
  }
}

// A lower layer can name approvers of its own, so a `by` stands for the hub's only if it names nobody else.
void Terms::add_hub(const std::string& starter, bool has_four_eyes) {
  const auto is_all_hubs = [](const Need& need) {
    return std::ranges::all_of(need.people, is_hub_identity, &Person::key);
  };
  needs_hub_approver = std::ranges::none_of(needs, is_all_hubs);
  trusts_requester = !has_four_eyes && needs.empty();
  insert_once(requesters, {starter, hub_identity(starter)});
}

const Person* Terms::holder_of(std::string_view key) const {
  if (key.empty()) return nullptr;
  for (const Need& need : needs) {
    const auto found = std::ranges::find(need.people, key, &Person::key);
    if (found != need.people.end()) return &*found;
  }
  return nullptr;
}

bool Terms::names(std::string_view name) const {
  return std::ranges::any_of(
      needs, [&](const Need& need) { return std::ranges::count(need.people, name, &Person::name) > 0; });
}

bool Terms::is_requester(const Person& person) const {
  return std::ranges::any_of(requesters, [&](const Person& r) { return r.name == person.name || r.key == person.key; });
}

bool Terms::can_be_met() const {
  const auto can_sign = [&](const Person& person) { return !person.key.empty() && !is_requester(person); };
  return std::ranges::all_of(
      needs, [&](const Need& need) { return std::ranges::count_if(need.people, can_sign) >= need.count; });
}

bool Terms::include(const Terms& other) const {
  return std::ranges::includes(needs, other.needs) &&
         (other.needs.empty() || std::ranges::includes(requesters, other.requesters));
}

}  // namespace postern::gateway
