#include "sandbox/microvm/boot/kernel.h"

#include <fcntl.h>
#include <lzma.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <optional>

#include <fmt/core.h>

#include "grammar/text/diagnostic.h"
#include "grammar/text/text.h"
#include "sandbox/microvm/wire/frame.h"
#include "sandbox/os/io.h"

namespace postern::sandbox::microvm {
namespace {

namespace fs = std::filesystem;

struct Driver {
  std::string_view path;
  bool is_required = true;  // The others are parts that only some releases have.
};

constexpr auto drivers = std::to_array<Driver>({
    {"drivers/virtio/virtio_ring"},
    {"drivers/virtio/virtio"},
    {"drivers/virtio/virtio_mmio"},
    {"drivers/char/virtio_console"},
    {"fs/netfs/netfs", false},
    {"fs/fscache/fscache", false},
    {"net/9p/9pnet"},
    {"net/9p/9pnet_virtio"},
    {"fs/9p/9p"},
});

constexpr std::string_view image_prefix = "vmlinuz-";
constexpr std::string_view xz_magic = "\3757zXZ";
constexpr std::size_t max_unpacked = std::size_t{512} * 1024 * 1024;

std::optional<fs::path> first_readable(std::initializer_list<fs::path> paths) {
  const auto* found =
      std::ranges::find_if(paths, [](const fs::path& path) { return ::access(path.c_str(), R_OK) == 0; });
  return found != paths.end() ? std::optional(*found) : std::nullopt;
}

// Returns what it lacks, if anything.
std::string complete(Kernel& kernel, const fs::path& root) {
  if (!first_readable({kernel.image})) return "cannot be read";
  const std::string list = kernel.release + "/modules.builtin";
  const auto found_list = first_readable({root / "lib/modules" / list, root / "usr/lib/modules" / list});
  if (!found_list) return "has no modules";
  const std::string built_in = read_whole(*found_list);
  for (const Driver& driver : drivers) {
    const std::string name = fmt::format("kernel/{}.ko", driver.path);
    const fs::path plain = found_list->parent_path() / name;
    if (const auto module = first_readable({plain, plain.string() + ".xz"})) {
      kernel.modules.push_back(*module);
    } else if (driver.is_required && built_in.find(name) == std::string::npos) {
      return fmt::format("has no driver `{}`", plain.stem().string());
    }
  }
  return {};
}

std::vector<std::string> releases_newest_first(const fs::path& boot) {
  std::vector<std::string> releases;
  std::error_code missing;
  for (const fs::directory_entry& entry : fs::directory_iterator(boot, missing)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(image_prefix)) releases.push_back(name.substr(image_prefix.size()));
  }
  std::ranges::sort(releases, [](const std::string& one, const std::string& other) {
    return ::strverscmp(one.c_str(), other.c_str()) > 0;
  });
  return releases;
}

std::string unpack_xz(std::string_view packed, const fs::path& file) {
  lzma_stream stream = LZMA_STREAM_INIT;
  const std::unique_ptr<lzma_stream, void (*)(lzma_stream*)> ender(&stream, ::lzma_end);
  lzma_ret result = ::lzma_stream_decoder(&stream, max_unpacked, 0);
  stream.next_in = reinterpret_cast<const std::uint8_t*>(packed.data());
  stream.avail_in = packed.size();
  std::string bytes;
  while (result == LZMA_OK && bytes.size() < max_unpacked) {
    bytes.resize(bytes.size() + packed.size());
    stream.next_out = reinterpret_cast<std::uint8_t*>(bytes.data()) + stream.total_out;
    stream.avail_out = bytes.size() - stream.total_out;
    result = ::lzma_code(&stream, LZMA_FINISH);
  }
  if (result != LZMA_STREAM_END) {
    throw grammar::BadValue(fmt::format("{} is damaged", file.string()),
                            "install or unpack the kernel's package again");
  }
  bytes.resize(stream.total_out);
  return bytes;
}

// By the kernel's boot protocol. Empty if the header makes no sense.
std::string_view payload_of(std::string_view image) {
  constexpr std::size_t sector = 512;
  constexpr std::size_t setup_sectors_at = 0x1f1;
  constexpr std::size_t offset_at = 0x248;
  constexpr std::size_t size_at = 0x24c;
  if (image.size() < size_at + 4) return {};
  const std::size_t start =
      (static_cast<unsigned char>(image[setup_sectors_at]) + 1) * sector + number_at(image.substr(offset_at));
  return image.substr(std::min(start, image.size()), number_at(image.substr(size_at)));
}

}  // namespace

std::string read_whole(const fs::path& file) {
  return content_of(Fd(checked(::open(file.c_str(), O_RDONLY | O_CLOEXEC), "cannot open " + file.string())));
}

Kernel find_kernel(const fs::path& root) {
  std::string passed_over;
  for (const std::string& release : releases_newest_first(root / "boot")) {
    Kernel kernel{.release = release, .image = root / "boot" / (std::string(image_prefix) + release)};
    const std::string lack = complete(kernel, root);
    if (lack.empty()) return kernel;
    if (passed_over.empty()) passed_over = fmt::format(" ({} {})", kernel.image.filename().string(), lack);
  }
  throw grammar::BadValue(
      fmt::format("there is no kernel for a microVM in {}{}", (root / "boot").string(), passed_over),
      fmt::format(
          "install Debian's `linux-image-amd64`; or unpack its package with `dpkg-deb -x FILE DIR` and set {}=DIR",
          kernel_variable));
}

std::string unpacked_image(const Kernel& kernel) {
  std::string image = read_whole(kernel.image);
  const std::string_view payload = payload_of(image);
  return payload.starts_with(xz_magic) ? unpack_xz(payload, kernel.image) : image;
}

std::string unpacked_module(const fs::path& module) {
  std::string bytes = read_whole(module);
  return bytes.starts_with(xz_magic) ? unpack_xz(bytes, module) : bytes;
}

}  // namespace postern::sandbox::microvm
