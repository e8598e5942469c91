// What `postern trust` stores: the digest of every file that a workspace's policy was loaded from.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "policy/load/load.h"

namespace postern::policy {

// Digests, by path with links resolved. Under `link:PATH` stands the file that such a path led to.
using Pin = std::map<std::string, std::string>;

std::filesystem::path pin_file(const Places& places);
// Nothing if there is none, or none that this version can read.
std::optional<Pin> read_pin(const Places& places);
void write_pin(const Places& places, const Pin& pin);

}  // namespace postern::policy
