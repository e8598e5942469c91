#include "gateway/proxy/serve/http1.h"

#include <optional>

#include "gateway/proxy/wire/chaining.h"

namespace postern::gateway {
namespace {

void take_from(MessageReader& reader, Stream& stream, Piece& piece) {
  reader.read_body(stream.input(), piece.bytes);
  piece.is_last = reader.done();
  if (piece.is_last) piece.trailers = std::move(reader.trailers());
}

// The bytes to write, with `head` if that has not left yet. They may lie in `frame`.
std::string_view framed(std::string& head, const Piece& piece, bool chunked, std::string& frame) {
  if (head.empty() && !chunked) return piece.bytes;
  frame.clear();
  if (!head.empty()) frame.swap(head);
  if (!chunked) return frame.append(piece.bytes);
  append_chunk(piece.bytes, frame);
  if (piece.is_last) append_last_chunk(piece.trailers, frame);
  return frame;
}

class Http1Callee final : public Callee {
 public:
  Http1Callee(Stream& upstream, std::optional<NextProxy> forwarder)
      : upstream_(upstream), forwarder_(std::move(forwarder)) {}

  void begin(const Request& request) override {
    head_ = request.head_text();
    if (forwarder_) head_ = forwarded_head(head_, request.url.endpoint, *forwarder_);
    chunked_ = request.framing.chunked;
    kind_ = request.method == "HEAD" ? MessageReader::Kind::response_to_head : MessageReader::Kind::response;
  }

  Task<> send(Piece& piece) override { return upstream_.write(framed(head_, piece, chunked_, frame_)); }

  Task<Response> read_head() override {
    reader_.emplace(kind_);
    while (!reader_->read_head(upstream_.input())) {
      const bool more = co_await upstream_.fill();
      if (!more) throw Failure(Status::bad_gateway, "the upstream closed the connection without an answer");
    }
    reads_on_ = reader_->head().keeps_alive();
    Response response{std::move(reader_->head()), reader_->framing()};
    if (forwarder_ && screen_forwarded_reply(response.head, *forwarder_) == ForwardedBody::withheld) {
      response.framing = {.length = 0};
      withholds_body_ = true;
      reads_on_ = false;
    }
    co_return response;
  }

  void take(Piece& piece) override {
    piece.is_last = withholds_body_;
    if (!withholds_body_) take_from(*reader_, upstream_, piece);
  }

  Task<> await_more() override {
    const bool more = co_await upstream_.fill();
    if (more) co_return;
    reads_on_ = false;
    reader_->read_end();
  }

  bool reads_on() const override { return reads_on_; }

 private:
  Stream& upstream_;
  std::optional<NextProxy> forwarder_;
  std::string head_;
  std::string frame_;
  bool chunked_ = false;
  MessageReader::Kind kind_ = MessageReader::Kind::response;
  std::optional<MessageReader> reader_;
  bool reads_on_ = false;
  bool withholds_body_ = false;
};

}  // namespace

void Http1Caller::take(Piece& piece) { take_from(reader_, client_, piece); }

Task<> Http1Caller::await_more() {
  const bool more = co_await client_.fill();
  if (!more) reader_.read_end();
}

Task<> Http1Caller::send_interim(Response response) {
  if (request_.is_http_1_0) co_return;
  const Reply reply = Reply::from(std::move(response), request_);
  co_await client_.write(reply.text);
}

void Http1Caller::begin(Response response) {
  reply_ = Reply::from(std::move(response), request_);
  has_begun_ = true;
}

Task<> Http1Caller::send(Piece& piece) {
  if (!request_.wants_trailers) piece.trailers.clear();
  remove_hop_by_hop(piece.trailers);
  return client_.write(framed(reply_.text, piece, reply_.chunked, frame_));
}

// A request that was read to its end can fail without costing the client its connection.
Task<> Http1Caller::fail(Answer answer) {
  reply_.keeps_alive = !has_begun_ && request_.keeps_alive;
  if (has_begun_) {
    if (reply_.ends_by_closing) client_.close_abruptly();
    co_return;
  }
  const std::string text = answer.text({.with_body = request_.method != "HEAD", .keeps_alive = stays()});
  if (client_.is_interrupted()) {
    client_.write_last_words(text);
    co_return;
  }
  client_.set_deadline(patience_);
  co_await client_.write(text);
}

std::unique_ptr<Callee> http1_callee(Stream& upstream, const std::optional<NextProxy>& forwarder) {
  return std::make_unique<Http1Callee>(upstream, forwarder);
}

}  // namespace postern::gateway
