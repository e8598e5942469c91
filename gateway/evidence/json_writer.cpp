#include "gateway/evidence/json_writer.h"

#include <algorithm>
#include <array>
#include <utility>

#include <nlohmann/json.hpp>

#include "audit/encoding/encoding.h"
#include "audit/encoding/sodium.h"
#include "audit/tree/hash.h"
#include "gateway/evidence/secret_fields.h"
#include "grammar/text/text.h"

namespace postern::gateway {
namespace {

constexpr std::size_t salt_bytes = 16;

constexpr auto plain_bytes = [] {
  std::array<bool, 256> plain{};
  for (unsigned char c = ' '; c <= '~'; ++c) plain[c] = c != '"' && c != '\\';
  return plain;
}();

bool is_plain(std::string_view bytes) {
  return std::all_of(bytes.begin(), bytes.end(), [](unsigned char c) { return plain_bytes[c]; });
}

void append_text(std::string& json, std::string_view bytes) {
  if (is_plain(bytes)) {
    json += '"';
    json += bytes;
    json += '"';
  } else if (grammar::find_invalid_utf8(bytes)) {
    json.append(R"({"b64":")").append(audit::to_base64(bytes)).append(R"("})");
  } else {
    json += nlohmann::json(bytes).dump(-1, ' ', /*ensure_ascii=*/true);
  }
}

}  // namespace

void JsonWriter::separate() {
  if (!json_.empty() && json_.back() != ':' && json_.back() != '[' && json_.back() != '{') json_ += ',';
}

JsonWriter& JsonWriter::key(std::string_view name) {
  separate();
  append_text(json_, name);
  json_ += ':';
  return *this;
}

void JsonWriter::literal(std::string_view json) {
  separate();
  json_ += json;
}

bool JsonWriter::try_text(std::string_view bytes, std::size_t max_bytes) {
  max_bytes = std::min(max_bytes, limit_);
  if (bytes.size() > max_bytes) return false;
  const std::size_t start = json_.size();
  separate();
  append_text(json_, bytes);
  if (json_.size() - start <= max_bytes) return true;
  json_.resize(start);
  return false;
}

void JsonWriter::text(std::string_view bytes) {
  if (try_text(bytes, limit_)) return;
  const std::string value(bytes);
  object([&] { digest_members({&value, 1}); });
}

void JsonWriter::object(const std::function<void()>& write_members) {
  literal("{");
  write_members();
  json_ += '}';
}

void JsonWriter::digest_members(std::span<const std::string> values) {
  const std::string salt = audit::random_bytes(salt_bytes);
  audit::Sha256 digest;
  digest.add(salt);
  std::size_t bytes = 0;
  for (const std::string& value : values) {
    if (&value != values.data()) digest.add({"\0", 1});
    digest.add(value);
    bytes += value.size();
  }
  key("bytes").number(bytes);
  append_text(key("salt").json_, audit::to_hex(salt));
  append_text(key("sha256").json_, digest.finish().hex());
  ++digests_;
}

std::size_t JsonWriter::items(std::string_view brackets, std::size_t count,
                              const std::function<void(std::size_t)>& write_item) {
  separate();
  json_ += brackets.front();
  const std::size_t start = json_.size();
  const std::size_t whole = limit_;
  // What an item holds is limited further, so that the item itself can fit.
  limit_ -= whole / 4;
  std::size_t written = 0;
  for (; written < count; ++written) {
    const std::size_t before = json_.size();
    write_item(written);
    if (json_.size() - start > whole) {
      json_.resize(before);
      break;
    }
  }
  limit_ = whole;
  json_ += brackets.back();
  return written;
}

std::size_t JsonWriter::array(std::size_t count, const std::function<void(std::size_t)>& write_item) {
  return items("[]", count, write_item);
}

std::size_t JsonWriter::map(std::size_t count, const std::function<void(std::size_t)>& write_member) {
  return items("{}", count, write_member);
}

void JsonWriter::omitted(std::string_view name, std::size_t count) {
  if (count == 0) return;
  key(std::string(name) + "_omitted").object([&] { key("count").number(count); });
}

void JsonWriter::list(std::string_view name, std::size_t count, const std::function<void(std::size_t)>& write_item) {
  omitted(name, count - key(name).array(count, write_item));
}

void JsonWriter::texts(std::string_view name, std::span<const std::string> values) {
  omitted_texts(name, values.subspan(key(name).array(values.size(), [&](std::size_t i) { text(values[i]); })));
}

void JsonWriter::command(std::string_view name, std::span<const std::string> words) {
  const std::size_t scripts_from = first_place_for_script(words);
  const auto write_word = [&](std::size_t i) {
    const bool is_script = i >= scripts_from && could_hold_command(words[i]);
    if (i == 0 || is_script || !is_secret_argument(words[i - 1], words[i])) return text(words[i]);
    object([&] { digest_members(words.subspan(i, 1)); });
  };
  omitted_texts(name, words.subspan(key(name).array(words.size(), write_word)));
}

void JsonWriter::omitted_texts(std::string_view name, std::span<const std::string> rest) {
  if (!rest.empty()) key(std::string(name) + "_omitted").digest_of_all(rest);
}

void JsonWriter::digest_of_all(std::span<const std::string> values) {
  object([&] {
    key("count").number(values.size());
    digest_members(values);
  });
}

}  // namespace postern::gateway
