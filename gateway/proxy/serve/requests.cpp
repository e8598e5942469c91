#include "gateway/proxy/serve/requests.h"

#include "gateway/credentials/vault.h"
#include "gateway/proxy/serve/exchange.h"
#include "gateway/proxy/serve/http1.h"
#include "gateway/proxy/serve/http2.h"

namespace postern::gateway {
namespace {

class Http1Server {
 public:
  Http1Server(Session& session, const Inspection* inspection)
      : session_(session), client_(session.client), inspection_(inspection) {}

  // Returns whether to read another request.
  Task<bool> serve_one();

  std::optional<policy::Endpoint> connect_to;

 private:
  Task<bool> read_head(MessageReader& reader);
  Request request_from(MessageReader& reader) const;

  Session& session_;
  Stream& client_;
  const Inspection* inspection_;
};

// Returns false if no request began. Nothing is said then: a client would take it for the answer to its next request.
Task<bool> Http1Server::read_head(MessageReader& reader) {
  client_.set_deadline(session_.services.options.limits.request_head);
  while (!reader.read_head(client_.input())) {
    const bool has_begun = !client_.input().empty();
    bool more = false;
    try {
      more = co_await client_.fill();
    } catch (const Failure&) {
      if (has_begun) throw;
    }
    if (!more && !has_begun) co_return false;
    if (!more) throw Failure(Status::bad_request, "bad request: the connection closed in the middle of it");
  }
  client_.clear_deadline();
  co_return true;
}

Request Http1Server::request_from(MessageReader& reader) const {
  if (!inspection_) return Request::from(std::move(reader.head()), reader.framing(), std::nullopt);
  if (inspection_->refusal) throw Failure(*inspection_->refusal);
  return Request::from(std::move(reader.head()), reader.framing(), inspection_->tunnel);
}

Task<bool> Http1Server::serve_one() {
  MessageReader reader(MessageReader::Kind::request);
  std::optional<Errand> errand;
  std::optional<Failure> failure;
  bool with_body = true;
  try {
    const bool has_head = co_await read_head(reader);
    if (!has_head) co_return false;
    if (is_connect(reader.head()) && !inspection_) {
      connect_to = connect_target(reader.head(), reader.framing());
      co_return false;
    }
    with_body = reader.head().method != "HEAD";
    errand.emplace(session_.services, client_, request_from(reader));
  } catch (const Failure& caught) {
    failure = inspection_ ? inspection_->refusal.value_or(caught) : caught;
  }
  if (failure) {
    if (inspection_) co_await record_misuse(session_, *inspection_, *failure);
    client_.write_last_words(failure->answer(answer_format_for(reader.head().headers)).text({.with_body = with_body}));
    co_return false;
  }
  errand->client_kind = session_.kind;
  Http1Caller caller(client_, reader, *errand->request, session_.services.options.limits.request_head);
  co_await exchange(*errand, caller);
  co_return caller.stays() && !errand->is_tunnel;
}

class Http2Server {
 public:
  Http2Server(Session& session, const Inspection& inspection)
      : session_(session),
        inspection_(inspection),
        link_(session.services.executor(), session.client, Http2Session::Role::server),
        one_ended_(session.services.executor()) {}

  Task<> run();

 private:
  void start_exchanges();
  Task<> serve_stream(std::shared_ptr<Http2Stream> stream);
  void end_exchange();

  Session& session_;
  const Inspection& inspection_;
  Http2Link link_;
  Event one_ended_;
  std::size_t at_work_ = 0;
};

Task<> Http2Server::run() {
  const std::function<void()> after_receiving = [this] { start_exchanges(); };
  co_await link_.run(after_receiving);
  while (at_work_ > 0) {
    one_ended_.reset();
    co_await one_ended_.wait();
  }
  std::string farewell;
  link_.session().go_away();
  link_.session().produce(farewell);
  session_.client.write_last_words(farewell);
}

void Http2Server::start_exchanges() {
  for (std::shared_ptr<Http2Stream>& stream : link_.session().take_requests()) {
    // A stream that its client resets frees its place at once, while its exchange may still wait for the log.
    if (at_work_ >= 2 * max_http2_streams) {
      link_.session().turn_away(*stream);
      continue;
    }
    spawn(link_.executor(), serve_stream(std::move(stream)),
          [this](const std::exception_ptr& /*the stream has been reset*/) { end_exchange(); });
    ++at_work_;
    session_.client.clear_deadline();
  }
}

void Http2Server::end_exchange() {
  if (--at_work_ == 0) session_.client.set_deadline(session_.services.options.limits.request_head);
  one_ended_.set();
}

Task<> Http2Server::serve_stream(std::shared_ptr<Http2Stream> stream) {
  Http2Caller caller(link_, stream);
  caller.channel().throw_if_broken();
  const AnswerFormat format = answer_format_for(stream->in.heads.front().headers);
  std::optional<Errand> errand;
  std::optional<Failure> failure = inspection_.refusal;
  try {
    Request request = caller.read_request(inspection_.tunnel);
    if (!failure) errand.emplace(session_.services, caller.party(), std::move(request));
  } catch (const Failure& caught) {
    if (!failure) failure = caught;
  }
  if (!failure) {
    errand->client_kind = session_.kind;
    caller.channel().on_fault = [&errand](const Failure& cause) { errand->interrupt(cause); };
    co_await exchange(*errand, caller);
    co_return;
  }
  co_await record_misuse(session_, inspection_, *failure);
  Answer answer = failure->answer(format);
  co_await caller.fail(std::move(answer));
  // A new connection is judged anew.
  if (inspection_.refusal) link_.session().go_away();
}

}  // namespace

Task<std::optional<policy::Endpoint>> serve_http1(Session& session, const Inspection* inspection) {
  Http1Server server(session, inspection);
  for (bool goes_on = true; goes_on;) goes_on = co_await server.serve_one();
  co_return std::move(server.connect_to);
}

Task<> serve_http2(Session& session, const Inspection& inspection) {
  Http2Server server(session, inspection);
  co_await server.run();
}

Task<> record_misuse(Session& session, const Inspection& inspection, const Failure& failure) {
  if (inspection.refusal || session.services.stopping) co_return;
  Errand errand(session.services, session.client, inspection.tunnel.endpoint);
  std::string cause = failure.what();
  if (const auto& vault = session.services.options.vault) cause = swapped(cause, vault->echoes());
  co_await errand.refuse(std::move(cause));
}

}  // namespace postern::gateway
