#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace postern::gateway {

// Why `text` is not one JSON object with a single reading and a size that is safe to parse and print. The answer
// quotes none of its values.
std::optional<std::string> find_json_problem(std::string_view text);

}  // namespace postern::gateway
