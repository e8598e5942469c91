#include "gateway/credentials/echo.h"

#include <algorithm>
#include <utility>

#include "audit/encoding/encoding.h"
#include "grammar/text/diagnostic.h"
#include "grammar/text/text.h"

namespace postern::gateway {
namespace {

constexpr int switching_protocols = 101;
constexpr int partial_content = 206;

// A gRPC message begins with a flag for compression and four bytes of length.
constexpr std::size_t grpc_head_size = 5;

// The first two bytes of a WebSocket frame (RFC 6455, section 5.2).
constexpr std::uint8_t final_bit = 0x80;
constexpr std::uint8_t extension_bits = 0x70;
constexpr std::uint8_t control_bit = 0x08;
constexpr std::uint8_t opcode_bits = 0x0f;
constexpr std::uint8_t mask_bit = 0x80;
constexpr std::uint8_t short_length = 126;
constexpr std::uint8_t long_length = 127;

void append_websocket_frame(std::uint8_t first_byte, std::string_view payload, std::string& out) {
  const std::uint64_t size = payload.size();
  const int length_bytes = size > 0xffff ? 8 : 2 * static_cast<int>(size >= short_length);
  const std::uint8_t length_mark = length_bytes == 8 ? long_length : short_length;
  out += static_cast<char>(first_byte);
  out += static_cast<char>(length_bytes == 0 ? size : length_mark);
  for (int byte = length_bytes - 1; byte >= 0; --byte) out += static_cast<char>(size >> (8 * byte));
  out.append(payload);
}

bool is_grpc(const Head& response) {
  const std::string* type = response.find("content-type");
  return type != nullptr && (*type == "application/grpc" || type->starts_with("application/grpc+"));
}

// Plain gRPC is read message by message, and each says whether it is compressed. gRPC-Web and Connect are not.
bool is_compressed(const Head& response) {
  return std::ranges::any_of(response.headers, [&](const Header& header) {
    const bool names_coding = header.is("content-encoding") || header.is("connect-content-encoding") ||
                              (header.is("grpc-encoding") && !is_grpc(response));
    return names_coding && !header.value.empty() && grammar::lower_case(header.value) != "identity";
  });
}

}  // namespace

void ask_for_plain_response(std::string_view method, std::vector<Header>& headers) {
  // With these methods, some services take a range for the place to write to.
  const bool writes = method == "PUT" || method == "PATCH";
  std::erase_if(headers, [&](const Header& header) {
    const bool is_range = header.is("range") || header.is("if-range") || header.is("request-range");
    return header.is("accept-encoding") || header.is("sec-websocket-extensions") || (is_range && !writes);
  });
  for (Header& header : headers) {
    if (header.is("grpc-accept-encoding") || header.is("connect-accept-encoding")) header.value = "identity";
  }
  headers.push_back({"Accept-Encoding", "identity"});
}

void swap_in_headers(std::vector<Header>& headers, const Swaps& swaps) {
  for (Header& header : headers) header = {swapped(header.name, swaps), swapped(header.value, swaps)};
}

EchoFilter::EchoFilter(Swaps swaps, const Head& response, bool has_body) : swaps_(std::move(swaps)) {
  if (response.status == switching_protocols) {
    if (!response.lists("upgrade", "websocket")) throw grammar::BadValue("changes to a protocol other than WebSocket");
    framing_ = Framing::websocket;
  } else if (has_body && response.status == partial_content) {
    throw grammar::BadValue("is only a part of the whole");
  } else if (has_body && is_compressed(response)) {
    throw grammar::BadValue("is compressed, though it was asked not to be");
  } else if (is_grpc(response)) {
    framing_ = Framing::grpc;
    // Lengths are written all through a message, so what is shorter than the value's spelling is filled up.
    for (Swap& swap : swaps_) swap.to.resize(swap.from.size(), ' ');
  }
}

void EchoFilter::feed(std::string_view piece, std::string& out) {
  if (framing_ == Framing::none) return stream_.feed(piece, out);
  while (!piece.empty()) {
    if (frame_head_.size() < frame_head_size()) {
      frame_head_ += piece.front();
      piece.remove_prefix(1);
      if (frame_head_.size() < frame_head_size()) continue;
      begin_frame(out);
    }
    const std::string_view payload = piece.substr(0, payload_left_);
    piece.remove_prefix(payload.size());
    payload_left_ -= payload.size();
    take_payload(payload, out);
    if (payload_left_ == 0) frame_head_.clear();
  }
}

void EchoFilter::finish(std::string& out) {
  // What is held of a message that was cut off may be the start of a value.
  if (framing_ == Framing::none) stream_.finish(out);
}

std::size_t EchoFilter::frame_head_size() const {
  if (framing_ == Framing::grpc) return grpc_head_size;
  const std::uint8_t length = frame_head_.size() < 2 ? 0 : frame_head_[1] & ~mask_bit;
  if (length == long_length) return 10;
  return length == short_length ? 4 : 2;
}

void EchoFilter::begin_frame(std::string& out) {
  const std::string_view head = frame_head_;
  const auto first = static_cast<std::uint8_t>(head[0]);
  if (framing_ == Framing::grpc) {
    if (first != 0) throw grammar::BadValue("has a compressed gRPC message");
    payload_left_ = audit::from_big_endian(head.substr(1));
    out.append(head);
    return;
  }
  if ((first & extension_bits) != 0 || (head[1] & mask_bit) != 0) {
    throw grammar::BadValue("has a compressed or masked WebSocket frame");
  }
  payload_left_ = audit::from_big_endian(head.substr(head.size() == 2 ? 1 : 2));
  if ((first & control_bit) != 0) {
    if (payload_left_ >= short_length) throw grammar::BadValue("has a WebSocket control frame that is too long");
  } else if ((first & opcode_bits) != 0) {
    message_opcode_ = first & opcode_bits;
  }
}

void EchoFilter::take_payload(std::string_view payload, std::string& out) {
  const bool ends_frame = payload_left_ == 0;
  if (framing_ == Framing::grpc) {
    stream_.feed(payload, out);
    if (ends_frame) stream_.finish(out);
    return;
  }
  const auto first = static_cast<std::uint8_t>(frame_head_[0]);
  if ((first & control_bit) != 0) {
    control_payload_.append(payload);
    if (ends_frame) append_websocket_frame(first, swapped(std::exchange(control_payload_, {}), swaps_), out);
    return;
  }
  // A value may lie across frames, so a message is cut into frames anew.
  const bool ends_message = ends_frame && (first & final_bit) != 0;
  std::string text;
  stream_.feed(payload, text);
  if (ends_message) stream_.finish(text);
  if (text.empty() && !ends_message) return;
  append_websocket_frame(std::exchange(message_opcode_, 0) | (ends_message ? final_bit : 0), text, out);
}

}  // namespace postern::gateway
