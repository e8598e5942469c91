#include "gateway/hub/client/transport.h"

#include <sys/eventfd.h>

#include <csignal>
#include <ctime>
#include <utility>

#include <fmt/core.h>

#include "gateway/hub/protocol/rule_set.h"

namespace postern::gateway::hub {
namespace {

// OpenSSL writes without MSG_NOSIGNAL, and the caller's thread may be one that takes signals.
class WithoutPipeSignal {
 public:
  WithoutPipeSignal() {
    sigaddset(&pipe_, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &pipe_, &before_);
  }
  WithoutPipeSignal(const WithoutPipeSignal&) = delete;
  WithoutPipeSignal& operator=(const WithoutPipeSignal&) = delete;
  ~WithoutPipeSignal() {
    if (sigismember(&before_, SIGPIPE) == 1) return;
    const timespec at_once{};
    sigtimedwait(&pipe_, nullptr, &at_once);
    pthread_sigmask(SIG_SETMASK, &before_, nullptr);
  }

 private:
  sigset_t pipe_{};
  sigset_t before_{};
};

}  // namespace

Transport::Transport(const std::string& url)
    : url_(policy::Url::parse(url)), cancelled_(sandbox::checked(::eventfd(0, EFD_CLOEXEC), "cannot call the hub")) {}

void Transport::cancel() const { ::eventfd_write(cancelled_.get(), 1); }

RawReply Transport::exchange(Head request, std::string_view body, std::chrono::milliseconds patience) {
  request.headers.push_back({"Host", url_.authority()});
  add_framing({.length = body.size()}, request.headers);
  std::string message = fmt::format("{} {} HTTP/1.1\r\n", request.method, request.target);
  append_headers(request.headers, message);
  message += body;

  const WithoutPipeSignal guard;
  const Patience limit{std::chrono::steady_clock::now() + patience, cancelled_.get()};
  if (!connection_) return send(message, limit);
  try {
    return send(message, limit);
  } catch (const std::runtime_error&) {
    return send(message, limit);
  }
}

RawReply Transport::send(const std::string& message, const Patience& patience) {
  // It is put back only after a whole exchange.
  BlockingConnection connection =
      connection_ ? *std::exchange(connection_, std::nullopt) : BlockingConnection::open(url_, patience);
  connection.renew(patience);
  connection.write(message);
  MessageReader reader(MessageReader::Kind::response);
  std::string body = connection.read_message(reader, max_rule_set_bytes);
  if (reader.head().keeps_alive()) connection_.emplace(std::move(connection));
  return {std::move(reader.head()), std::move(body)};
}

}  // namespace postern::gateway::hub
