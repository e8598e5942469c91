#include "gateway/proxy/wire/http2.h"

#include <nghttp2/nghttp2.h>

#include <algorithm>
#include <array>
#include <cstring>

#include <fmt/core.h>

#include "gateway/proxy/wire/message_reader.h"
#include "grammar/text/text.h"

namespace postern::gateway {
namespace {

// A window grows with what has been taken from it: a stream that nobody reads holds little, and a long download is
// not held back by the round trip.
constexpr std::uint32_t first_window = 128 * 1024;
constexpr std::uint32_t last_window = 2 * 1024 * 1024;
constexpr std::size_t batch_size = std::size_t{64} * 1024;
constexpr std::size_t frame_size = std::size_t{16} * 1024;
constexpr std::size_t max_unread_heads = max_interim_responses + 1;
constexpr std::size_t max_unsent_frames = 1000;
constexpr std::size_t field_overhead = 32;  // As SETTINGS_MAX_HEADER_LIST_SIZE counts it.

std::vector<nghttp2_nv> pairs_of(const std::vector<Header>& fields) {
  const auto bytes = [](const std::string& text) {
    return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
  };
  std::vector<nghttp2_nv> pairs;
  pairs.reserve(fields.size());
  // nghttp2 copies them, and puts the names in lower case.
  for (const Header& field : fields) {
    pairs.push_back({bytes(field.name), bytes(field.value), field.name.size(), field.value.size(), 0});
  }
  return pairs;
}

void add_field(Head& head, std::string_view name, std::string_view value) {
  if (name == ":method") {
    head.method = value;
  } else if (name == ":path") {
    head.target = value;
  } else if (name == ":status") {
    head.status = std::stoi(std::string(value));
  } else if (name == ":authority") {
    head.headers.push_back({"host", std::string(value)});
  } else if (!name.starts_with(':')) {
    head.headers.push_back({std::string(name), std::string(grammar::without_blanks(value))});
  }
}

bool has_only_a_head(const Http2Stream& stream) {
  return stream.out.ends && stream.out.body.empty() && stream.out.trailers.empty();
}

bool ends_stream(const nghttp2_frame& frame) {
  return (frame.hd.type == NGHTTP2_HEADERS || frame.hd.type == NGHTTP2_DATA) &&
         (frame.hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
}

}  // namespace

struct Http2Session::Callbacks {
  // No exception may pass through nghttp2.
  template <typename Work>
  static int on_stream(void* owner, std::int32_t id, Work work) try {
    Http2Session& self = *static_cast<Http2Session*>(owner);
    const auto found = self.streams_.find(id);
    if (found == self.streams_.end()) return 0;
    const std::shared_ptr<Http2Stream> stream = found->second;
    work(self, *stream);
    if (stream->on_change) stream->on_change();
    return 0;
  } catch (const std::exception&) {
    return NGHTTP2_ERR_CALLBACK_FAILURE;
  }

  static int begin_head(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* owner) try {
    if (frame->headers.cat == NGHTTP2_HCAT_REQUEST) {
      const auto stream = std::make_shared<Http2Stream>();
      stream->id = frame->hd.stream_id;
      static_cast<Http2Session*>(owner)->streams_[stream->id] = stream;
    }
    return 0;
  } catch (const std::exception&) {
    return NGHTTP2_ERR_CALLBACK_FAILURE;
  }

  static int field(nghttp2_session* /*session*/, const nghttp2_frame* frame, const std::uint8_t* name,
                   std::size_t name_size, const std::uint8_t* value, std::size_t value_size, std::uint8_t /*flags*/,
                   void* owner) {
    return on_stream(owner, frame->hd.stream_id, [&](Http2Session& /*self*/, Http2Stream& stream) {
      stream.in.head_size += name_size + value_size + field_overhead;
      if (stream.in.head_size > max_head_size) return;
      add_field(stream.in.growing, {reinterpret_cast<const char*>(name), name_size},
                {reinterpret_cast<const char*>(value), value_size});
    });
  }

  // Returns whether it is kept. The first head of a request always is, so that one that is too large gets its 431.
  static bool end_head(Http2Session& self, Http2Stream& stream) {
    Http2Stream::Incoming& in = stream.in;
    Head head = std::exchange(in.growing, {});
    const bool is_request = self.role_ == Role::server && !in.has_final_head;
    if (!is_request && (std::exchange(in.head_size, 0) > max_head_size || in.heads.size() == max_unread_heads)) {
      stream.fault = self.blame("it sent too many header fields");
      self.reset(stream, NGHTTP2_ENHANCE_YOUR_CALM);
      return false;
    }
    if (in.has_final_head) {
      in.trailers = std::move(head.headers);
      return true;
    }
    in.has_final_head = is_request || head.status >= 200;
    in.heads.push_back(std::move(head));
    if (is_request) self.requests_.push_back(self.streams_.at(stream.id));
    if (in.head_size <= max_head_size) in.head_size = 0;
    return true;
  }

  static int received(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* owner) {
    return on_stream(owner, frame->hd.stream_id, [&](Http2Session& self, Http2Stream& stream) {
      if (stream.fault || (frame->hd.type == NGHTTP2_HEADERS && !end_head(self, stream))) return;
      if (ends_stream(*frame)) stream.in.ended = true;
    });
  }

  static int data(nghttp2_session* session, std::uint8_t /*flags*/, std::int32_t id, const std::uint8_t* bytes,
                  std::size_t size, void* owner) {
    if (nghttp2_session_consume_connection(session, size) != 0) return NGHTTP2_ERR_CALLBACK_FAILURE;
    return on_stream(owner, id, [&](Http2Session& self, Http2Stream& stream) {
      if (stream.is_released) {
        self.require(nghttp2_session_consume_stream(session, id, size));
        return;
      }
      std::deque<std::string>& body = stream.in.body;
      if (body.empty() || body.back().size() + size > frame_size) body.emplace_back();
      body.back().append(reinterpret_cast<const char*>(bytes), size);
    });
  }

  static ssize_t give_data(nghttp2_session* session, std::int32_t id, std::uint8_t* into, std::size_t room,
                           std::uint32_t* flags, nghttp2_data_source* /*source*/, void* owner) {
    ssize_t given = NGHTTP2_ERR_DEFERRED;
    const int error = on_stream(owner, id, [&](Http2Session& self, Http2Stream& stream) {
      Http2Stream::Outgoing& out = stream.out;
      if (out.body.empty() && !out.ends) return;
      const std::size_t size = out.body.copy(reinterpret_cast<char*>(into), room, out.sent);
      given = static_cast<ssize_t>(size);
      out.sent += size;
      if (out.sent < out.body.size()) return;
      out.body.clear();
      out.sent = 0;
      if (!out.ends) return;
      *flags |= NGHTTP2_DATA_FLAG_EOF;
      if (out.trailers.empty()) return;
      *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
      const std::vector<nghttp2_nv> pairs = pairs_of(out.trailers);
      self.require(nghttp2_submit_trailer(session, id, pairs.data(), pairs.size()));
    });
    return error != 0 ? error : given;
  }

  static int sent(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* owner) {
    if (!ends_stream(*frame)) return 0;
    return on_stream(owner, frame->hd.stream_id,
                     [](Http2Session& /*self*/, Http2Stream& stream) { stream.out.ended = true; });
  }

  static int not_sent(nghttp2_session* /*session*/, const nghttp2_frame* frame, int /*error*/, void* owner) {
    if (frame->hd.type != NGHTTP2_HEADERS) return 0;
    return on_stream(owner, frame->hd.stream_id,
                     [](Http2Session& self, Http2Stream& stream) { self.reset(stream, NGHTTP2_INTERNAL_ERROR); });
  }

  static int closed(nghttp2_session* /*session*/, std::int32_t id, std::uint32_t code, void* owner) {
    return on_stream(owner, id, [&](Http2Session& self, Http2Stream& stream) {
      stream.is_closed = true;
      if (!stream.fault && !(stream.in.ended && stream.out.ended)) {
        stream.fault = self.blame(fmt::format("the stream was reset ({})", nghttp2_http2_strerror(code)));
      }
      self.streams_.erase(id);
    });
  }

  static nghttp2_session* new_session(Http2Session& owner) {
    nghttp2_session_callbacks* table = nullptr;
    owner.require(nghttp2_session_callbacks_new(&table));
    const std::unique_ptr<nghttp2_session_callbacks, void (*)(nghttp2_session_callbacks*)> owned_table(
        table, nghttp2_session_callbacks_del);
    nghttp2_session_callbacks_set_on_begin_headers_callback(table, begin_head);
    nghttp2_session_callbacks_set_on_header_callback(table, field);
    nghttp2_session_callbacks_set_on_frame_recv_callback(table, received);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(table, data);
    nghttp2_session_callbacks_set_on_frame_send_callback(table, sent);
    nghttp2_session_callbacks_set_on_frame_not_send_callback(table, not_sent);
    nghttp2_session_callbacks_set_on_stream_close_callback(table, closed);

    nghttp2_option* options = nullptr;
    owner.require(nghttp2_option_new(&options));
    const std::unique_ptr<nghttp2_option, void (*)(nghttp2_option*)> owned_options(options, nghttp2_option_del);
    nghttp2_option_set_no_auto_window_update(options, 1);
    nghttp2_option_set_no_closed_streams(options, 1);
    nghttp2_option_set_max_send_header_block_length(options, 4 * max_head_size);
    // Servers do put spaces around a value, and clients take it.
    nghttp2_option_set_no_rfc9113_leading_and_trailing_ws_validation(options, owner.role_ == Role::client ? 1 : 0);

    nghttp2_session* session = nullptr;
    const auto make = owner.role_ == Role::server ? nghttp2_session_server_new2 : nghttp2_session_client_new2;
    owner.require(make(&session, table, &owner, options));
    return session;
  }
};

Http2Session::Http2Session(Role role) : role_(role), session_(Callbacks::new_session(*this), nghttp2_session_del) {
  const std::array<nghttp2_settings_entry, 4> settings{{{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, max_http2_streams},
                                                        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, first_window},
                                                        {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, max_head_size},
                                                        {NGHTTP2_SETTINGS_ENABLE_PUSH, 0}}};
  require(nghttp2_submit_settings(session_.get(), 0, settings.data(), settings.size()));
  require(nghttp2_session_set_local_window_size(session_.get(), 0, 0, 8 * last_window));
}

Http2Session::~Http2Session() = default;

Failure Http2Session::blame(const std::string& problem) const {
  if (role_ == Role::server) return {Status::bad_request, "HTTP/2 with the client failed: " + problem};
  return {Status::bad_gateway, "HTTP/2 to the upstream failed: " + problem};
}

void Http2Session::require(long result) {
  if (result >= 0) return;
  if (nghttp2_is_fatal(static_cast<int>(result)) != 0) {
    is_dead_ = true;
    for (const auto& [id, stream] : streams_) stream->is_closed = true;
  }
  throw blame(nghttp2_strerror(static_cast<int>(result)));
}

void Http2Session::receive(std::string_view bytes) {
  require(nghttp2_session_mem_recv(session_.get(), reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()));
  if (nghttp2_session_get_outbound_queue_size(session_.get()) > max_unsent_frames) {
    throw blame("it asks for more than it reads");
  }
}

void Http2Session::produce(std::string& out) {
  while (!is_dead_ && out.size() < batch_size) {
    const std::uint8_t* bytes = nullptr;
    const ssize_t size = nghttp2_session_mem_send(session_.get(), &bytes);
    require(size);
    if (size == 0) return;
    out.append(reinterpret_cast<const char*>(bytes), size);
  }
}

bool Http2Session::is_over() const {
  return is_dead_ ||
         (nghttp2_session_want_read(session_.get()) == 0 && nghttp2_session_want_write(session_.get()) == 0);
}

bool Http2Session::takes_requests() const {
  return !is_dead_ && streams_.empty() && nghttp2_session_check_request_allowed(session_.get()) != 0;
}

void Http2Session::go_away() {
  if (is_dead_) return;
  require(nghttp2_submit_goaway(session_.get(), 0, nghttp2_session_get_last_proc_stream_id(session_.get()),
                                NGHTTP2_NO_ERROR, nullptr, 0));
}

void Http2Session::lose(const Failure& cause) {
  for (const auto& [id, stream] : streams_) {
    if (!stream->fault) stream->fault = cause;
    if (stream->on_change) stream->on_change();
  }
}

void Http2Session::send_request(const std::shared_ptr<Http2Stream>& stream, const std::vector<Header>& fields) {
  const std::vector<nghttp2_nv> pairs = pairs_of(fields);
  const nghttp2_data_provider body{.read_callback = Callbacks::give_data};
  stream->id = nghttp2_submit_request(session_.get(), nullptr, pairs.data(), pairs.size(),
                                      has_only_a_head(*stream) ? nullptr : &body, nullptr);
  require(stream->id);
  streams_[stream->id] = stream;
}

void Http2Session::send_interim(const Http2Stream& stream, const std::vector<Header>& fields) {
  if (stream.is_closed) return;
  const std::vector<nghttp2_nv> pairs = pairs_of(fields);
  require(nghttp2_submit_headers(session_.get(), 0, stream.id, nullptr, pairs.data(), pairs.size(), nullptr));
}

void Http2Session::send_response(Http2Stream& stream, const std::vector<Header>& fields) {
  if (stream.is_closed) return;
  const std::vector<nghttp2_nv> pairs = pairs_of(fields);
  const nghttp2_data_provider body{.read_callback = Callbacks::give_data};
  require(nghttp2_submit_response(session_.get(), stream.id, pairs.data(), pairs.size(),
                                  has_only_a_head(stream) ? nullptr : &body));
}

// It fails if the stream was not waiting for data, which is as good.
void Http2Session::resume(const Http2Stream& stream) {
  if (!stream.is_closed) nghttp2_session_resume_data(session_.get(), stream.id);
}

void Http2Session::take_body(Http2Stream& stream, std::string& out) {
  Http2Stream::Incoming& in = stream.in;
  std::size_t size = 0;
  for (; !in.body.empty() && size < batch_size; in.body.pop_front()) {
    out += in.body.front();
    size += in.body.front().size();
  }
  in.taken += size;
  if (size == 0 || in.ended || stream.is_closed) return;
  require(nghttp2_session_consume_stream(session_.get(), stream.id, size));
  const std::int32_t window = nghttp2_session_get_stream_effective_local_window_size(session_.get(), stream.id);
  if (window > 0 && std::cmp_less(window, last_window) && in.taken >= 4 * static_cast<std::uint64_t>(window)) {
    const auto wider = static_cast<std::int32_t>(std::min<std::uint32_t>(2 * window, last_window));
    require(nghttp2_session_set_local_window_size(session_.get(), 0, stream.id, wider));
  }
}

// It fails only for want of memory, and the stream then ends with its connection.
void Http2Session::reset(const Http2Stream& stream, std::uint32_t code) {
  if (!stream.is_closed && stream.id > 0) nghttp2_submit_rst_stream(session_.get(), 0, stream.id, code);
}

void Http2Session::release(Http2Stream& stream) {
  stream.is_released = true;
  stream.on_change = nullptr;
  // The rest of an answered request is read and dropped: curl loses the answer if it is told to stop by a reset.
  for (const std::string& unread : std::exchange(stream.in.body, {})) {
    if (!stream.is_closed) nghttp2_session_consume_stream(session_.get(), stream.id, unread.size());
  }
  if (role_ == Role::client) reset(stream, NGHTTP2_CANCEL);
  if (role_ == Role::server && !stream.out.ends) reset(stream, NGHTTP2_INTERNAL_ERROR);
}

void Http2Session::turn_away(Http2Stream& stream) {
  stream.is_released = true;
  reset(stream, NGHTTP2_REFUSED_STREAM);
}

}  // namespace postern::gateway
