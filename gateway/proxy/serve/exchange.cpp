#include "gateway/proxy/serve/exchange.h"

#include <fmt/core.h>

#include "gateway/proxy/serve/credential_filter.h"
#include "gateway/proxy/serve/http1.h"
#include "gateway/proxy/serve/http2.h"
#include "gateway/proxy/serve/inspection.h"
#include "gateway/proxy/serve/reach.h"
#include "gateway/proxy/serve/tunnel.h"
#include "gateway/proxy/wire/message_reader.h"

namespace postern::gateway {
namespace {

constexpr int switching_protocols = 101;

class Exchange {
 public:
  Exchange(Errand& errand, Caller& caller) : errand_(errand), request_(*errand.request), caller_(caller) {}

  Task<> run();

 private:
  Task<> forward(const Request& outgoing);
  Task<> upload();
  Task<> download();
  Task<Response> read_final_head();

  Errand& errand_;
  const Request& request_;
  Caller& caller_;
  Callee* callee_ = nullptr;
  std::unique_ptr<CredentialFilter> credentials_;
  bool uploaded_ = false;
  bool upload_is_unwanted_ = false;
  bool upstream_stays_ = false;
};

Task<> Exchange::run() {
  Services& services = errand_.services;
  if (const std::size_t limit = services.options.limits.requests; services.errands.size() > limit + services.waiting) {
    throw Failure(Status::unavailable, fmt::format("{} requests are open, which is the limit", limit));
  }
  if (!services.headroom.allows(services.errands.size())) throw std::bad_alloc();
  // Before the gate, so that a body that is already known to be bad sends nothing.
  errand_.body.emplace(caller_, request_.expects_continue);
  if (services.options.vault) {
    credentials_ = std::make_unique<CredentialFilter>(errand_, *services.options.vault);
    co_await credentials_->prepare();
  }
  co_await reach(errand_);
  co_await forward(request_);
  if (errand_.status == switching_protocols) {
    Stream& client = *caller_.connection();
    const bool is_filtered = credentials_ && credentials_->filters_messages();
    Task<> inwards = is_filtered ? credentials_->relay_inwards(client) : errand_.upstream->stream.relay_to(client);
    co_await relay_tunnel(errand_, client, NameCheck::not_required, std::move(inwards));
  }
  errand_.record_outcome();
  if (upstream_stays_ && uploaded_ && !services.stopping) services.pool.keep(std::move(errand_.upstream));
}

// The errand has been admitted and has its upstream, to which nothing has been sent.
Task<> Exchange::forward(const Request& outgoing) {
  Upstream& upstream = *errand_.upstream;
  const std::unique_ptr<Callee> callee =
      upstream.http2 ? http2_callee(upstream.http2) : http1_callee(upstream.stream, upstream.forwarder);
  callee_ = credentials_ ? &credentials_->around(*callee) : callee.get();
  callee_->begin(outgoing);
  if (errand_.body->held().is_last && errand_.body->held().bytes.size() <= max_head_size) {
    co_await upload();
    co_await download();
    co_return;
  }
  co_await errand_.body->invite();
  Task<> up = upload();
  Task<> down = download();
  co_await errand_.together(std::move(up), std::move(down));
}

Task<> Exchange::upload() {
  RequestBody& body = *errand_.body;
  try {
    co_await callee_->send(body.held());
    while (!body.held().is_last) {
      co_await body.advance();
      co_await callee_->send(body.held());
    }
    uploaded_ = true;
  } catch (const Failure& failure) {
    if (!upload_is_unwanted_ && !is_upstreams_doing(failure)) throw;
  }
}

Task<Response> Exchange::read_final_head() {
  for (std::size_t interim = 0; interim <= max_interim_responses; ++interim) {
    Response response = co_await callee_->read_head();
    response.require_fit_for(request_);
    if (!response.is_interim()) co_return response;
    co_await caller_.send_interim(std::move(response));
  }
  throw Failure(Status::bad_gateway, "bad response from the upstream: too many interim responses");
}

// Each piece is passed on as it comes, so an event stream is not delayed.
Task<> Exchange::download() {
  Response response = co_await read_final_head();
  const int status = response.head.status;
  errand_.status = status;
  Piece piece;
  callee_->take(piece);
  caller_.begin(std::move(response));
  while (true) {
    co_await caller_.send(piece);
    if (piece.is_last) break;
    piece.bytes.clear();
    co_await callee_->await_more();
    callee_->take(piece);
  }
  upstream_stays_ = callee_->reads_on() && status != switching_protocols;
  if (uploaded_ || (status < 300 && upstream_stays_)) co_return;
  upload_is_unwanted_ = true;
  errand_.interrupt(Failure(Status::bad_gateway, "the upstream answered before the end of the request"));
}

}  // namespace

Task<> exchange(Errand& errand, Caller& caller) {
  Exchange work(errand, caller);
  const std::optional<Failure> failure = co_await errand.carry_out(work.run());
  if (!failure) co_return;
  Answer answer = told_to_git(errand, *failure).answer(answer_format_for(errand.request->headers));
  if (answer.awaits_whole_request && errand.body) co_await errand.body->discard();
  co_await caller.fail(std::move(answer));
}

}  // namespace postern::gateway
