// What the guest's init does to the machine before any command runs. It throws std::system_error.
#pragma once

#include "sandbox/microvm/wire/payloads.h"
#include "sandbox/os/fd.h"

namespace postern::sandbox::microvm {

// Where the initramfs has these. Each module's name is its place in the order of loading.
inline constexpr const char* init_path = "/init";
inline constexpr const char* modules_folder = "/modules";

// Loads the drivers, and returns the serial port once the gate has written to it.
Fd open_wire();

// Builds the read-only root and all that is mounted on it, and moves in.
void build_system(const Setup& setup);

void mount_proc();

}  // namespace postern::sandbox::microvm
