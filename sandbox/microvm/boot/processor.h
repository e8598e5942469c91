// What runs the guest's instructions: the processor, through KVM, or QEMU's emulation of one.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace postern::sandbox::microvm {

// `auto`, `kvm` or `emulation`.
inline constexpr const char* accelerator_variable = "POSTERN_MICROVM_ACCEL";
inline constexpr const char* kvm_device = "/dev/kvm";

struct Processor {
  std::optional<std::string> emulated_because;
  std::uint64_t counter_khz = 0;  // An emulated kernel cannot measure its time stamp counter, which is the host's.
};

// `wanted` is the variable's value, or empty. Throws grammar::BadValue.
Processor choose_processor(const std::string& wanted);

}  // namespace postern::sandbox::microvm
