#include "audit/note/checkpoint.h"

#include <stdexcept>

#include <fmt/core.h>

#include "audit/encoding/encoding.h"

namespace postern::audit {

std::string head_lines(const TreeHead& head) { return fmt::format("{}\n{}\n", head.size, head.root.base64()); }

TreeHead take_head_lines(std::string_view& text) {
  const auto size = from_decimal(take_until(text, '\n').value_or(""));
  const auto root = Hash::from_base64(take_until(text, '\n').value_or(""));
  if (!size) throw std::runtime_error("its second line is not a number of records");
  if (!root) throw std::runtime_error("its third line is not a SHA-256 hash in base64");
  return {*size, *root};
}

std::string sign_checkpoint(const TreeHead& head, const SigningKey& key) {
  return sign_note(fmt::format("{}\n{}", key.verifier().name(), head_lines(head)), key);
}

Checkpoint Checkpoint::parse(std::string_view saved) {
  Checkpoint checkpoint;
  checkpoint.note_ = Note::parse(clean_text(saved) + '\n');

  // Any lines after these three are extensions.
  std::string_view text = checkpoint.note_.unverified_text();
  checkpoint.origin_ = take_until(text, '\n').value_or("");
  checkpoint.head_ = take_head_lines(text);
  if (text.starts_with('\n') || text.find("\n\n") != std::string_view::npos)
    throw std::runtime_error("it has an empty extension line");
  return checkpoint;
}

TreeHead Checkpoint::verify(const VerifierKey& key) const {
  note_.check_signed_by(key);
  if (origin_ != key.name()) throw std::runtime_error(fmt::format("it is of the log {}, not {}", origin_, key.name()));
  return head_;
}

}  // namespace postern::audit
