// The guest's first file system: this very program as its init, the C library, and the kernel's drivers.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "sandbox/microvm/boot/kernel.h"

namespace postern::sandbox::microvm {

// The files that it is made from.
std::vector<std::filesystem::path> initramfs_sources(const Kernel& kernel);

// A cpio archive. It is not compressed, since copying is quicker than unpacking.
std::string build_initramfs(const Kernel& kernel);

}  // namespace postern::sandbox::microvm
