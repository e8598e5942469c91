// The backend `microvm`: a fresh QEMU machine with no network device, which sees the host's system folders.
#pragma once

#include <memory>

#include "sandbox/backend.h"

namespace postern::sandbox {

std::unique_ptr<Backend> make_microvm(const Site& site);

}  // namespace postern::sandbox
