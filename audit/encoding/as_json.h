#pragma once

#include <string_view>

#include <nlohmann/json_fwd.hpp>

namespace postern::audit {

// A record or a message that anybody may have written, as a value that is safe to copy, compare and convert. Throws if
// it is not JSON, is nested deeper than any of ours, or has a number that is not an integer.
nlohmann::json as_json(std::string_view line);

}  // namespace postern::audit
