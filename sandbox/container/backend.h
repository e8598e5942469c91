// The backend `container`: podman or docker makes the wall, and Postern's stage runs inside it.
#pragma once

#include <memory>

#include "sandbox/backend.h"

namespace postern::sandbox {

// A new container from `--image`, or the running one that `--container` names.
std::unique_ptr<Backend> make_container(const Site& site);

}  // namespace postern::sandbox
