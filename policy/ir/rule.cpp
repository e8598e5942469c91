#include "policy/ir/rule.h"

#include <algorithm>

#include "policy/ir/host_set.h"
#include "policy/ir/names.h"

namespace postern::policy {
namespace {

template <typename Enum>
std::string_view name_in_table(Enum value) {
  return names_of<Enum>.at(static_cast<std::size_t>(value));
}

}  // namespace

std::string_view name_of(Verdict verdict) { return name_in_table(verdict); }
std::string_view name_of(RuleKind kind) { return name_in_table(kind); }
std::string_view name_of(Layer layer) { return name_in_table(layer); }
std::string_view name_of(Condition::Test test) { return name_in_table(test); }

bool HostPattern::Like::matches(std::string_view host) const {
  const auto as_path = [](std::string_view labels) {
    std::string path = "/" + std::string(labels);
    std::ranges::replace(path, '.', '/');
    return path;
  };
  return PathGlob((glob.starts_with("*.") ? "/**" : "") + as_path(glob)).matches(as_path(host));
}

bool HostPattern::names_loopback() const {
  if (const auto* range = std::get_if<IpRange>(&hosts)) return classify(range->first) == AddressClass::loopback;
  const auto* host = std::get_if<Name>(&hosts);
  return host != nullptr && host->name == "localhost";
}

std::string HostPattern::text() const {
  if (const auto* host = std::get_if<Name>(&hosts)) return host->name;
  if (const auto* subdomains = std::get_if<Subdomains>(&hosts)) return "*." + subdomains->of;
  if (const auto* like = std::get_if<Like>(&hosts)) return like->glob;
  if (const auto* range = std::get_if<IpRange>(&hosts)) return range->text();
  if (const auto* packed = std::get_if<Packed>(&hosts)) return std::to_string(packed->names->size()) + " more hosts";
  return "*";
}

const Matcher& Rule::matcher_at(std::size_t position) const {
  return position == 0 ? matcher : exceptions[position - 1].matcher;
}

}  // namespace postern::policy
