// Signing is left to `ssh-keygen`, so Postern never sees a private key, and agents and passphrases work.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gateway/approvals/ledger/terms.h"

namespace postern::gateway {

// With the key in a file: a private one, or the public half of one that the agent holds. Throws if it cannot.
std::string sign_with_file(const std::string& key_file, const std::string& text);

// With this person's key, from `key_file`, ~/.ssh or the agent. Throws unless the result is their signature.
std::string sign_as(const Person& person, const std::optional<std::string>& key_file, const std::string& text);
// The same for a person who may have several keys, and has at least one.
std::string sign_as_any(const std::vector<Person>& keys, const std::optional<std::string>& key_file,
                        const std::string& text);

}  // namespace postern::gateway
