// Any bytes from a client or an upstream, in HTTP/1 and HTTP/2. How they are cut into pieces changes nothing, and what
// is forwarded reads back as the request that was judged.
#include <optional>
#include <string>

#include "fuzz/target.h"
#include "gateway/credentials/echo.h"
#include "gateway/credentials/only.h"
#include "gateway/credentials/outgoing.h"
#include "gateway/credentials/vault.h"
#include "gateway/proxy/wire/chaining.h"
#include "gateway/proxy/wire/held_request.h"
#include "gateway/proxy/wire/http2.h"
#include "gateway/proxy/wire/message_reader.h"
#include "gateway/proxy/wire/request.h"
#include "grammar/text/diagnostic.h"
#include "policy/compile/compile_text.h"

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

// `@` stands for the placeholder. Without TLS, its value goes nowhere.
void fill_credentials(const Request& request, std::string_view given_body) {
  static const Vault vault({Secret::make("TOKEN", "the-real-value")});
  static const auto policy = postern::policy::compile_text("credential TOKEN for a.test in query.k, body.k\n");
  const Swaps marks{{"@", vault.secrets().front().placeholder}};
  const std::string body = swapped(given_body, marks);
  Outgoing outgoing{
      request.method, request.url.path, request.url.query, request.headers, {.bytes = body, .limit = 65536}};
  if (outgoing.query) outgoing.query = swapped(*outgoing.query, marks);
  for (Header& header : outgoing.headers) {
    header.value = swapped(header.value, marks);
    if (header.is("content-type")) outgoing.body.type = header.value;
  }
  static const std::vector<std::string> fields{"body.k", "query.k"};
  const Bindings bindings{{{&vault.secrets().front(), fields}}, "TOKEN", fields};
  for (const bool has_tls : {false, true}) {
    const Filled filled = fill_in(outgoing, vault, bindings, has_tls);
    require(has_tls || (filled.query == outgoing.query && filled.body.value_or(body) == body));
  }
  find_other_credential(outgoing, bindings);
  require(!identity_of(request, {}).empty());
  showing_of(request, {"", body, body.size()}, *policy);
}

void read_otherwise(const Request& request) {
  for (const std::string& path : postern::policy::other_readings(request.url.path)) require(path.starts_with('/'));
  require(postern::policy::normalise_path(request.url.path) == request.url.path);
  const Failure failure(Status::forbidden, request.url.target());
  require(read_message(Kind::response, failure.answer(answer_format_for(request.headers)).text({}), max_head_size)
              .has_value());
  const NextProxy next{postern::policy::ProxyUrl::parse("http://proxy.test:1")};
  require(forwarded_head(request.head_text(), request.url.endpoint, next).starts_with(request.method + " http://"));
}

void forward(const Head& head, const Framing& framing, std::string_view body = {}) {
  const Tunnel inspected{postern::policy::Endpoint::parse("a.test:443"), postern::policy::Scheme::https};
  for (const std::optional<Tunnel>& tunnel : {std::optional<Tunnel>(), std::optional(inspected)}) {
    const std::optional<Request> request = request_from(head, framing, tunnel);
    if (!request) continue;
    read_otherwise(*request);
    fill_credentials(*request, body);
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

// The bytes are an upstream's frames, in answer to one request.
void call_http2(std::string_view bytes) try {
  Http2Session session(Http2Session::Role::client);
  const auto stream = std::make_shared<Http2Stream>();
  stream->out.ends = true;
  session.send_request(stream, {{":method", "GET"}, {":scheme", "https"}, {":authority", "a.test"}, {":path", "/"}});
  std::string out;
  session.produce(out);
  session.receive(bytes);
  for (const Head& head : stream->in.heads) pass_back({head, {}, {}});
  session.take_body(*stream, out);
  session.release(*stream);
  session.produce(out);
} catch (const Failure& failure) {
  require(*failure.what() != '\0');
}

}  // namespace

void try_input(std::string_view input) {
  if (input.starts_with('\0')) return call_http2(input);
  if (input.starts_with(http2_preface)) return serve_http2(input);
  if (const auto request = read_either_way(Kind::request, input))
    forward(request->head, request->framing, request->body);
  if (const auto response = read_either_way(Kind::response, input)) pass_back(*response);
}
