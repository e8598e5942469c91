// Plain HTTP calls to a hub, with nothing signed or checked but TLS.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "gateway/proxy/io/blocking.h"

namespace postern::gateway::hub {

struct RawReply {
  Head head;
  std::string body;
};

class Transport {
 public:
  explicit Transport(const std::string& url);

  // Throws std::runtime_error. If a kept connection fails, it tries once more on a new one.
  RawReply exchange(Head request, std::string_view body, std::chrono::milliseconds patience);
  // From any thread.
  void cancel() const;

 private:
  RawReply send(const std::string& message, const Patience& patience);

  policy::Url url_;
  sandbox::Fd cancelled_;
  std::optional<BlockingConnection> connection_;
};

}  // namespace postern::gateway::hub
