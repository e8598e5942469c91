// The requests and responses of one connection, one after the other. It is used by one thread at a time.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "gateway/hub/server/http/channel.h"
#include "gateway/hub/server/http/router.h"
#include "gateway/proxy/wire/message_reader.h"
#include "policy/net/address.h"

namespace postern::gateway::hub {

// What all the connections of a replica share.
struct Site {
  const Router& router;
  Hub& hub;
  TlsContext tls;
  std::vector<policy::IpRange> proxies;
  std::array<Counter*, 5> responses{};  // By the first digit of the status.
  std::atomic<std::size_t> buffered = 0;
};

class Conversation {
 public:
  using Clock = std::chrono::steady_clock;

  enum class Need { readable, writable, worker, nothing };

  // For all the requests that a replica is reading or answering, and the responses that it is sending.
  static constexpr std::size_t max_buffered = std::size_t{64} << 20;
  // For a head, with the silence before it; for a body; and for each piece of a response.
  static constexpr std::chrono::seconds patience{30};

  Conversation(Site& site, sandbox::Fd socket, const policy::IpAddress& peer);
  ~Conversation();
  Conversation(const Conversation&) = delete;
  Conversation& operator=(const Conversation&) = delete;

  int fd() const { return channel_.fd(); }
  Clock::time_point deadline() const { return deadline_; }

  // Does what it can without blocking. Neither of these throws.
  Need advance();
  // Runs the handler, or makes the next piece of its response.
  void work();

 private:
  enum class Stage { head, body, handler, response, discarding, ended };

  std::optional<Need> step();
  std::optional<Need> send();
  std::optional<Need> receive();
  std::optional<Need> after_response();
  void parse();
  void accept_head();
  std::string client_address() const;
  void respond(Response response);
  void begin_request();
  void enter(Stage stage);
  void account();

  Site& site_;
  Channel channel_;
  policy::IpAddress peer_;
  Stage stage_ = Stage::head;
  Clock::time_point deadline_;
  std::optional<MessageReader> reader_;
  std::string unread_;
  std::size_t accounted_ = 0;  // Its share of `site_.buffered`.
  Request request_;
  const Route* route_ = nullptr;
  bool keeps_alive_ = false;
  std::string output_;
  std::size_t sent_ = 0;
  std::function<std::string()> next_piece_;
};

}  // namespace postern::gateway::hub
