// The guest's kernel is one of Debian's, installed or only unpacked.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace postern::sandbox::microvm {

// It names a folder with `boot` and `lib/modules` in it, in place of the root.
inline constexpr const char* kernel_variable = "POSTERN_MICROVM_KERNEL";

struct Kernel {
  std::string release;
  std::filesystem::path image;
  std::vector<std::filesystem::path> modules;  // Those that the guest needs, in the order of loading.
};

// The newest under `root` that has the drivers. Throws grammar::BadValue.
Kernel find_kernel(const std::filesystem::path& root);

// The ELF file inside the image, which QEMU can enter directly: emulated, the kernel would take longer to unpack itself
// than to boot. An image that is not packed with xz is returned as it is.
std::string unpacked_image(const Kernel& kernel);
std::string unpacked_module(const std::filesystem::path& module);

std::string read_whole(const std::filesystem::path& file);

}  // namespace postern::sandbox::microvm
