#include "policy/ir/rule_index.h"

#include <algorithm>
#include <bit>
#include <set>

#include "grammar/text/text.h"

namespace postern::policy {
namespace {

using Key = std::uint64_t;
using Service = RuleIndex::Service;

constexpr std::size_t longest_clue = 31;

enum class Tag : Key { host, subdomains, range, file, program, command, tool, segment, prefix, suffix, any_clue };

// Two keys may collide: that only adds patterns that the caller then finds not to match.
Key make_key(Key parent, Tag tag, std::string_view text = {}) {
  constexpr Key odd = 0x9e3779b97f4a7c15;
  return std::hash<std::string_view>{}(text) ^ std::rotl((parent * 16 + static_cast<Key>(tag) + 1) * odd, 32);
}

Key range_key(Service service, const IpAddress& first, std::uint8_t prefix) {
  const std::string_view bytes(reinterpret_cast<const char*>(first.bytes.data()), first.bytes.size());
  return make_key(static_cast<Key>(service) * 256 + prefix, Tag::range, bytes);
}

Key host_key(Service service, const HostPattern& pattern) {
  const auto parent = static_cast<Key>(service);
  if (const auto* host = std::get_if<HostPattern::Name>(&pattern.hosts)) return make_key(parent, Tag::host, host->name);
  if (const auto* range = std::get_if<IpRange>(&pattern.hosts)) return range_key(service, range->first, range->prefix);
  const auto* subdomains = std::get_if<HostPattern::Subdomains>(&pattern.hosts);
  return make_key(parent, Tag::subdomains, subdomains != nullptr ? subdomains->of : "");
}

struct Clue {
  Key key;
  Tag tag;
  std::size_t length;
};

// Where a pattern can be filed.
struct Filing {
  Key scope = 0;
  std::vector<Clue> clues;

  void add_clue(Tag tag, std::string_view text) {
    if (!text.empty()) clues.push_back({make_key(scope, tag, text), tag, text.size()});
  }

  void add_segment(std::string_view glob) {
    const std::size_t first = glob.find_first_of("*?");
    if (first == std::string_view::npos) return add_clue(Tag::segment, glob);
    const std::size_t after = std::min(glob.size() - glob.find_last_of("*?") - 1, longest_clue);
    add_clue(Tag::prefix, glob.substr(0, std::min(first, longest_clue)));
    add_clue(Tag::suffix, glob.substr(glob.size() - after));
  }

  void add_segments(std::string_view glob, std::string_view separator) {
    for (const std::string_view segment : grammar::split(glob, separator)) add_segment(segment);
  }
};

Filing filing_of(RuleKind kind, const Pattern& pattern) {
  Filing filing;
  if (const auto* network = std::get_if<NetworkPattern>(&pattern)) {
    filing.scope = host_key(is_git(kind) ? Service::git : Service::web, network->host);
    if (network->path) filing.add_segments(network->path->text(), "/");
  } else if (const auto* file = std::get_if<FilePattern>(&pattern)) {
    filing.scope = make_key(static_cast<Key>(file->anchor), Tag::file);
    filing.add_segments(file->glob.text(), "/");
  } else if (const auto* program = std::get_if<ProgramPattern>(&pattern)) {
    filing.scope = make_key(0, Tag::program);
    filing.add_segment(program->program.text());
    for (const TextGlob& operand : program->operands) filing.add_segment(operand.text());
  } else if (const auto* command = std::get_if<CommandPattern>(&pattern)) {
    filing.scope = make_key(0, Tag::command);
    filing.add_segments(command->text.text(), " ");
  } else {
    filing.scope = make_key(0, Tag::tool);
    filing.add_segments(std::get<ToolPattern>(pattern).name.text(), " ");
  }
  return filing;
}

template <typename Visit>
void for_each_pattern(const std::vector<Rule>& rules, Visit visit) {
  for (PatternRef ref; ref.rule < rules.size(); ++ref.rule) {
    const Rule& rule = rules[ref.rule];
    for (ref.matcher = 0; ref.matcher < rule.matcher_count(); ++ref.matcher) {
      const std::vector<Pattern>& patterns = rule.matcher_at(ref.matcher).patterns;
      for (ref.pattern = 0; ref.pattern < patterns.size(); ++ref.pattern) visit(ref, rule.kind, patterns[ref.pattern]);
    }
  }
}

}  // namespace

RuleIndex::RuleIndex(const std::vector<Rule>& rules) {
  std::unordered_map<Key, std::uint32_t> uses;
  std::set<std::uint8_t> prefixes;
  std::vector<Filing> filings;
  for_each_pattern(rules, [&](PatternRef /*ref*/, RuleKind kind, const Pattern& pattern) {
    for (const Clue& clue : filings.emplace_back(filing_of(kind, pattern)).clues) ++uses[clue.key];
    has_commands_ = has_commands_ || std::holds_alternative<CommandPattern>(pattern);
    const auto* network = std::get_if<NetworkPattern>(&pattern);
    if (const auto* range = network != nullptr ? std::get_if<IpRange>(&network->host.hosts) : nullptr) {
      prefixes.insert(range->prefix);
    }
  });
  range_prefixes_.assign(prefixes.begin(), prefixes.end());

  std::vector<std::pair<Key, PatternRef>> entries;
  auto next_filing = filings.cbegin();
  for_each_pattern(rules, [&](PatternRef ref, RuleKind kind, const Pattern& /*pattern*/) {
    const Filing& filing = *next_filing++;
    if (filing.clues.empty()) {
      entries.emplace_back(filing.scope, ref);
      return;
    }
    const Clue rarest =
        std::ranges::min(filing.clues, {}, [&](const Clue& clue) { return std::pair(uses[clue.key], clue.tag); });
    entries.emplace_back(rarest.key, ref);
    if (is_network(kind)) entries.emplace_back(make_key(filing.scope, Tag::any_clue), ref);
    ClueLengths& lengths = scopes_with_clues_[filing.scope];
    if (rarest.tag == Tag::prefix) lengths.prefixes |= 1U << rarest.length;
    if (rarest.tag == Tag::suffix) lengths.suffixes |= 1U << rarest.length;
  });
  fill_table(std::move(entries));
}

void RuleIndex::fill_table(std::vector<std::pair<Key, PatternRef>> entries) {
  std::ranges::sort(entries);
  slots_.resize(std::bit_ceil(entries.size() * 2 + 1));
  patterns_.reserve(entries.size());
  for (const auto& [key, ref] : entries) {
    std::size_t at = key & (slots_.size() - 1);
    while (slots_[at].count != 0 && slots_[at].key != key) at = (at + 1) & (slots_.size() - 1);
    if (slots_[at].count == 0) slots_[at] = {key, static_cast<std::uint32_t>(patterns_.size())};
    ++slots_[at].count;
    patterns_.push_back(ref);
  }
}

void RuleIndex::find_key(Key key, Found& found) const {
  for (std::size_t at = key & (slots_.size() - 1); slots_[at].count != 0; at = (at + 1) & (slots_.size() - 1)) {
    if (slots_[at].key != key) continue;
    const auto start = patterns_.begin() + slots_[at].start;
    found.insert(found.end(), start, start + slots_[at].count);
    return;
  }
}

const RuleIndex::ClueLengths* RuleIndex::open_scope(Key scope, Found& found) const {
  find_key(scope, found);
  const auto lengths = scopes_with_clues_.find(scope);
  return lengths == scopes_with_clues_.end() ? nullptr : &lengths->second;
}

void RuleIndex::find_segment(Key scope, const ClueLengths& lengths, std::string_view segment, Found& found) const {
  find_key(make_key(scope, Tag::segment, segment), found);
  const std::uint32_t fitting = ~0U >> (longest_clue - std::min(segment.size(), longest_clue));
  for (std::uint32_t left = lengths.prefixes & fitting; left != 0; left &= left - 1) {
    find_key(make_key(scope, Tag::prefix, segment.substr(0, std::countr_zero(left))), found);
  }
  for (std::uint32_t left = lengths.suffixes & fitting; left != 0; left &= left - 1) {
    find_key(make_key(scope, Tag::suffix, segment.substr(segment.size() - std::countr_zero(left))), found);
  }
}

void RuleIndex::find_text(Key scope, std::optional<std::string_view> text, char separator, Found& found) const {
  const ClueLengths* lengths = open_scope(scope, found);
  if (lengths == nullptr) return;
  if (!text) return find_key(make_key(scope, Tag::any_clue), found);
  for (std::size_t start = 0; start < text->size();) {
    const std::size_t end = std::min(text->find(separator, start), text->size());
    if (end > start) find_segment(scope, *lengths, text->substr(start, end - start), found);
    start = end + 1;
  }
}

void RuleIndex::find_network(Service service, const Host& host, const std::optional<IpAddress>& address,
                             std::optional<std::string_view> path, Found& found) const {
  const auto parent = static_cast<Key>(service);
  find_text(make_key(parent, Tag::subdomains), path, '/', found);
  if (!host.address()) {
    const std::string_view name = host.text();
    find_text(make_key(parent, Tag::host, name), path, '/', found);
    for (std::size_t dot = name.find('.'); dot != std::string_view::npos; dot = name.find('.', dot + 1)) {
      find_text(make_key(parent, Tag::subdomains, name.substr(dot + 1)), path, '/', found);
    }
  }
  if (!address) return;
  for (const std::uint8_t prefix : range_prefixes_) {
    find_text(range_key(service, address->masked(prefix), prefix), path, '/', found);
  }
}

void RuleIndex::find_files(Anchor anchor, std::string_view path, Found& found) const {
  find_text(make_key(static_cast<Key>(anchor), Tag::file), path, '/', found);
}

void RuleIndex::find_programs(std::span<const std::string_view> words, Found& found) const {
  const Key scope = make_key(0, Tag::program);
  if (const ClueLengths* lengths = open_scope(scope, found)) {
    for (const std::string_view word : words) find_segment(scope, *lengths, word, found);
  }
}

void RuleIndex::find_commands(std::string_view text, Found& found) const {
  find_text(make_key(0, Tag::command), text, ' ', found);
}

void RuleIndex::find_tools(std::string_view name, Found& found) const {
  find_text(make_key(0, Tag::tool), name, ' ', found);
}

}  // namespace postern::policy
