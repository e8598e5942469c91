#include "gateway/proxy/io/tls.h"

#include <utility>

#include <fmt/core.h>

#include "gateway/proxy/tls/openssl.h"
#include "gateway/proxy/wire/failure.h"

namespace postern::gateway {
namespace {

using openssl::require;

// As ALPN writes it, with a length before each name.
const char* protocol_list(Versions versions) {
  if (versions == Versions::only_http1) return "\x08http/1.1";
  return versions == Versions::http1_first ? "\x08http/1.1\x02h2" : "\x02h2\x08http/1.1";
}

}  // namespace

Tls::Tls(ssl_st* ssl) : ssl_(ssl, SSL_free) { require(ssl != nullptr); }

Tls Tls::to_upstream(int socket, const policy::Host& host, ssl_ctx_st* trust, Versions versions) {
  Tls tls(SSL_new(trust));
  SSL* const ssl = tls.ssl_.get();
  const std::string_view protocols = protocol_list(versions);
  require(SSL_set_fd(ssl, socket) == 1 &&
          SSL_set_alpn_protos(ssl, reinterpret_cast<const unsigned char*>(protocols.data()),
                              static_cast<unsigned>(protocols.size())) == 0);
  if (host.address()) {
    require(X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), host.address()->text().c_str()) == 1);
  } else {
    SSL_set_hostflags(ssl, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS | X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
    require(SSL_set1_host(ssl, host.text().c_str()) == 1 && SSL_set_tlsext_host_name(ssl, host.text().c_str()) == 1);
  }
  SSL_set_connect_state(ssl);
  return tls;
}

Tls Tls::to_client(int socket, const policy::Host& host, Authority& authority, Versions versions,
                   std::string_view received) {
  Tls tls(authority.new_server(host));
  SSL* const ssl = tls.ssl_.get();
  openssl::Owned<BIO> early = openssl::own(BIO_new(BIO_s_mem()));
  require(SSL_set_wfd(ssl, socket) == 1 && SSL_set_app_data(ssl, protocol_list(versions)) == 1 &&
          BIO_write(early.get(), received.data(), static_cast<int>(received.size())) > 0);
  SSL_set0_rbio(ssl, early.release());
  tls.reads_from_memory_ = true;
  SSL_set_accept_state(ssl);
  return tls;
}

template <typename Call>
Progress Tls::attempt(Call call) {
  SSL* const ssl = ssl_.get();
  while (true) {
    // Or SSL_get_error would take another connection's error for ours. Clearing is slow even when there is none.
    if (ERR_peek_error() != 0) ERR_clear_error();
    const int result = call(ssl);
    if (result > 0) return {.bytes = static_cast<std::size_t>(result)};
    const int error = SSL_get_error(ssl, result);
    if (error == SSL_ERROR_ZERO_RETURN) return {};
    if (error == SSL_ERROR_WANT_WRITE) return {.next = Progress::Next::await_writable};
    if (error != SSL_ERROR_WANT_READ) fail();
    if (!std::exchange(reads_from_memory_, false)) return {.next = Progress::Next::await_readable};
    require(SSL_set_rfd(ssl, SSL_get_wfd(ssl)) == 1);
  }
}

void Tls::fail() {
  has_failed_ = true;
  const char* const reason = ERR_reason_error_string(ERR_get_error());
  std::string cause = reason ? reason : "the connection broke";
  if (SSL_is_server(ssl_.get()) == 1) {
    if (SSL_is_init_finished(ssl_.get()) != 1) cause += "; it may not trust Postern's certificate authority";
    throw Failure(Status::bad_request, "TLS with the client failed: " + cause);
  }
  if (const long verified = SSL_get_verify_result(ssl_.get()); verified != X509_V_OK) {
    cause = fmt::format("its certificate was not accepted ({})", X509_verify_cert_error_string(verified));
  }
  throw Failure(Status::bad_gateway, "TLS to the upstream failed: " + cause);
}

Progress Tls::handshake() {
  const Progress step = attempt(SSL_do_handshake);
  if (step.next == Progress::Next::go_on && step.bytes == 0) fail();
  return step;
}

bool Tls::chose_http2() const {
  const unsigned char* name = nullptr;
  unsigned size = 0;
  SSL_get0_alpn_selected(ssl_.get(), &name, &size);
  return std::string_view(reinterpret_cast<const char*>(name), size) == "h2";
}

Progress Tls::read(std::span<char> into) {
  return attempt([&](SSL* ssl) { return SSL_read(ssl, into.data(), static_cast<int>(into.size())); });
}

Progress Tls::write(std::string_view bytes) {
  const Progress step = attempt([&](SSL* ssl) { return SSL_write(ssl, bytes.data(), static_cast<int>(bytes.size())); });
  if (step.next == Progress::Next::go_on && step.bytes == 0) fail();
  return step;
}

bool Tls::has_pending() const { return reads_from_memory_ || SSL_has_pending(ssl_.get()) == 1; }

void Tls::send_close() {
  if (!has_failed_ && SSL_is_init_finished(ssl_.get()) == 1) SSL_shutdown(ssl_.get());
}

}  // namespace postern::gateway
