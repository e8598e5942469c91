// Any bytes from a client or an upstream, in HTTP/1 and HTTP/2. How they are cut into pieces changes nothing, and what
// is forwarded reads back as the request that was judged.
#include <optional>
#include <string>

#include "fuzz/target.h"
#include "gateway/credentials/echo.h"
#include "gateway/proxy/wire/http2.h"
#include "gateway/proxy/wire/message_reader.h"
#include "gateway/proxy/wire/request.h"
#include "grammar/text/diagnostic.h"

namespace {

using namespace postern::gateway;
using Kind = MessageReader::Kind;

struct Message {
  Head head;
  Framing framing;
  std::string body;
};

// Nothing unless it is whole and good.
std::optional<Message> read_message(Kind kind, std::string_view bytes, std::size_t piece) try {
  MessageReader reader(kind);
  std::string body;
  bool has_head = false;
  for (std::size_t used = 0, given = 0; !(has_head && reader.done());) {
    if (given >= bytes.size()) return std::nullopt;
    given += piece;
    std::string_view input = bytes.substr(used, given - used);
    const std::size_t offered = input.size();
    has_head = has_head || reader.read_head(input);
    if (has_head) reader.read_body(input, body);
    used += offered - input.size();
  }
  return Message{reader.head(), reader.framing(), body};
} catch (const Failure&) {
  return std::nullopt;
}

std::optional<Message> read_either_way(Kind kind, std::string_view bytes) {
  std::optional<Message> whole = read_message(kind, bytes, bytes.size());
  const std::optional<Message> pieces = read_message(kind, bytes, 5);
  require(whole.has_value() == pieces.has_value() && (!whole || whole->body == pieces->body));
  return whole;
}

std::optional<Request> request_from(const Head& head, const Framing& framing, const std::optional<Tunnel>& tunnel) try {
  return Request::from(head, framing, tunnel);
} catch (const Failure&) {
  return std::nullopt;
}

void forward(const Head& head, const Framing& framing) {
  const Tunnel inspected{postern::policy::Endpoint::parse("a.test:443"), postern::policy::Scheme::https};
  for (const std::optional<Tunnel>& tunnel : {std::optional<Tunnel>(), std::optional(inspected)}) {
    const std::optional<Request> request = request_from(head, framing, tunnel);
    if (!request) continue;
    const std::string text = request->head_text();
    if (text.size() >= max_head_size) continue;
    std::string_view input = text;
    MessageReader upstream(Kind::request);
    require(upstream.read_head(input) && input.empty());
    const Tunnel same{request->url.endpoint, request->url.scheme};
    require(Request::from(upstream.head(), upstream.framing(), same).head_text() == text);
  }
}

std::string swapped_back(const Message& response, std::size_t piece) try {
  EchoFilter filter({{"secret", "hidden"}}, response.head, true);
  std::string out;
  for (std::size_t at = 0; at < response.body.size(); at += piece) filter.feed(response.body.substr(at, piece), out);
  filter.finish(out);
  return out;
} catch (const postern::grammar::BadValue&) {
  return {};
}

void pass_back(const Message& response) {
  if (response.head.status < 200) return;
  const Request request{.method = "GET", .url = postern::policy::Url::parse("http://a.test/")};
  const std::string text = Reply::from({response.head, response.framing}, request).text;
  require(text.find("\r\n\r\n") == text.size() - 4);
  require(swapped_back(response, response.body.size()) == swapped_back(response, 3));
}

void serve_http2(std::string_view bytes) try {
  Http2Session session(Http2Session::Role::server);
  session.receive(bytes);
  std::string out;
  for (const auto& stream : session.take_requests()) {
    if (stream->fault || stream->in.heads.empty()) continue;
    Head& head = stream->in.heads.front();
    const Framing framing = frame_http2_request(head, !stream->in.ended);
    forward(head, framing);
    session.take_body(*stream, out);
    session.release(*stream);
  }
  session.produce(out);
} catch (const Failure& failure) {
  require(*failure.what() != '\0');
}

}  // namespace

void try_input(std::string_view input) {
  if (input.starts_with(http2_preface)) return serve_http2(input);
  if (const auto request = read_either_way(Kind::request, input)) forward(request->head, request->framing);
  if (const auto response = read_either_way(Kind::response, input)) pass_back(*response);
}
