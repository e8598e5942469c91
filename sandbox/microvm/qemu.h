// QEMU's command line. It holds nothing of the command: that goes over the wire.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sandbox/microvm/boot/processor.h"
#include "sandbox/microvm/wire/payloads.h"

namespace postern::sandbox::microvm {

// Where QEMU's sandbox has the boot files.
inline constexpr const char* kernel_path = "/run/microvm/kernel";
inline constexpr const char* initramfs_path = "/run/microvm/initramfs";

struct Export {
  std::string host_path;
  Share share;
};

struct Hardware {
  Processor processor;
  unsigned cpus = 0;
  std::uint64_t memory_mib = 0;
  std::vector<Export> exports;
};

// QEMU's standard input is the wire, and its output the guest's console.
std::vector<std::string> qemu_words(const std::string& program, const Hardware& hardware);

}  // namespace postern::sandbox::microvm
