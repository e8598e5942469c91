#include "gateway/hub/server/evidence/index_entry.h"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "audit/record/moment.h"
#include "grammar/text/text.h"

namespace postern::gateway::hub {
namespace {

constexpr std::size_t max_text_bytes = 255;

// The place of the quote that closes the string which opens at `start`.
std::size_t end_of_string(std::string_view json, std::size_t start) {
  std::size_t at = start + 1;
  while (at < json.size() && json[at] != '"') at += json[at] == '\\' ? 2 : 1;
  return std::min(at, json.size());
}

std::string_view without_blanks(std::string_view json) {
  return json.substr(std::min(json.find_first_not_of(" \t\r"), json.size()));
}

// The text from the value of an object's member on, or nothing. The JSON is known to be valid, and parsing it a second
// time would double the cost of an upload.
std::string_view from_member(std::string_view object, std::string_view name) {
  if (!object.starts_with('{')) return {};
  int depth = 0;
  for (std::size_t at = 0; at < object.size(); ++at) {
    const char c = object[at];
    if (c == '{') ++depth;
    if (c == '}' && --depth == 0) break;
    if (c != '"') continue;
    const std::size_t start = at + 1;
    at = end_of_string(object, at);
    if (depth != 1 || at == object.size() || object.substr(start, at - start) != name) continue;
    const std::string_view rest = without_blanks(object.substr(at + 1));
    if (rest.starts_with(':')) return without_blanks(rest.substr(1));
  }
  return {};
}

std::string plain(std::string_view text) {
  text = text.substr(0, max_text_bytes);
  const bool is_plain = std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; });
  return is_plain ? std::string(text) : grammar::printable(text);
}

std::string text_member(std::string_view object, std::string_view name) {
  const std::string_view value = from_member(object, name);
  if (!value.starts_with('"')) return {};
  const std::string_view quoted = value.substr(0, end_of_string(value, 0) + 1);
  if (quoted.find('\\') == std::string_view::npos) return plain(quoted.substr(1, quoted.size() - 2));
  return plain(nlohmann::json::parse(quoted).get<std::string>());
}

}  // namespace

IndexEntry index_entry(std::string_view record, const audit::RecordHead& head) {
  IndexEntry entry{record, head.seq, audit::read_record_time(head.time), plain(head.run), plain(head.type)};
  if (head.type == "decision") {
    entry.verdict = text_member(record, "verdict");
    entry.host = text_member(from_member(record, "action"), "host");
  } else if (head.type == audit::start_type) {
    entry.person = text_member(from_member(record, "requester"), "name");
  }
  return entry;
}

}  // namespace postern::gateway::hub
