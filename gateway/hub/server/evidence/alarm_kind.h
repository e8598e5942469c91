#pragma once

#include <array>
#include <string_view>

namespace postern::gateway::hub::alarm {

// These names are stored, and are labels in /metrics.
inline constexpr std::string_view fork = "fork";
inline constexpr std::string_view rollback = "rollback";
inline constexpr std::string_view damage = "damage";
inline constexpr std::string_view gap = "gap";
inline constexpr std::string_view silent = "silent";

inline constexpr std::array kinds{fork, rollback, damage, gap, silent};

}  // namespace postern::gateway::hub::alarm
