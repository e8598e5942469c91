// Which patterns could match the same action. A question about one rule needs only those.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policy/analysis/space.h"
#include "policy/ir/policy.h"
#include "policy/ir/rule_index.h"

namespace postern::policy::analysis {

// Where a pattern's matches lie. Two patterns can meet only if one's key starts with the other's.
struct Place {
  std::string key;     // The subject, then a host's labels, a path's segments or a program. Each part ends in `/`.
  std::string detail;  // The same holds for these, if both have one and they start with the same letter.
  std::optional<IpRange> range;
};

Place whole_of(Subject subject);
// `with_listing` takes in all of a host whose unlisted refs the pattern makes denied.
Place place_of(const Policy& policy, PatternRef ref, bool with_listing = true);

// Whether the rule makes its hosts' unlisted refs denied.
bool lists_refs(const Rule& rule);

class Neighbours {
 public:
  struct Entry {
    Place place;
    PatternRef ref;
    bool with_listing = true;  // If not, other entries stand for it there.
  };

  explicit Neighbours(const Policy& policy);

  // In the policy's order.
  std::vector<const Entry*> near(const Place& place) const;

  // These are parts of `near` for a place among files, and cost no more than they return.
  // The patterns that can open what the default closes. Any other can only make a verdict stricter.
  std::vector<PatternRef> grants_near(const Place& place) const;
  std::vector<PatternRef> patterns_near(std::uint32_t rule, const Place& place) const;
  std::vector<PatternRef> exceptions_near(std::uint32_t rule, const Place& place) const;

 private:
  void shelve(const Rule& rule, const Entry& entry);
  std::vector<PatternRef> on_shelf(const std::string& shelf, const Place& place) const;

  // Both are sorted by key.
  std::vector<Entry> entries_;
  std::vector<Entry> shelved_;  // The file patterns again, with a shelf's name before each key.
};

}  // namespace postern::policy::analysis
