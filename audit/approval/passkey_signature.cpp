#include "audit/approval/passkey_signature.h"

#include <algorithm>
#include <memory>

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/x509.h>

#include "audit/encoding/as_json.h"
#include "audit/encoding/encoding.h"
#include "audit/encoding/sodium.h"
#include "audit/tree/hash.h"

namespace postern::audit {
namespace {

constexpr std::string_view key_tag = "passkey";
constexpr std::string_view signature_tag = "passkey-signature-1";
constexpr std::size_t max_text_bytes = 4096;

// Authenticator data starts with the site's hash, a byte of flags and four of a counter.
constexpr std::size_t min_authenticator_bytes = Hash::length + 5;
constexpr unsigned present_and_verified = 0x01 | 0x04;

Hash sha256(std::string_view bytes) { return Sha256().add(bytes).finish(); }

std::optional<std::string> from_base64_url(std::string text) {
  if (text.find_first_of("+/=") != std::string::npos) return std::nullopt;
  std::ranges::replace(text, '-', '+');
  std::ranges::replace(text, '_', '/');
  return from_base64(text.append((4 - text.size() % 4) % 4, '='));
}

bool verifies(std::string_view der, std::string_view data, std::string_view signature) {
  const unsigned char* next = unsigned_data(der);
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      d2i_PUBKEY(nullptr, &next, static_cast<long>(der.size())), EVP_PKEY_free);
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  const int type = key ? EVP_PKEY_get_base_id(key.get()) : EVP_PKEY_NONE;
  const EVP_MD* digest = type == EVP_PKEY_ED25519 ? nullptr : EVP_sha256();
  const bool is_good = context && (type == EVP_PKEY_EC || type == EVP_PKEY_ED25519 || type == EVP_PKEY_RSA) &&
                       EVP_DigestVerifyInit(context.get(), nullptr, digest, nullptr, key.get()) == 1 &&
                       EVP_DigestVerify(context.get(), unsigned_data(signature), signature.size(), unsigned_data(data),
                                        data.size()) == 1;
  ERR_clear_error();  // Or this thread's next TLS call would take the error for its own.
  return is_good;
}

}  // namespace

std::optional<PasskeyKey> PasskeyKey::parse(std::string_view text) {
  if (text.size() > max_text_bytes || take_until(text, ' ') != key_tag) return std::nullopt;
  const std::string_view site = take_until(text, ' ').value_or("");
  const std::string der = from_base64(text).value_or("");
  if (site.empty() || der.empty()) return std::nullopt;
  return PasskeyKey{std::string(site), der};
}

std::string PasskeyKey::text() const { return fmt::format("{} {} {}", key_tag, site, to_base64(der)); }

std::optional<PasskeySignature> PasskeySignature::parse(std::string_view text) {
  if (text.size() > max_text_bytes || take_until(text, ' ') != signature_tag) return std::nullopt;
  PasskeySignature parsed;
  parsed.authenticator_data = from_base64(take_until(text, ' ').value_or("")).value_or("");
  parsed.client_data = from_base64(take_until(text, ' ').value_or("")).value_or("");
  parsed.signature = from_base64(text).value_or("");
  if (parsed.authenticator_data.size() < min_authenticator_bytes || parsed.client_data.empty() ||
      parsed.signature.empty()) {
    return std::nullopt;
  }
  return parsed;
}

std::optional<ClientData> ClientData::parse(std::string_view json) {
  try {
    const nlohmann::json data = as_json(json);
    const auto challenge = from_base64_url(data.at("challenge").get<std::string>());
    if (!challenge || data.value("crossOrigin", false)) return std::nullopt;
    return ClientData{data.at("type").get<std::string>(), *challenge, data.at("origin").get<std::string>()};
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

bool is_origin_of(std::string_view origin, std::string_view site) {
  const auto scheme = take_until(origin, ':');
  if (scheme != "https" && (scheme != "http" || site != "localhost")) return false;
  const std::string host = fmt::format("//{}", site);
  return origin == host || (take_until(origin, ':') == host && from_decimal(origin));
}

bool is_passkey_signature(std::string_view signature) { return take_until(signature, ' ') == signature_tag; }

bool passkey_signed(std::string_view key, std::string_view signature, std::string_view message) {
  const auto signer = PasskeyKey::parse(key);
  const auto assertion = PasskeySignature::parse(signature);
  if (!signer || !assertion) return false;

  const auto client = ClientData::parse(assertion->client_data);
  if (!client || client->type != "webauthn.get" || client->challenge != sha256(message).view() ||
      !is_origin_of(client->origin, signer->site)) {
    return false;
  }
  const std::string& data = assertion->authenticator_data;
  const auto flags = static_cast<unsigned char>(data[Hash::length]);
  if (!data.starts_with(sha256(signer->site).view()) || (flags & present_and_verified) != present_and_verified) {
    return false;
  }
  return verifies(signer->der, data + std::string(sha256(assertion->client_data).view()), assertion->signature);
}

}  // namespace postern::audit
