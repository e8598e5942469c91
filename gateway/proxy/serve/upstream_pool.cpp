#include "gateway/proxy/serve/upstream_pool.h"

#include <algorithm>

namespace postern::gateway {
namespace {

Task<> run_link(std::shared_ptr<Http2Link> link, std::shared_ptr<Stream> /*kept_alive*/) {
  const std::function<void()> nothing;
  co_await link->run(nothing);
}

}  // namespace

Upstream::Upstream(const Executor& executor, sandbox::Fd socket, const SocketAddress& to)
    : shared_stream_(std::make_shared<Stream>(executor, std::move(socket), Stream::Peer::upstream)),
      stream(*shared_stream_),
      peer(to) {}

Upstream::~Upstream() {
  stream.end_tls();
  if (http2) stream.interrupt(Failure(Status::unavailable, "the connection is no longer needed"));
}

void Upstream::start_http2(const Executor& executor) {
  http2 = std::make_shared<Http2Link>(executor, stream, Http2Session::Role::client);
  spawn(executor, run_link(http2, shared_stream_), [](const std::exception_ptr& /*the link has its loss*/) {});
}

bool Upstream::is_at_rest() {
  if (!http2) return stream.is_at_rest();
  return !stream.is_interrupted() && http2->session().takes_requests() && !stream.peer_has_closed();
}

void UpstreamPool::keep(std::unique_ptr<Upstream> upstream) {
  if (upstream->origin.empty() || upstream->stream.is_interrupted()) return;
  if (idle_.size() == max_idle) idle_.erase(idle_.begin());
  idle_.push_back(std::move(upstream));
}

std::unique_ptr<Upstream> UpstreamPool::take(const std::string& origin) {
  const auto found =
      std::find_if(idle_.rbegin(), idle_.rend(), [&](const auto& idle) { return idle->origin == origin; });
  if (found == idle_.rend()) return nullptr;
  std::unique_ptr<Upstream> upstream = std::move(*found);
  idle_.erase(std::next(found).base());
  return upstream;
}

void UpstreamPool::close_idle_since(Clock::time_point time) {
  std::erase_if(idle_, [&](const auto& idle) { return idle->stream.last_active() < time; });
}

}  // namespace postern::gateway
