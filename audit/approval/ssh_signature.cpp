#include "audit/approval/ssh_signature.h"

#include <sodium.h>

#include "audit/encoding/encoding.h"
#include "audit/encoding/sodium.h"
#include "audit/tree/hash.h"

namespace postern::audit {
namespace {

using namespace std::string_view_literals;

constexpr auto magic = "SSHSIG"sv;
constexpr auto version = "\0\0\0\1"sv;
constexpr auto key_type = "ssh-ed25519"sv;
constexpr std::size_t max_armoured_bytes = 2048;

// SSH's `string`: four bytes of length, then the bytes.
std::string framed(std::string_view bytes) {
  std::string result;
  for (const int shift : {24, 16, 8, 0}) result += static_cast<char>(bytes.size() >> shift);
  return result.append(bytes);
}

// A key or a signature of `size` bytes, without its bytes.
std::string typed_prefix(std::size_t size) {
  const std::string whole = framed(framed(key_type) + framed(std::string(size, '\0')));
  return whole.substr(0, whole.size() - size);
}

bool take(std::string_view& rest, std::string_view expected) {
  if (!rest.starts_with(expected)) return false;
  rest.remove_prefix(expected.size());
  return true;
}

std::optional<std::string> unarmour(std::string_view text) {
  if (text.size() > max_armoured_bytes || !take(text, "-----BEGIN SSH SIGNATURE-----\n")) return std::nullopt;
  std::string encoded;
  while (const auto line = take_until(text, '\n')) {
    if (*line == "-----END SSH SIGNATURE-----") return text.empty() ? from_base64(encoded) : std::nullopt;
    encoded += *line;
  }
  return std::nullopt;
}

std::string sha512(std::string_view message) {
  std::string hash(crypto_hash_sha512_BYTES, '\0');
  crypto_hash_sha512(unsigned_buffer(hash), unsigned_data(message), message.size());
  return hash;
}

}  // namespace

// With one key type every part has a known length, so the blob is compared with what it must be and not parsed.
std::optional<std::string> ssh_signer(std::string_view armoured, std::string_view name_space,
                                      std::string_view message) {
  const std::string blob = unarmour(armoured).value_or("");
  std::string_view rest = blob;
  if (!take(rest, magic) || !take(rest, version) || !take(rest, typed_prefix(crypto_sign_PUBLICKEYBYTES))) return {};
  const std::string_view key = rest.substr(0, crypto_sign_PUBLICKEYBYTES);
  rest.remove_prefix(key.size());

  const std::string scope = framed(name_space) + framed("");
  if (!take(rest, scope)) return std::nullopt;
  std::string signed_data = std::string(magic) + scope;
  if (take(rest, framed("sha512"))) {
    signed_data += framed("sha512") + framed(sha512(message));
  } else if (take(rest, framed("sha256"))) {
    signed_data += framed("sha256") + framed(Sha256().add(message).finish().view());
  } else {
    return std::nullopt;
  }
  if (!take(rest, typed_prefix(crypto_sign_BYTES)) || rest.size() != crypto_sign_BYTES) return std::nullopt;

  start_sodium();
  if (crypto_sign_verify_detached(unsigned_data(rest), unsigned_data(signed_data), signed_data.size(),
                                  unsigned_data(key)) != 0) {
    return std::nullopt;
  }
  return std::string(key_type) + " " + to_base64(framed(key_type) + framed(key));
}

std::optional<std::string> ssh_public_key(std::string_view line) {
  if (take_until(line, ' ') != key_type) return std::nullopt;
  const std::string blob = from_base64(line.substr(0, line.find_first_of(" \t\r\n"))).value_or("");
  if (blob.size() < crypto_sign_PUBLICKEYBYTES) return std::nullopt;
  if (blob != framed(key_type) + framed(blob.substr(blob.size() - crypto_sign_PUBLICKEYBYTES))) return std::nullopt;
  return std::string(key_type) + " " + to_base64(blob);
}

}  // namespace postern::audit
