// The `%2F` escapes of URLs, which other formats borrow.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace postern::policy {

// Whether a URL may hold the character anywhere without an escape.
bool is_unreserved(char c);

// `keeps` must not keep `%`.
std::string percent_encoded(std::string_view text, bool (*keeps)(char) = is_unreserved);
// The same, for a path, whose slashes stay.
std::string percent_encoded_path(std::string_view path);

// Nothing if an escape is broken.
std::optional<std::string> percent_decoded(std::string_view text, bool plus_is_space = false);

}  // namespace postern::policy
