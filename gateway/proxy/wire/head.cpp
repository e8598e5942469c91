#include "gateway/proxy/wire/head.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <set>

#include <fmt/core.h>

#include "grammar/text/diagnostic.h"
#include "grammar/text/text.h"

namespace postern::gateway {
namespace {

constexpr std::array<std::string_view, 10> hop_by_hop = {
    "connection",          "content-length",   "keep-alive", "proxy-authenticate",
    "proxy-authorization", "proxy-connection", "te",         "trailer",
    "transfer-encoding",   "upgrade"};

bool equals_lower(std::string_view text, std::string_view lower) {
  return text.size() == lower.size() && std::equal(text.begin(), text.end(), lower.begin(), [](char a, char b) {
           return (a >= 'A' && a <= 'Z' ? a + ('a' - 'A') : a) == b;
         });
}

std::vector<std::string_view> tokens_of(std::string_view list) { return grammar::split(list, ", \t"); }

std::uint64_t parse_length(std::string_view text) {
  std::uint64_t length = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), length);
  if (error != std::errc() || end != text.end()) throw grammar::BadValue("Content-Length is not one plain number");
  return length;
}

}  // namespace

bool Header::is(std::string_view lower_name) const { return equals_lower(name, lower_name); }

std::size_t Head::count(std::string_view name) const {
  return std::ranges::count_if(headers, [&](const Header& header) { return header.is(name); });
}

const std::string* Head::find(std::string_view name) const {
  const auto found = std::ranges::find_if(headers, [&](const Header& header) { return header.is(name); });
  return found == headers.end() ? nullptr : &found->value;
}

bool Head::lists(std::string_view name, std::string_view token) const {
  const auto is_token = [&](std::string_view listed) { return equals_lower(listed, token); };
  return std::ranges::any_of(headers, [&](const Header& header) {
    return header.is(name) && std::ranges::any_of(tokens_of(header.value), is_token);
  });
}

bool Head::keeps_alive() const {
  const auto asks = [this](std::string_view token) {
    return lists("connection", token) || lists("proxy-connection", token);
  };
  return !asks("close") && (!is_http_1_0 || asks("keep-alive"));
}

Framing framing_of(const Head& head) {
  if (head.count("content-length") + head.count("transfer-encoding") > 1) {
    throw grammar::BadValue("more than one header gives the body's length");
  }
  if (const std::string* length = head.find("content-length")) return {.length = parse_length(*length)};
  const std::string* coding = head.find("transfer-encoding");
  if (!coding) return {};
  if (head.is_http_1_0) throw grammar::BadValue("HTTP/1.0 has no Transfer-Encoding");
  if (!equals_lower(*coding, "chunked")) throw grammar::BadValue("the only Transfer-Encoding accepted is `chunked`");
  return {.chunked = true};
}

void remove_hop_by_hop(std::vector<Header>& headers) {
  std::set<std::string> named;
  for (const Header& header : headers) {
    if (!header.is("connection")) continue;
    for (const std::string_view token : tokens_of(header.value)) {
      if (!equals_lower(token, "keep-alive")) named.insert(grammar::lower_case(token));
    }
  }
  std::erase_if(headers, [&](const Header& header) {
    return std::ranges::any_of(hop_by_hop, [&](std::string_view name) { return equals_lower(header.name, name); }) ||
           (!named.empty() && named.contains(grammar::lower_case(header.name)));
  });
}

void add_framing(const Framing& framing, std::vector<Header>& headers) {
  if (framing.chunked) headers.push_back({"Transfer-Encoding", "chunked"});
  if (framing.length) headers.push_back({"Content-Length", std::to_string(*framing.length)});
}

void append_headers(const std::vector<Header>& headers, std::string& out) {
  for (const Header& header : headers) out.append(header.name).append(": ").append(header.value).append("\r\n");
  out.append("\r\n");
}

void append_chunk(std::string_view piece, std::string& out) {
  if (!piece.empty()) out.append(fmt::format("{:x}\r\n", piece.size())).append(piece).append("\r\n");
}

void append_last_chunk(const std::vector<Header>& trailers, std::string& out) {
  out.append("0\r\n");
  append_headers(trailers, out);
}

}  // namespace postern::gateway
