#include "audit/note/key.h"

#include <algorithm>
#include <array>
#include <stdexcept>

#include <fmt/core.h>
#include <sodium.h>

#include "audit/encoding/encoding.h"
#include "audit/encoding/sodium.h"
#include "audit/tree/hash.h"

namespace postern::audit {
namespace {

constexpr std::string_view secret_prefix = "PRIVATE+KEY+";
constexpr std::size_t key_bytes = 32;  // Of a seed and of a public key.

struct KeyParts {
  std::string_view name;
  std::string_view id;
  std::string key;

  void check_id(const VerifierKey& verifier) const {
    if (id != to_hex(verifier.id())) throw std::runtime_error("its parts do not agree, so it was mistyped or changed");
  }
};

std::string type_of(KeyUse use) { return {static_cast<char>(use)}; }

KeyParts split_key(std::string_view text, KeyUse use) {
  const auto name = take_until(text, '+');
  const auto id = take_until(text, '+');
  const auto typed_key = from_base64(text);
  if (!name || !is_key_name(*name) || !id || !typed_key || typed_key->size() != 1 + key_bytes) {
    throw std::runtime_error("it does not have the form NAME+ID+BASE64 of a whole key");
  }
  if (!typed_key->starts_with(type_of(use))) {
    throw std::runtime_error(fmt::format("it is not a {}'s Ed25519 key", use == KeyUse::log ? "log" : "witness"));
  }
  return {*name, *id, typed_key->substr(1)};
}

std::string join_key(const VerifierKey& verifier, std::string_view key) {
  return fmt::format("{}+{}", verifier.label(), to_base64(type_of(verifier.use()) += key));
}

std::string secret_from(std::string_view seed) {
  start_sodium();
  std::string public_key(key_bytes, '\0');
  std::string secret(crypto_sign_SECRETKEYBYTES, '\0');
  crypto_sign_seed_keypair(unsigned_buffer(public_key), unsigned_buffer(secret), unsigned_data(seed));
  return secret;
}

}  // namespace

bool is_key_name(std::string_view name) {
  // Go's verifier refuses a whole note for one name with any of Unicode's spaces.
  const auto holds = [&](std::string_view space) { return name.find(space) != std::string_view::npos; };
  constexpr std::array wide_spaces{"\u0085", "\u00a0", "\u1680", "\u2000", "\u2001", "\u2002", "\u2003",
                                   "\u2004", "\u2005", "\u2006", "\u2007", "\u2008", "\u2009", "\u200a",
                                   "\u2028", "\u2029", "\u202f", "\u205f", "\u3000"};
  return !name.empty() && std::ranges::none_of(name, [](unsigned char c) { return c <= ' ' || c == '+'; }) &&
         std::ranges::none_of(wide_spaces, holds);
}

VerifierKey::VerifierKey(std::string_view name, KeyUse use, std::string public_key)
    : use_(use),
      name_(name),
      public_key_(std::move(public_key)),
      id_(Sha256().add(name).add("\n").add(type_of(use)).add(public_key_).finish().view().substr(0, key_id_bytes)) {}

VerifierKey VerifierKey::parse(std::string_view text, KeyUse use) {
  if (text.starts_with(secret_prefix)) throw std::runtime_error("it is a signing key, which must stay secret");
  const KeyParts parts = split_key(text, use);
  VerifierKey key(parts.name, use, parts.key);
  parts.check_id(key);
  return key;
}

std::string VerifierKey::text() const { return join_key(*this, public_key_); }

std::string VerifierKey::label() const { return fmt::format("{}+{}", name_, to_hex(id_)); }

bool VerifierKey::verifies(std::string_view message, std::string_view signature) const {
  start_sodium();
  return signature.size() == crypto_sign_BYTES &&
         crypto_sign_verify_detached(unsigned_data(signature), unsigned_data(message), message.size(),
                                     unsigned_data(public_key_)) == 0;
}

SigningKey::SigningKey(std::string_view name, KeyUse use, std::string_view seed)
    : secret_(secret_from(seed)), verifier_(name, use, secret_.substr(key_bytes)) {}

SigningKey SigningKey::generate(std::string_view name, KeyUse use) { return {name, use, random_bytes(key_bytes)}; }

SigningKey SigningKey::parse(std::string_view text, KeyUse use) {
  if (!text.starts_with(secret_prefix)) throw std::runtime_error(fmt::format("it does not start {}", secret_prefix));
  const KeyParts parts = split_key(text.substr(secret_prefix.size()), use);
  SigningKey key(parts.name, use, parts.key);
  parts.check_id(key.verifier_);
  return key;
}

std::string SigningKey::secret_text() const {
  return std::string(secret_prefix) + join_key(verifier_, secret_.substr(0, key_bytes));
}

std::string SigningKey::sign(std::string_view message) const {
  std::string signature(crypto_sign_BYTES, '\0');
  crypto_sign_detached(unsigned_buffer(signature), nullptr, unsigned_data(message), message.size(),
                       unsigned_data(secret_));
  return signature;
}

}  // namespace postern::audit
