// One end of an HTTP/2 connection, as bytes in and bytes out. nghttp2 does the framing and checks each message.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gateway/proxy/wire/failure.h"
#include "gateway/proxy/wire/head.h"

struct nghttp2_session;

namespace postern::gateway {

inline constexpr std::string_view http2_preface = "PRI * HTTP/2.0\r\n";  // Its first line.
inline constexpr std::size_t max_http2_streams = 100;

struct Http2Stream {
  struct Incoming {
    std::deque<Head> heads;  // Whole ones. `:authority` has become a Host header.
    Head growing;
    std::size_t head_size = 0;  // Past the limit, fields are dropped.
    bool has_final_head = false;
    std::deque<std::string> body;
    std::uint64_t taken = 0;
    std::vector<Header> trailers;
    bool ended = false;
  };
  struct Outgoing {
    std::string body;
    std::size_t sent = 0;
    std::vector<Header> trailers;
    bool ends = false;  // After `body`.
    bool ended = false;
  };

  std::int32_t id = 0;
  Incoming in;
  Outgoing out;
  bool is_closed = false;
  bool is_released = false;
  std::optional<Failure> fault;  // Why it closed before both directions had ended.
  // Called from within the session, which it must not call in turn.
  std::function<void()> on_change;
};

// A stream's window opens only as its body is taken, so a slow reader costs bounded memory and stalls no other stream.
// The methods throw a Failure if the whole connection is lost.
class Http2Session {
 public:
  enum class Role { server, client };

  explicit Http2Session(Role role);
  ~Http2Session();
  Http2Session(const Http2Session&) = delete;
  Http2Session& operator=(const Http2Session&) = delete;

  void receive(std::string_view bytes);
  // Appends some of what there is to send.
  void produce(std::string& out);
  // For a server: the streams whose heads have come since the last call.
  std::vector<std::shared_ptr<Http2Stream>> take_requests() { return std::exchange(requests_, {}); }

  bool is_over() const;
  bool takes_requests() const;
  // Says that no further stream will be served.
  void go_away();
  // The connection has ended, and so does each stream.
  void lose(const Failure& cause);
  // As a failure that is the peer's doing.
  Failure blame(const std::string& problem) const;

  // `fields` begin with the pseudo-headers. The stream's `out` may be filled first, so that a head can end it.
  void send_request(const std::shared_ptr<Http2Stream>& stream, const std::vector<Header>& fields);
  void send_interim(const Http2Stream& stream, const std::vector<Header>& fields);
  void send_response(Http2Stream& stream, const std::vector<Header>& fields);
  // There is more in the stream's `out`.
  void resume(const Http2Stream& stream);
  void take_body(Http2Stream& stream, std::string& out);
  // Nothing more will be read or added. A message that has its end is still sent; otherwise the stream is reset.
  void release(Http2Stream& stream);
  // Tells the client that the request was not looked at.
  void turn_away(Http2Stream& stream);

 private:
  struct Callbacks;

  void require(long result);
  void reset(const Http2Stream& stream, std::uint32_t code);

  Role role_;
  bool is_dead_ = false;  // After a fatal error, nghttp2 allows only the session's deletion.
  std::map<std::int32_t, std::shared_ptr<Http2Stream>> streams_;
  std::vector<std::shared_ptr<Http2Stream>> requests_;
  std::unique_ptr<nghttp2_session, void (*)(nghttp2_session*)> session_;
};

}  // namespace postern::gateway
