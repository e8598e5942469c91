#pragma once

#include <map>
#include <string>
#include <string_view>

namespace postern::gateway::inspect {

// A Content-Type or a Content-Disposition.
struct HeaderValue {
  std::string token;                              // In lower case.
  std::map<std::string, std::string> parameters;  // Their names are in lower case.

  // Throws grammar::BadValue on what servers read differently: a list, an escape or a repeated parameter.
  static HeaderValue parse(std::string_view text);

  // Empty if there is none.
  std::string parameter(const std::string& name) const;
};

// Throws grammar::BadValue unless `text` means the same in `charset`, which may be empty, as in UTF-8.
void require_utf8(std::string_view charset, std::string_view text);

}  // namespace postern::gateway::inspect
