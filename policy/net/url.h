// URLs in the one form that is judged, recorded and forwarded.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "policy/net/host.h"

namespace postern::policy {

enum class Scheme { http, https };

constexpr std::uint16_t default_port(Scheme scheme) { return scheme == Scheme::https ? 443 : 80; }

struct Url {
  Scheme scheme = Scheme::http;
  Endpoint endpoint;
  std::string path;                  // See normalise_path.
  std::optional<std::string> query;  // As it was sent, without the `?`.

  // Takes an absolute http or https URL without user information or fragment. Throws grammar::BadValue.
  static Url parse(std::string_view text);

  // HOST, or HOST:PORT if the port is not the scheme's: the value of a Host header.
  std::string authority() const;
  // The path and the query: the target of a request line.
  std::string target() const;
};

// Checks that `text` is an HTTP method in upper case. Throws grammar::BadValue.
std::string parse_method(std::string_view text);

// Decodes escapes of unreserved characters, writes the others in upper case, escapes what may not stand in a path
// and removes dot segments. The result starts with `/`. Throws grammar::BadValue on a broken escape.
std::string normalise_path(std::string_view path);

// The other ways in which servers read a normalised path: with a doubled slash as one, with escaped delimiters
// decoded, with a backslash as a slash, and without `;parameters`. Empty for most paths.
std::vector<std::string> other_readings(std::string_view path);

// The decoded names and values of a query or a form. Nothing if it has a broken escape.
std::optional<std::vector<std::pair<std::string, std::string>>> decode_form(std::string_view text);

}  // namespace postern::policy
