// What QEMU boots is made on first use, and kept among Postern's state, where no command can change it.
#pragma once

#include <filesystem>

#include "sandbox/microvm/boot/kernel.h"
#include "sandbox/os/fd.h"

namespace postern::sandbox::microvm {

struct BootFiles {
  Fd kernel;
  Fd initramfs;
};

// A file is made again when one of its sources has changed. Runs may do this at the same time.
BootFiles open_boot_files(const Kernel& kernel, const std::filesystem::path& state);

}  // namespace postern::sandbox::microvm
