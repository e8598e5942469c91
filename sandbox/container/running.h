// A run in a container that someone else started. Its mounts stay as they are, so they enforce no file rule.
#pragma once

#include <memory>
#include <string>

#include "sandbox/backend.h"

namespace postern::sandbox::container {

std::unique_ptr<Backend> visit_running(const Site& site, const std::string& name);

}  // namespace postern::sandbox::container
