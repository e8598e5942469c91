#include "gateway/hub/server/http/channel.h"

#include <sys/socket.h>

#include <cstring>

#include <fmt/core.h>

#include "gateway/proxy/tls/openssl.h"

namespace postern::gateway::hub {
namespace {

void require_usable(int result, std::string_view what, const std::string& file) {
  if (result == 1) return;
  const unsigned long error = ERR_get_error();
  const char* const cause =
      ERR_SYSTEM_ERROR(error) ? std::strerror(ERR_GET_REASON(error)) : ERR_reason_error_string(error);
  throw std::runtime_error(fmt::format("cannot use {} as {}: {}", file, what, cause ? cause : "it is not PEM"));
}

}  // namespace

TlsContext server_tls(const std::string& certificate_file, const std::string& key_file) {
  openssl::Owned<SSL_CTX> context = openssl::new_context(TLS_server_method());
  require_usable(SSL_CTX_use_certificate_chain_file(context.get(), certificate_file.c_str()), "a certificate",
                 certificate_file);
  require_usable(SSL_CTX_use_PrivateKey_file(context.get(), key_file.c_str(), SSL_FILETYPE_PEM),
                 "the certificate's key", key_file);
  require_usable(SSL_CTX_check_private_key(context.get()), "the certificate's key", key_file);
  return context;
}

Channel::Channel(sandbox::Fd socket, const TlsContext& tls)
    : socket_(std::move(socket)), ssl_(tls ? SSL_new(tls.get()) : nullptr, SSL_free) {
  if (!tls) return;
  openssl::require(ssl_ && SSL_set_fd(ssl_.get(), fd()) == 1);
  SSL_set_accept_state(ssl_.get());
}

Progress Channel::outcome(long result, Progress::Next if_blocked) const {
  if (result > 0) return {.bytes = static_cast<std::size_t>(result)};
  if (ssl_) {
    const int error = SSL_get_error(ssl_.get(), static_cast<int>(result));
    if (error == SSL_ERROR_WANT_READ) return {.next = Progress::Next::await_readable};
    if (error == SSL_ERROR_WANT_WRITE) return {.next = Progress::Next::await_writable};
  } else if (result < 0 && (errno == EAGAIN || errno == EINTR)) {
    return {.next = if_blocked};
  }
  throw std::runtime_error("the connection has ended");
}

Progress Channel::read(std::span<char> into) {
  if (ssl_) ERR_clear_error();  // Or SSL_get_error would take another connection's error for ours.
  return outcome(ssl_ ? SSL_read(ssl_.get(), into.data(), static_cast<int>(into.size()))
                      : ::recv(fd(), into.data(), into.size(), 0),
                 Progress::Next::await_readable);
}

Progress Channel::write(std::string_view bytes) {
  if (ssl_) ERR_clear_error();
  return outcome(ssl_ ? SSL_write(ssl_.get(), bytes.data(), static_cast<int>(bytes.size()))
                      : ::send(fd(), bytes.data(), bytes.size(), MSG_NOSIGNAL),
                 Progress::Next::await_writable);
}

void Channel::end_writing() {
  if (ssl_) SSL_shutdown(ssl_.get());
  ::shutdown(fd(), SHUT_WR);
}

}  // namespace postern::gateway::hub
