#include "gateway/hub/server/people/webauthn.h"

#include <fido.h>
#include <fido/eddsa.h>
#include <fido/es256.h>
#include <fido/rs256.h>

#include <algorithm>
#include <memory>

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/x509.h>

#include "audit/approval/passkey_signature.h"
#include "audit/encoding/encoding.h"
#include "audit/encoding/sodium.h"
#include "audit/tree/hash.h"
#include "gateway/hub/server/http/message.h"

namespace postern::gateway::hub {
namespace {

using audit::unsigned_data;
using PublicKey = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;

constexpr unsigned present_and_verified = 0x01 | 0x04;
constexpr std::size_t max_passkey_id_bytes = 1023;  // WebAuthn's own limit.

// Owns an object of libfido2.
template <typename Object>
auto owned(Object* object, void (*release)(Object**)) {
  if (object == nullptr) throw std::bad_alloc();
  const auto deleter = [release](Object* each) { release(&each); };
  return std::unique_ptr<Object, decltype(deleter)>(object, deleter);
}

// Around any use of libfido2. An error left in OpenSSL's queue would be blamed on this thread's next use of TLS.
struct FidoScope {
  FidoScope() { fido_init(0); }
  FidoScope(const FidoScope&) = delete;
  FidoScope& operator=(const FidoScope&) = delete;
  ~FidoScope() { ERR_clear_error(); }
};

std::string bytes_at(const unsigned char* data, std::size_t size) {
  return size == 0 ? std::string() : std::string(reinterpret_cast<const char*>(data), size);
}

// One algorithm's functions for keys, which libfido2 spells alike but does not unite.
template <typename Key, Key* (*make)(), void (*release)(Key**), int (*from_bytes)(Key*, const void*, std::size_t),
          int (*from_openssl)(Key*, const EVP_PKEY*), EVP_PKEY* (*to_openssl)(const Key*)>
struct KeyFunctions {
  static EVP_PKEY* key_of(const fido_cred_t* made) {
    const auto key = owned(make(), release);
    const int status = from_bytes(key.get(), fido_cred_pubkey_ptr(made), fido_cred_pubkey_len(made));
    return status == FIDO_OK ? to_openssl(key.get()) : nullptr;
  }

  static bool verifies(const fido_assert_t* assertion, int algorithm, const EVP_PKEY* signer) {
    const auto key = owned(make(), release);
    return from_openssl(key.get(), signer) == FIDO_OK &&
           fido_assert_verify(assertion, 0, algorithm, key.get()) == FIDO_OK;
  }
};

using Es256 = KeyFunctions<es256_pk_t, es256_pk_new, es256_pk_free, es256_pk_from_ptr, es256_pk_from_EVP_PKEY,
                           es256_pk_to_EVP_PKEY>;
using Eddsa = KeyFunctions<eddsa_pk_t, eddsa_pk_new, eddsa_pk_free, eddsa_pk_from_ptr, eddsa_pk_from_EVP_PKEY,
                           eddsa_pk_to_EVP_PKEY>;
using Rs256 = KeyFunctions<rs256_pk_t, rs256_pk_new, rs256_pk_free, rs256_pk_from_ptr, rs256_pk_from_EVP_PKEY,
                           rs256_pk_to_EVP_PKEY>;

// Empty if the key is not sound.
std::string der_of(const fido_cred_t* made) {
  const int algorithm = fido_cred_type(made);
  const auto key_of = algorithm == COSE_ES256 ? Es256::key_of : algorithm == COSE_EDDSA ? Eddsa::key_of : Rs256::key_of;
  const PublicKey key(key_of(made), EVP_PKEY_free);
  const int size = key ? i2d_PUBKEY(key.get(), nullptr) : 0;
  if (size <= 0) return {};
  std::string der(static_cast<std::size_t>(size), '\0');
  unsigned char* next = audit::unsigned_buffer(der);
  return i2d_PUBKEY(key.get(), &next) == size ? der : std::string();
}

bool verifies(const fido_assert_t* assertion, std::string_view der) {
  const unsigned char* next = unsigned_data(der);
  const PublicKey key(d2i_PUBKEY(nullptr, &next, static_cast<long>(der.size())), EVP_PKEY_free);
  switch (key ? EVP_PKEY_get_base_id(key.get()) : EVP_PKEY_NONE) {
    case EVP_PKEY_EC: return Es256::verifies(assertion, COSE_ES256, key.get());
    case EVP_PKEY_ED25519: return Eddsa::verifies(assertion, COSE_EDDSA, key.get());
    case EVP_PKEY_RSA: return Rs256::verifies(assertion, COSE_RS256, key.get());
    default: return false;
  }
}

void require(bool holds, std::string_view otherwise) {
  if (!holds) throw HttpError(400, fmt::format("this passkey cannot be used: {}", otherwise));
}

std::string decoded(const nlohmann::json& made, const char* name) {
  return audit::from_base64(made.at(name).get<std::string>()).value_or("");
}

}  // namespace

std::string site_of(std::string_view origin) {
  audit::take_until(origin, '/');
  audit::take_until(origin, '/');
  return std::string(origin.substr(0, origin.find(':')));
}

NewPasskey read_new_passkey(const nlohmann::json& made, const std::string& origin) {
  const auto client = audit::ClientData::parse(decoded(made, "client_data"));
  require(client && client->type == "webauthn.create", "the browser's account of it is malformed");
  require(client->origin == origin, fmt::format("it was not made on a page at {}", origin));
  const int algorithm = made.at("algorithm").get<int>();
  require(std::ranges::count(passkey_algorithms, algorithm) > 0, "its algorithm is not ES256, EdDSA or RS256");

  const FidoScope scope;
  const auto passkey = owned(fido_cred_new(), fido_cred_free);
  const std::string data = decoded(made, "authenticator_data");
  require(fido_cred_set_type(passkey.get(), algorithm) == FIDO_OK &&
              fido_cred_set_authdata_raw(passkey.get(), unsigned_data(data), data.size()) == FIDO_OK,
          "the authenticator's account of it is malformed");
  const std::string site = site_of(origin);
  require(data.starts_with(audit::Sha256().add(site).finish().view()), fmt::format("it was not made for {}", site));
  require((fido_cred_flags(passkey.get()) & present_and_verified) == present_and_verified,
          "its device did not check who you are, by PIN or biometrics");

  const std::string id = bytes_at(fido_cred_id_ptr(passkey.get()), fido_cred_id_len(passkey.get()));
  const std::string der = der_of(passkey.get());
  require(!id.empty() && id.size() <= max_passkey_id_bytes && !der.empty(), "its public key is malformed");
  return {id, audit::PasskeyKey{site, der}.text(), fido_cred_sigcount(passkey.get()), client->challenge};
}

std::optional<std::uint32_t> verify_passkey(std::string_view key, std::string_view signature,
                                            std::string_view message) {
  // This is the gates' check. It also covers the client data, which libfido2 only hashes.
  if (!audit::passkey_signed(key, signature, message)) return std::nullopt;
  const audit::PasskeyKey signer = audit::PasskeyKey::parse(key).value();
  const auto [data, client, bytes] = audit::PasskeySignature::parse(signature).value();

  const FidoScope scope;
  const auto holder = owned(fido_assert_new(), fido_assert_free);
  fido_assert_t* assertion = holder.get();
  const bool is_good = fido_assert_set_rp(assertion, signer.site.c_str()) == FIDO_OK &&
                       fido_assert_set_up(assertion, FIDO_OPT_TRUE) == FIDO_OK &&
                       fido_assert_set_uv(assertion, FIDO_OPT_TRUE) == FIDO_OK &&
                       fido_assert_set_clientdata(assertion, unsigned_data(client), client.size()) == FIDO_OK &&
                       fido_assert_set_count(assertion, 1) == FIDO_OK &&
                       fido_assert_set_authdata_raw(assertion, 0, unsigned_data(data), data.size()) == FIDO_OK &&
                       fido_assert_set_sig(assertion, 0, unsigned_data(bytes), bytes.size()) == FIDO_OK &&
                       verifies(assertion, signer.der);
  if (!is_good) return std::nullopt;
  return fido_assert_sigcount(assertion, 0);
}

}  // namespace postern::gateway::hub
