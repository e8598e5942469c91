// A new container for one run.
#pragma once

#include <memory>
#include <string>

#include "sandbox/backend.h"

namespace postern::sandbox::container {

std::unique_ptr<Backend> start_fresh(const Site& site, const std::string& image);

}  // namespace postern::sandbox::container
