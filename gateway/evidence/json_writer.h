// Writes a record's members as ASCII JSON, within a limit on each list and each value.
//
// It writes text directly, since a tree of JSON values would cost more than all the rest of a request's evidence.
#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace postern::gateway {

class JsonWriter {
 public:
  // No list and no value takes much more than `limit` bytes.
  explicit JsonWriter(std::size_t limit) : limit_(limit) { json_.reserve(usual_bytes); }

  // `name` is UTF-8.
  JsonWriter& key(std::string_view name);
  void number(std::integral auto value) { literal(std::to_string(value)); }
  void boolean(bool value) { literal(value ? "true" : "false"); }
  void null() { literal("null"); }
  // A string; {"b64": ...} for bytes that are not UTF-8; a digest for what is too large.
  void text(std::string_view bytes);
  // The same without the digest. Writes nothing and returns false if it would take over `max_bytes` or the limit.
  bool try_text(std::string_view bytes, std::size_t max_bytes);

  void object(const std::function<void()>& write_members);
  // The members that stand in for values which are left out: their length and their salted SHA-256.
  void digest_members(std::span<const std::string> values);
  // An object with those members and the number of values.
  void digest_of_all(std::span<const std::string> values);

  // Both write as many of `count` items as fit, and return how many did.
  std::size_t array(std::size_t count, const std::function<void(std::size_t)>& write_item);
  std::size_t map(std::size_t count, const std::function<void(std::size_t)>& write_member);

  // Both write the member `name`, and NAME_omitted if some items did not fit.
  void list(std::string_view name, std::size_t count, const std::function<void(std::size_t)>& write_item);
  void texts(std::string_view name, std::span<const std::string> values);
  // As `texts`, with a digest for each word that is plainly a credential, and no shell's script.
  void command(std::string_view name, std::span<const std::string> words);
  // Writes NAME_omitted, unless `count` is 0.
  void omitted(std::string_view name, std::size_t count);

  // How many digests were written.
  std::size_t digests() const { return digests_; }
  std::string take() && { return std::move(json_); }

 private:
  static constexpr std::size_t usual_bytes = 512;

  void separate();
  void omitted_texts(std::string_view name, std::span<const std::string> rest);
  void literal(std::string_view json);
  std::size_t items(std::string_view brackets, std::size_t count, const std::function<void(std::size_t)>& write_item);

  std::string json_;
  std::size_t limit_;
  std::size_t digests_ = 0;
};

}  // namespace postern::gateway
