#include "audit/note/note.h"

#include <algorithm>
#include <stdexcept>

#include <boost/locale/utf.hpp>
#include <fmt/core.h>

#include "audit/encoding/encoding.h"

namespace postern::audit {
namespace {

constexpr std::string_view signature_mark = "\xe2\x80\x94 ";  // An em dash.

void check_characters(std::string_view bytes) {
  namespace utf = boost::locale::utf;
  for (auto next = bytes.begin(); next != bytes.end();) {
    const utf::code_point c = utf::utf_traits<char>::decode(next, bytes.end());
    if (c == utf::illegal || c == utf::incomplete) throw std::runtime_error("it is not UTF-8");
    if (c < ' ' && c != '\n') throw std::runtime_error("it holds a control character");
  }
}

std::string line_of(std::string_view key_name, std::string_view bytes) {
  return fmt::format("{}{} {}\n", signature_mark, key_name, to_base64(bytes));
}

std::string cosigned_message(std::string_view text, std::uint64_t time) {
  return fmt::format("cosignature/v1\ntime {}\n{}", time, text);
}

}  // namespace

std::string sign_note(std::string_view text, const SigningKey& key) {
  return fmt::format("{}\n{}", text, signature_line(text, key));
}

std::string signature_line(std::string_view text, const SigningKey& key) {
  return line_of(key.verifier().name(), key.verifier().id() + key.sign(text));
}

std::string cosignature_line(std::string_view text, std::uint64_t time, const SigningKey& witness) {
  return line_of(witness.verifier().name(),
                 witness.verifier().id() + to_big_endian(time) + witness.sign(cosigned_message(text, time)));
}

Note Note::parse(std::string_view bytes) {
  check_characters(bytes);
  const std::size_t blank = bytes.rfind("\n\n");
  if (blank == std::string_view::npos || blank + 2 == bytes.size()) throw std::runtime_error("it has no signature");

  Note note;
  note.text_ = bytes.substr(0, blank + 1);
  for (std::string_view rest = bytes.substr(blank + 2); !rest.empty();) {
    std::string_view line = take_until(rest, '\n').value_or("");
    if (!line.starts_with(signature_mark)) throw std::runtime_error("a signature line does not start with an em dash");
    line.remove_prefix(signature_mark.size());
    const auto name = take_until(line, ' ');
    const auto signature = from_base64(line);
    if (!name || !is_key_name(*name) || !signature || signature->size() <= key_id_bytes) {
      throw std::runtime_error("a signature line is malformed");
    }
    if (note.signatures_.size() == max_signatures) {
      throw std::runtime_error(fmt::format("it has more than {} signatures", max_signatures));
    }
    note.signatures_.push_back({std::string(*name), *signature});
  }
  return note;
}

void Note::check_signed_by(const VerifierKey& key) const {
  bool found = false;
  for (const Signature& signature : signatures_) {
    if (!signature.is_by(key)) continue;
    if (!key.verifies(text_, signature.bytes.substr(key.id().size()))) {
      throw std::runtime_error("its signature does not match its text");
    }
    found = true;
  }
  if (!found) {
    const auto& [name, bytes] = signatures_.front();
    throw std::runtime_error(fmt::format("it is not signed by the key {}, and names {}+{} as its signer", key.label(),
                                         name, to_hex(bytes.substr(0, key_id_bytes))));
  }
}

bool Note::names(const VerifierKey& key) const {
  return std::ranges::any_of(signatures_, [&](const Signature& signature) { return signature.is_by(key); });
}

std::optional<std::uint64_t> Note::cosigned_at(const VerifierKey& witness) const {
  constexpr std::size_t signature_start = key_id_bytes + sizeof(std::uint64_t);
  std::optional<std::uint64_t> earliest;
  for (const Signature& signature : signatures_) {
    if (!signature.is_by(witness)) continue;
    const std::string_view bytes = signature.bytes;
    const std::uint64_t time = from_big_endian(bytes.substr(key_id_bytes, sizeof time));
    if (bytes.size() < signature_start || time > INT64_MAX ||
        !witness.verifies(cosigned_message(text_, time), bytes.substr(signature_start))) {
      throw std::runtime_error(fmt::format("the cosignature of {} does not match its text", witness.name()));
    }
    earliest = std::min(earliest.value_or(time), time);
  }
  return earliest;
}

bool Note::add_signatures_of(const Note& other) {
  if (other.text_ != text_) return false;
  for (const Signature& offered : other.signatures_) {
    const bool has_signer = std::ranges::any_of(signatures_, [&](const Signature& held) {
      return held.key_name == offered.key_name && held.bytes.starts_with(offered.bytes.substr(0, key_id_bytes));
    });
    if (!has_signer && signatures_.size() < max_signatures) signatures_.push_back(offered);
  }
  return true;
}

Note Note::signed_only_by(std::span<const VerifierKey> keys) const {
  Note note = *this;
  std::erase_if(note.signatures_, [&](const Signature& signature) {
    return std::ranges::none_of(keys, [&](const VerifierKey& key) { return signature.is_by(key); });
  });
  return note;
}

std::string Note::bytes() const {
  std::string note = text_ + '\n';
  for (const auto& [name, signature] : signatures_) note += line_of(name, signature);
  return note;
}

}  // namespace postern::audit
