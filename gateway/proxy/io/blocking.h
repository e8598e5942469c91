// A connection for small HTTP/1.1 exchanges outside the proxy, with a witness, a hub or a webhook. Everything blocks,
// up to a deadline, and throws std::runtime_error with the cause.
#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "gateway/proxy/io/socket.h"
#include "gateway/proxy/io/tls.h"
#include "gateway/proxy/tls/trust.h"
#include "gateway/proxy/wire/message_reader.h"
#include "policy/net/url.h"

namespace postern::gateway {

struct Patience {
  std::chrono::steady_clock::time_point deadline;
  int cancelled = -1;  // A descriptor. Once it can be read, nothing is waited for.
};

// Such a server may be on a private network or on this machine, since only the machine's owner can name one.
bool may_dial(const policy::IpAddress& address);

class BlockingConnection {
 public:
  BlockingConnection(sandbox::Fd socket, Patience patience) : socket_(std::move(socket)), patience_(patience) {}
  static BlockingConnection open(const policy::Url& url, Patience patience);

  void renew(Patience patience) { patience_ = patience; }
  void write(std::string_view bytes);
  // Returns the body.
  std::string read_message(MessageReader& reader, std::size_t max_body_bytes);

 private:
  void connect(const SocketAddress& address);
  bool read_more(std::string& unread);
  std::size_t persist(const std::function<Progress()>& attempt);

  sandbox::Fd socket_;
  Patience patience_;
  UpstreamTrust trust_;
  std::optional<Tls> tls_;
};

struct Posted {
  Head head;
  std::string body;
};

// On a connection of its own. `more_headers` are whole lines.
Posted post_once(const policy::Url& url, std::string_view more_headers, std::string_view body,
                 std::size_t max_answer_bytes, Patience patience);

}  // namespace postern::gateway
