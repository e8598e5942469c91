// Reads a record for display. Nothing here throws: what is missing or has another type reads as empty.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <nlohmann/json_fwd.hpp>

namespace postern::gateway::lenient {

const nlohmann::json& member(const nlohmann::json& object, const char* name);

// Not yet safe to print. A value that was withheld reads as "<12 bytes>".
std::string text_of(const nlohmann::json& value);
std::string text_of(const nlohmann::json& object, const char* name);

std::optional<std::uint64_t> number_of(const nlohmann::json& object, const char* name);

// The log does not learn how a person answered a hook's ask. Those of `run -c` and `mcp` are held like any other.
bool is_agents_prompt(const nlohmann::json& record);

}  // namespace postern::gateway::lenient
