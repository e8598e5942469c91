#pragma once

#include <memory>
#include <vector>

#include "grammar/text/diagnostic.h"
#include "policy/compile/gather.h"
#include "policy/ir/policy.h"

namespace postern::policy {

// A policy that only decides can pack the plain names of a long list into one pattern, which comes last. One that is
// analysed needs a pattern for each.
enum class LongLists { spelled_out, packed };
inline constexpr std::size_t patterns_before_packing = 1000;

// Checks and merges `layers`, highest first, below the built-in rules. It reads no file and no clock.
// Returns null if `diagnostics` then holds any error, so a policy is never loaded in part.
std::shared_ptr<const Policy> compile(const std::vector<LayerText>& layers, grammar::Diagnostics& diagnostics,
                                      LongLists long_lists = LongLists::spelled_out);

}  // namespace postern::policy
