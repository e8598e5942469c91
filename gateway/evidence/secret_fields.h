#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "policy/ir/policy.h"

namespace postern::gateway {

// Whether a field's value may be a credential, which no record holds: an authentication header, or a field that the
// policy lets a credential stand in.
bool is_secret_field(const policy::Policy& policy, std::string_view field);

// Whether a program's argument is plainly a credential, by its own form or by the argument before it.
bool is_secret_argument(std::string_view previous, std::string_view word);

// Whether a shell could run a part of `text`, or end a command in it.
bool has_shell_operator(std::string_view text);
// The same, or it is a command behind an assignment, as `A=authorization: rm x` is.
bool could_hold_command(std::string_view word);
// The index after a shell's `-c`, or the number of words if they give no shell a script.
std::size_t first_place_for_script(std::span<const std::string> words);

// Shell text with `<credential>` for each such word. It need not parse, and a word that could hold a command stays.
std::string without_credentials(std::string_view text);

// A URL as records hold it. It need not be valid: a password goes even if it lacks its escapes.
std::string without_query_and_login(std::string url);

}  // namespace postern::gateway
