#include "gateway/hub/server/evidence/tar.h"

#include <stdexcept>

#include <fmt/core.h>

#include "audit/encoding/encoding.h"

namespace postern::gateway::hub::tar {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t block_bytes = 512;
constexpr std::size_t name_bytes = 100;

// Eleven octal digits end at 8 GiB. Past that, a first byte of 128 marks a binary number.
std::string size_field(std::uint64_t size) {
  if (size >> 33 == 0) return fmt::format("{:011o}", size);
  return std::string("\x80\0\0\0"sv) + audit::to_big_endian(size);
}

}  // namespace

std::string header(std::string_view name, std::uint64_t size, std::uint64_t time) {
  if (name.size() > name_bytes) throw std::length_error("a name in a tar archive has at most 100 bytes");
  std::string block(block_bytes, '\0');
  const auto put = [&](std::size_t offset, std::string_view field) { block.replace(offset, field.size(), field); };
  put(0, name);
  put(100, "0000644");
  put(108, "0000000");
  put(116, "0000000");
  put(124, size_field(size));
  put(136, fmt::format("{:011o}", time));
  put(148, "        ");  // The checksum counts itself as spaces.
  put(156, "0");
  put(257, "ustar  ");
  unsigned sum = 0;
  for (const char byte : block) sum += static_cast<unsigned char>(byte);
  put(148, fmt::format("{:06o}{}", sum, '\0'));
  return block;
}

std::string padding(std::uint64_t size) {
  std::string zeros((block_bytes - size % block_bytes) % block_bytes, '\0');
  return zeros;
}

std::string file(std::string_view name, std::string_view bytes, std::uint64_t time) {
  return fmt::format("{}{}{}", header(name, bytes.size(), time), bytes, padding(bytes.size()));
}

std::string ending() {
  std::string zeros(2 * block_bytes, '\0');
  return zeros;
}

}  // namespace postern::gateway::hub::tar
