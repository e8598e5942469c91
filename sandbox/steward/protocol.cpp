#include "sandbox/steward/protocol.h"

#include <charconv>
#include <cstring>
#include <stdexcept>

namespace postern::sandbox::steward {
namespace {

// Both ends are the same binary, so lengths are in its byte order.
using Length = std::uint32_t;

[[noreturn]] void refuse_garbled() { throw std::runtime_error("a message is garbled"); }

void check_size(std::size_t bytes, std::size_t texts) {
  if (bytes > max_message_bytes || texts > max_message_texts) throw std::runtime_error("a message is too large");
}

void append_length(std::string& bytes, std::size_t size) {
  const auto length = static_cast<Length>(size);
  bytes.append(reinterpret_cast<const char*>(&length), sizeof length);
}

std::string_view take(std::string_view& bytes, std::size_t size) {
  if (size > bytes.size()) refuse_garbled();
  const std::string_view taken = bytes.substr(0, size);
  bytes.remove_prefix(size);
  return taken;
}

Length take_length(std::string_view& bytes) {
  Length length = 0;
  std::memcpy(&length, take(bytes, sizeof length).data(), sizeof length);
  return length;
}

}  // namespace

std::string framed(const Message& message) {
  std::size_t size = 0;
  for (const std::string& text : message) size += sizeof(Length) + text.size();
  check_size(size, message.size());
  std::string bytes;
  bytes.reserve(sizeof(Length) + size);
  append_length(bytes, size);
  for (const std::string& text : message) {
    append_length(bytes, text.size());
    bytes += text;
  }
  return bytes;
}

std::uint64_t number_in(std::string_view text) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) refuse_garbled();
  return number;
}

std::optional<Message> MessageReader::next() {
  std::string_view rest = buffer_;
  if (rest.size() < sizeof(Length)) return std::nullopt;
  const Length size = take_length(rest);
  check_size(size, 0);
  if (rest.size() < size) return std::nullopt;

  Message message;
  for (std::string_view body = take(rest, size); !body.empty();) {
    check_size(size, message.size() + 1);
    const Length length = take_length(body);
    message.emplace_back(take(body, length));
  }
  if (message.size() < 2) refuse_garbled();
  buffer_.erase(0, sizeof(Length) + size);
  return message;
}

}  // namespace postern::sandbox::steward
