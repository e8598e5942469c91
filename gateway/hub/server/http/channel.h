// A client's non-blocking connection, with TLS or without.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "gateway/proxy/io/tls.h"
#include "sandbox/os/fd.h"

namespace postern::gateway::hub {

using TlsContext = std::shared_ptr<ssl_ctx_st>;

// From two PEM files. Throws std::runtime_error.
TlsContext server_tls(const std::string& certificate_file, const std::string& key_file);

// Reading and writing throw std::runtime_error once the connection has ended.
class Channel {
 public:
  // `tls` may be null.
  Channel(sandbox::Fd socket, const TlsContext& tls);

  int fd() const { return socket_.get(); }
  Progress read(std::span<char> into);
  Progress write(std::string_view bytes);
  void end_writing();

 private:
  Progress outcome(long result, Progress::Next if_blocked) const;

  sandbox::Fd socket_;
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> ssl_;
};

}  // namespace postern::gateway::hub
