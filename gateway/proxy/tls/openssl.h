// Ownership of OpenSSL's objects, and its errors as exceptions.
#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

namespace postern::gateway::openssl {

struct Free {
  void operator()(BIO* bio) const { BIO_free(bio); }
  void operator()(BIGNUM* number) const { BN_free(number); }
  void operator()(EVP_PKEY* key) const { EVP_PKEY_free(key); }
  void operator()(SSL_CTX* context) const { SSL_CTX_free(context); }
  void operator()(X509* certificate) const { X509_free(certificate); }
  void operator()(X509_EXTENSION* extension) const { X509_EXTENSION_free(extension); }
};

template <typename Object>
using Owned = std::unique_ptr<Object, Free>;

// Throws std::runtime_error.
inline void require(bool succeeded) {
  if (succeeded) return;
  const char* const cause = ERR_reason_error_string(ERR_get_error());
  throw std::runtime_error(std::string("cannot set up TLS: ") + (cause ? cause : "OpenSSL gave no cause"));
}

template <typename Object>
Owned<Object> own(Object* made) {
  require(made != nullptr);
  return Owned<Object>(made);
}

// `text` must outlive the result.
inline Owned<BIO> reader_of(std::string_view text) {
  return own(BIO_new_mem_buf(text.empty() ? "" : text.data(), static_cast<int>(text.size())));
}

// With what holds towards clients and upstreams alike.
inline Owned<SSL_CTX> new_context(const SSL_METHOD* method) {
  Owned<SSL_CTX> context = own(SSL_CTX_new(method));
  require(SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION) == 1);
  SSL_CTX_set_mode(context.get(), SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_RELEASE_BUFFERS);
  // Many peers close without TLS's goodbye. HTTP's own framing shows a message that was cut short.
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_read_ahead(context.get(), 1);
  return context;
}

}  // namespace postern::gateway::openssl
