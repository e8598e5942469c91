#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include <boost/asio/posix/basic_stream_descriptor.hpp>

#include "gateway/proxy/io/party.h"
#include "gateway/proxy/io/socket.h"
#include "gateway/proxy/io/task.h"
#include "gateway/proxy/io/tls.h"
#include "gateway/proxy/wire/failure.h"

namespace postern::gateway {

using Descriptor = boost::asio::posix::basic_stream_descriptor<Executor>;

// One TCP connection, which one task may read while another writes. Whatever goes wrong is thrown as a Failure.
class Stream final : public Party {
 public:
  enum class Peer { client, upstream };

  struct Traffic {
    std::uint64_t written = 0;
    std::uint64_t read = 0;
  };

  Stream(const Executor& executor, sandbox::Fd socket, Peer peer);

  // Returns 0 or an errno.
  Task<int> connect(SocketAddress address);
  // Shakes hands. From then on the stream's bytes are those inside TLS.
  Task<> start_tls(Tls tls);
  bool chose_http2() const { return tls_ && tls_->chose_http2(); }

  // What has been read and not yet used. Its user takes bytes off the front.
  std::string_view& input() { return input_; }
  // Adds to the input. Returns false at the end of the stream.
  Task<bool> fill();
  Task<> write(std::string_view bytes);
  // Writes what fits at once, and never fails.
  void write_last_words(std::string_view bytes);
  // Sends the input and all that follows to `to`, and then the end of the stream.
  Task<> relay_to(Stream& to);
  void end_writing();
  // Closing will reset the connection, so that the peer does not take what it has for the whole.
  void close_abruptly();
  // Sends `close_notify`, if the stream has TLS and is sound.
  void end_tls();
  bool closes_abruptly() const { return closes_abruptly_; }

  void interrupt(const Failure& cause) override;
  void throw_if_interrupted() const;
  bool is_interrupted() const { return interruption_.has_value(); }
  void resume() { interruption_.reset(); }

  // Nothing happens at a deadline until `check_deadline` is called, which spares each operation a timer.
  void set_deadline(Clock::duration from_now) { deadline_ = Clock::now() + from_now; }
  void clear_deadline() { deadline_ = Clock::time_point::max(); }
  void check_deadline(Clock::time_point now);

  Clock::time_point last_active() const override { return last_active_; }
  // Since the last call.
  Traffic take_traffic() { return std::exchange(traffic_, {}); }
  bool peer_has_closed() override;
  // Open, and with nothing to read.
  bool is_at_rest();
  int socket() { return descriptor_.native_handle(); }

 private:
  Task<> wait(Progress::Next next);
  Task<> splice_to(Stream& to);
  std::span<char> make_room();
  Progress progress(ssize_t result, Progress::Next if_blocked) const;
  short poll_now(short events);
  void count(std::uint64_t& counter, std::size_t bytes);

  Descriptor descriptor_;
  Peer peer_;
  std::optional<Tls> tls_;
  std::vector<char> buffer_;
  std::string_view input_;
  bool last_read_was_full_ = false;
  bool closes_abruptly_ = false;
  bool is_writing_ = false;  // It stays set if a write is cut short.
  std::optional<Failure> interruption_;
  Clock::time_point deadline_ = Clock::time_point::max();
  Clock::time_point last_active_ = Clock::now();
  Traffic traffic_;
};

}  // namespace postern::gateway
