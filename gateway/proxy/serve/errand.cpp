#include "gateway/proxy/serve/errand.h"

#include <algorithm>

#include "grammar/text/text.h"

namespace postern::gateway {

struct Errand::Resolution {
  explicit Resolution(const Executor& executor) : answered(executor) {}

  Event answered;
  Resolver::Answer answer;
};

Errand::Errand(Services& shared, Party& asking, policy::Endpoint target)
    : services(shared),
      endpoint(std::move(target)),
      client_(asking),
      entry_(shared.errands.insert(shared.errands.end(), this)) {
  if (shared.stopping) interrupt(Failure(Status::unavailable, "the proxy was stopped"));
}

Errand::Errand(Services& shared, Party& asking, Request asked) : Errand(shared, asking, asked.url.endpoint) {
  request = std::move(asked);
}

Errand::~Errand() { services.errands.erase(entry_); }

Rulings Errand::judge(const std::optional<policy::IpAddress>& address) {
  address_ = address;
  epoch_ = services.epoch;
  Rulings rulings =
      request ? judge_request(services.gate, *services.rulebook, *request, contents, address)
              : Rulings{services.gate.judge(*services.rulebook, {.subject = policy::NetworkAction{endpoint, address}})};
  for (Ruling& ruling : rulings) ruling.credentials = credentials;
  if (!grant_) return rulings;
  for (Ruling& ruling : rulings) services.gate.apply(*grant_, *services.rulebook, ruling);
  std::ranges::stable_partition(rulings, [](const Ruling& ruling) { return !lets_through(ruling); });
  return rulings;
}

// Nothing interrupts the wait, so the callback's references stay good.
Task<Admission> Errand::record(Rulings rulings, std::optional<Refusal> refusal) {
  if (refusal || !lets_through(rulings)) rulings.erase(rulings.begin() + 1, rulings.end());
  if (!refusal && needs_approval(rulings.front())) refusal = refusal_of(rulings.front());  // It cannot wait here.
  Event recorded(services.executor());
  Admission admission;
  const auto done = [&recorded, &admission, io = services.io](Admission result) {
    admission = std::move(result);
    run_soon(io->get_executor(), [&recorded] { recorded.set(); });
  };
  if (refusal) {
    services.gate.refuse(std::move(rulings.front()), std::move(*refusal), done);
  } else {
    services.gate.admit(std::move(rulings), {}, done);
  }
  co_await recorded.wait();
  co_return admission;
}

Task<> Errand::await_approval(Rulings rulings) {
  throw_if_interrupted();
  const Admission admission = co_await waiting_.hold(*this, client_, std::move(rulings));
  if (const auto* refusal = std::get_if<Refusal>(&admission)) throw Failure(*refusal);
  admitted_ = std::get<Admitted>(admission);
  grant_ = admitted_->grant;
  // The gate has decided the rulings' actions again, but another reading of the request may be stricter now.
  co_await services.await_current_rulebook();
  check(Clock::now());
  throw_if_interrupted();
}

Task<> Errand::admit(Rulings rulings) {
  admitted_.reset();  // One that was approved by its name alone has no outcome of its own.
  if (needs_approval(rulings.front())) {
    co_await await_approval(std::move(rulings));
    co_return;
  }
  std::optional<Refusal> in_doubt;
  if (request) in_doubt = refusal_in_doubt(rulings.front(), *request, contents);
  const Admission admission = co_await record(std::move(rulings), std::move(in_doubt));
  if (const auto* refusal = std::get_if<Refusal>(&admission)) throw Failure(*refusal);
  admitted_ = std::get<Admitted>(admission);
  throw_if_interrupted();
}

Task<> Errand::refuse(std::string cause) {
  co_await services.await_current_rulebook();
  Rulings rulings = judge(std::nullopt);
  std::optional<Refusal> refusal =
      Refusal{.action = short_description(rulings.front().action), .cause = grammar::printable(cause)};
  co_await record(std::move(rulings), std::move(refusal));
}

void Errand::record_outcome(std::string error) {
  const Stream::Traffic traffic = upstream ? upstream->stream.take_traffic() : Stream::Traffic{};
  if (!admitted_) return;
  const Admitted admitted = *std::exchange(admitted_, std::nullopt);
  services.gate.record_outcome({.decision = admitted.decision,
                                .status = status,
                                .bytes_sent = traffic.written,
                                .bytes_received = traffic.read,
                                .error = std::move(error),
                                .credentials = late_credentials});
  for (const std::uint64_t other : admitted.others) {
    services.gate.record_outcome({.decision = other, .same_as = admitted.decision});
  }
}

Task<std::optional<Failure>> Errand::carry_out(Task<> work) {
  std::optional<Failure> failure;
  try {
    co_await std::move(work);
    record_outcome();
    co_return failure;
  } catch (const std::exception& error) {
    failure = failure_from(error);
  }
  record_outcome(failure->status() == Status::forbidden ? std::string("refused: ") + failure->what() : failure->what());
  upstream.reset();
  if (!revocation_.empty()) {
    Rulings rulings = std::exchange(revocation_, {});
    std::optional<Refusal> none;
    co_await record(std::move(rulings), std::move(none));
  }
  co_return failure;
}

Task<Resolver::Answer> Errand::resolve(const std::string& name, Clock::duration patience) {
  throw_if_interrupted();
  resolution_ = std::make_shared<Resolution>(services.executor());
  services.resolver.resolve(name,
                            [executor = services.executor(), weak = std::weak_ptr(resolution_)](const auto& answer) {
                              run_soon(executor, [weak, answer] {
                                const std::shared_ptr<Resolution> resolution = weak.lock();
                                if (!resolution) return;
                                resolution->answer = answer;
                                resolution->answered.set();
                              });
                            });
  const bool in_time = co_await resolution_->answered.wait(Clock::now() + patience);
  const std::shared_ptr<Resolution> resolution = std::move(resolution_);
  throw_if_interrupted();
  if (!in_time) throw Failure(Status::gateway_timeout, "cannot find " + name + ": the resolver did not answer in time");
  co_return std::move(resolution->answer);
}

Task<> Errand::together(Task<> first, Task<> second) {
  const std::function<void(const Failure&)> stop = [this](const Failure& cause) { interrupt(cause); };
  co_await gateway::together(services.executor(), std::move(first), std::move(second), stop);
}

void Errand::check(Clock::time_point now) {
  if (upstream) upstream->stream.check_deadline(now);
  check_silence(now);
  if (waiting_.is_on() && client_.peer_has_closed()) waiting_.withdraw();
  if (!admitted_ || epoch_ == services.epoch || interruption_) return;
  Rulings rulings = judge_again();
  if (const std::optional<Refusal> refusal = refusal_of(rulings.front())) {
    revocation_ = std::move(rulings);
    interrupt(Failure(*refusal));
  }
}

void Errand::check_silence(Clock::time_point now) {
  const bool awaits_client = body && body->is_awaited();
  if (!upstream && !awaits_client) return;
  const ProxyLimits& limits = services.options.limits;
  const Clock::duration silence =
      now - std::max(client_.last_active(), upstream ? upstream->stream.last_active() : Clock::time_point::min());
  if (silence > (is_tunnel ? limits.silent_tunnel : services.request_silence)) {
    interrupt(awaits_client ? Failure(Status::request_timeout, "the rest of the request did not arrive in time")
                            : Failure(Status::gateway_timeout, "the connection was silent for too long"));
  } else if (!is_tunnel && silence > limits.abandoned && client_.peer_has_closed()) {
    interrupt(Failure(Status::gateway_timeout, "the client closed its side, and the upstream was silent"));
  }
}

void Errand::interrupt(const Failure& cause) {
  if (!interruption_) interruption_ = cause;
  client_.interrupt(cause);
  if (upstream) upstream->stream.interrupt(cause);
  if (resolution_) resolution_->answered.set();
  waiting_.withdraw();
}

void Errand::throw_if_interrupted() const {
  if (interruption_) throw Failure(*interruption_);
}

}  // namespace postern::gateway
