#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include "policy/ir/policy.h"

namespace postern::policy {

inline constexpr int ir_version = 1;

// All that a policy means, as one line of JSON with sorted keys. Rules keep their order, so that a record can name
// one by its position. Comments, layout, file names and line numbers leave no trace.
struct CanonicalPolicy {
  std::string json;
  std::string digest;  // Of `json`.
};

CanonicalPolicy canonical_form(const Policy& policy);

// These two never hold the whole text, which for a long list is larger than the policy.
struct CanonicalName {
  std::string digest;
  std::size_t size = 0;
};
CanonicalName canonical_name(const Policy& policy);
void write_canonical(const Policy& policy, const std::function<void(std::string_view)>& take);

// SHA-256, in lower-case hex.
std::string digest_of(std::string_view bytes);

}  // namespace postern::policy
