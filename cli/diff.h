#pragma once

#include <nlohmann/json_fwd.hpp>

#include "policy/diff/diff.h"

namespace postern::cli {

// What `postern diff --json` prints.
nlohmann::json report_json(const policy::diff::Report& report);

}  // namespace postern::cli
