#include "sandbox/microvm/wire/frame.h"

#include <utility>

namespace postern::sandbox::microvm {
namespace {

constexpr std::size_t header_size = 13;

void check_size(FrameKind kind, std::size_t size) {
  const bool holds_command = kind == FrameKind::exec || kind == FrameKind::start;
  if (size > (holds_command ? max_command_payload : max_payload)) throw WireError("a message is too large");
}

}  // namespace

void append_number(std::string& bytes, std::uint32_t number) {
  for (int shift = 0; shift < 32; shift += 8) bytes.push_back(static_cast<char>(number >> shift));
}

std::uint32_t number_at(std::string_view bytes) {
  std::uint32_t number = 0;
  for (std::size_t at = 4; at-- > 0;) number = (number << 8) | static_cast<unsigned char>(bytes[at]);
  return number;
}

void append_frame(std::string& bytes, const Frame& frame) {
  check_size(frame.kind, frame.payload.size());
  bytes.push_back(static_cast<char>(frame.kind));
  append_number(bytes, frame.id);
  append_number(bytes, frame.number);
  append_number(bytes, static_cast<std::uint32_t>(frame.payload.size()));
  bytes.append(frame.payload);
}

void FrameReader::feed(std::string_view bytes) { buffer_.erase(0, std::exchange(taken_, 0)).append(bytes); }

std::optional<Frame> FrameReader::next() {
  const std::string_view rest = std::string_view(buffer_).substr(taken_);
  if (rest.size() < header_size) return std::nullopt;
  const auto kind = static_cast<FrameKind>(rest.front());
  if (kind < FrameKind::data || kind > FrameKind::dial) throw WireError("a message is of no known kind");
  const std::size_t size = number_at(rest.substr(9));
  check_size(kind, size);
  if (rest.size() < header_size + size) return std::nullopt;
  taken_ += header_size + size;
  return Frame{kind, number_at(rest.substr(1)), number_at(rest.substr(5)), std::string(rest.substr(header_size, size))};
}

}  // namespace postern::sandbox::microvm
