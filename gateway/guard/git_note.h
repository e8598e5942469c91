// Git says only "Device or resource busy" when it cannot save its configuration, so Postern says why beforehand.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace postern::gateway {

// The configuration file of the repository around a folder, if the command cannot change it.
using LockedGitConfig = std::function<std::optional<std::string>(const std::string& folder)>;

// Lines for the caller's standard error, if `words` run git to change such a file. It explains, and enforces nothing.
std::optional<std::string> git_note(const std::vector<std::string>& words, const std::string& directory,
                                    const LockedGitConfig& locked);

}  // namespace postern::gateway
