#include "policy/analysis/neighbours.h"

#include <algorithm>
#include <map>
#include <set>

#include "grammar/text/text.h"

namespace postern::policy::analysis {
namespace {

void add_part(Place& place, std::string_view part) { place.key.append(part).append("/"); }

void add_labels(Place& place, std::string_view name) {
  const std::vector<std::string_view> labels = grammar::split(name, ".");
  std::for_each(labels.rbegin(), labels.rend(), [&](std::string_view label) { add_part(place, label); });
}

// As a repository's name is compared, so that `http` and git patterns find each other.
void add_url_path(Place& place, const PathGlob& glob) {
  const std::string prefix = grammar::lower_case(glob.fixed_prefix());
  for (std::string_view segment : grammar::split(prefix, "/")) {
    while (segment.ends_with(".git")) segment.remove_suffix(std::string_view(".git").size());
    if (!segment.empty()) add_part(place, segment);
  }
}

void locate(Place& place, const NetworkPattern& pattern, bool at_every_path) {
  const auto& hosts = pattern.host.hosts;
  if (const auto* range = std::get_if<IpRange>(&hosts)) place.range = *range;
  if (const auto* subdomains = std::get_if<HostPattern::Subdomains>(&hosts)) add_labels(place, subdomains->of);
  if (const auto* host = std::get_if<HostPattern::Name>(&hosts)) {
    add_labels(place, host->name);
    add_part(place, "");
    if (pattern.path && !at_every_path) add_url_path(place, *pattern.path);
  }
}

void locate(Place& place, const FilePattern& pattern) {
  // What reaches the workspace outside the home folder starts with a wildcard, and so is near everything.
  std::string path(pattern.anchor == Anchor::workspace ? workspace_in_home : "");
  if (pattern.anchor == Anchor::home) path = home_folder;
  path += pattern.glob.fixed_prefix();
  if (path.starts_with(workspace_apart)) return;
  for (const std::string_view segment : grammar::split(path, "/")) add_part(place, segment);
}

void locate(Place& place, const ProgramPattern& pattern) {
  if (pattern.program.text().find('*') != npos) return;
  add_part(place, pattern.program.text());
  place.detail = "o";
  for (const TextGlob& operand : pattern.operands) {
    const std::size_t star = operand.text().find('*');
    place.detail += operand.text().substr(0, star);
    if (star != npos) return;
    place.detail += ' ';
  }
}

void locate(Place& place, const CommandPattern& pattern) {
  const std::string_view text = pattern.text.text();
  const std::string_view program = text.substr(0, text.find(' '));
  if (program.find('*') != npos) return;
  add_part(place, program.substr(program.rfind('/') + 1));
  place.detail = "t" + std::string(text.substr(0, text.find('*')).substr(program.size()));
}

bool details_agree(const Place& a, const Place& b) {
  if (a.range && b.range) return a.range->contains(b.range->first) || b.range->contains(a.range->first);
  if (a.detail.empty() || b.detail.empty() || a.detail.front() != b.detail.front()) return true;
  return a.detail.starts_with(b.detail) || b.detail.starts_with(a.detail);
}

using Entry = Neighbours::Entry;

void sort_by_key(std::vector<Entry>& entries) {
  std::ranges::sort(entries, {}, [](const Entry& entry) -> const std::string& { return entry.place.key; });
}

std::vector<const Entry*> near_among(const std::vector<Entry>& entries, const Place& place) {
  std::vector<const Entry*> found;
  const std::string_view key = place.key;
  for (std::size_t slash = key.find('/'); slash != npos; slash = key.find('/', slash + 1)) {
    const std::string_view start = key.substr(0, slash + 1);
    const auto belongs = [&](const Entry& entry) {
      return start == key ? entry.place.key.starts_with(key) : entry.place.key == start;
    };
    auto entry = std::ranges::partition_point(entries, [&](const Entry& each) { return each.place.key < start; });
    for (; entry != entries.end() && belongs(*entry); ++entry) {
      if (details_agree(place, entry->place)) found.push_back(&*entry);
    }
  }
  std::ranges::sort(found, {}, &Entry::ref);
  return found;
}

std::string shelf_of_grants() { return "grants "; }
std::string shelf_of_patterns(std::uint32_t rule) { return std::to_string(rule) + " for "; }
std::string shelf_of_exceptions(std::uint32_t rule) { return std::to_string(rule) + " except "; }

// The default closes nothing to reading, and nothing in the workspace.
bool may_grant(const Rule& rule, const FilePattern& pattern) {
  return rule.kind == RuleKind::write && rule.verdict != Verdict::deny && pattern.anchor != Anchor::workspace;
}

}  // namespace

bool lists_refs(const Rule& rule) { return rule.kind == RuleKind::push && rule.verdict == Verdict::allow; }

Place whole_of(Subject subject) { return {std::to_string(static_cast<int>(subject)) + "/"}; }

Place place_of(const Policy& policy, PatternRef ref, bool with_listing) {
  const Rule& rule = policy.rules()[ref.rule];
  const Pattern& pattern = rule.matcher_at(ref.matcher).patterns[ref.pattern];
  Place place = whole_of(subject_of(rule.kind));
  if (const auto* network = std::get_if<NetworkPattern>(&pattern)) {
    // An exception with a path also keeps its rule from deciding a connection.
    locate(place, *network, ref.matcher != 0 || (with_listing && lists_refs(rule)));
  } else if (const auto* file = std::get_if<FilePattern>(&pattern)) {
    locate(place, *file);
  } else if (const auto* program = std::get_if<ProgramPattern>(&pattern)) {
    locate(place, *program);
  } else if (const auto* command = std::get_if<CommandPattern>(&pattern)) {
    locate(place, *command);
  } else {
    const std::string& name = std::get<ToolPattern>(pattern).name.text();
    for (const char byte : name.substr(0, name.find('*'))) add_part(place, {&byte, 1});
  }
  return place;
}

Neighbours::Neighbours(const Policy& policy) {
  // All that list a host's refs do so alike. Two rules stand for the rest, since a question may leave out one.
  std::map<std::pair<std::string, std::vector<std::uint16_t>>, std::set<std::uint32_t>> listers;
  const auto stands_for_listing = [&](const Rule& rule, PatternRef ref) {
    if (ref.matcher != 0 || !lists_refs(rule)) return true;
    const HostPattern& host = std::get<NetworkPattern>(rule.matcher.patterns[ref.pattern]).host;
    std::set<std::uint32_t>& rules = listers[{host.text(), host.ports}];
    return rules.size() < 2 && rules.insert(ref.rule).second;
  };
  for (PatternRef ref; ref.rule < policy.rules().size(); ++ref.rule) {
    const Rule& rule = policy.rules()[ref.rule];
    for (ref.matcher = 0; ref.matcher < rule.matcher_count(); ++ref.matcher) {
      for (ref.pattern = 0; ref.pattern < rule.matcher_at(ref.matcher).patterns.size(); ++ref.pattern) {
        const bool with_listing = stands_for_listing(rule, ref);
        entries_.push_back({place_of(policy, ref, with_listing), ref, with_listing});
        if (is_file(rule.kind)) shelve(rule, entries_.back());
      }
    }
  }
  sort_by_key(entries_);
  sort_by_key(shelved_);
}

void Neighbours::shelve(const Rule& rule, const Entry& entry) {
  const PatternRef ref = entry.ref;
  const auto put_on = [&](const std::string& shelf) { shelved_.push_back({{shelf + entry.place.key}, ref}); };
  if (ref.matcher != 0) return put_on(shelf_of_exceptions(ref.rule));
  put_on(shelf_of_patterns(ref.rule));
  if (may_grant(rule, std::get<FilePattern>(rule.matcher.patterns[ref.pattern]))) put_on(shelf_of_grants());
}

std::vector<const Entry*> Neighbours::near(const Place& place) const { return near_among(entries_, place); }

std::vector<PatternRef> Neighbours::on_shelf(const std::string& shelf, const Place& place) const {
  const std::vector<const Entry*> found = near_among(shelved_, {shelf + place.key});
  std::vector<PatternRef> refs(found.size());
  std::ranges::transform(found, refs.begin(), &Entry::ref);
  return refs;
}

std::vector<PatternRef> Neighbours::grants_near(const Place& place) const { return on_shelf(shelf_of_grants(), place); }

std::vector<PatternRef> Neighbours::patterns_near(std::uint32_t rule, const Place& place) const {
  return on_shelf(shelf_of_patterns(rule), place);
}

std::vector<PatternRef> Neighbours::exceptions_near(std::uint32_t rule, const Place& place) const {
  return on_shelf(shelf_of_exceptions(rule), place);
}

}  // namespace postern::policy::analysis
