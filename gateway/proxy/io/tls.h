// TLS on a non-blocking socket, towards an upstream or a client.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>

#include "gateway/proxy/tls/authority.h"

struct ssl_ctx_st;

namespace postern::gateway {

// What one attempt at reading or writing came to.
struct Progress {
  enum class Next { go_on, await_readable, await_writable };

  std::size_t bytes = 0;  // For a read that may go on, none means the end.
  Next next = Next::go_on;
};

// Which versions of HTTP a handshake may settle on.
enum class Versions { only_http1, http1_first, http2_first };

// The methods throw a Failure.
class Tls {
 public:
  // The peer must show a certificate for `host` that `trust` accepts.
  static Tls to_upstream(int socket, const policy::Host& host, ssl_ctx_st* trust, Versions versions);
  // `received` has been read from the socket already.
  static Tls to_client(int socket, const policy::Host& host, Authority& authority, Versions versions,
                       std::string_view received);

  Progress handshake();
  bool chose_http2() const;
  Progress read(std::span<char> into);
  Progress write(std::string_view bytes);
  // Whether a read could make progress although the socket has nothing.
  bool has_pending() const;
  void send_close();

 private:
  explicit Tls(ssl_st* ssl);

  template <typename Call>
  Progress attempt(Call call);
  [[noreturn]] void fail();

  std::unique_ptr<ssl_st, void (*)(ssl_st*)> ssl_;
  bool reads_from_memory_ = false;
  bool has_failed_ = false;  // OpenSSL then forbids a shutdown.
};

}  // namespace postern::gateway
