#include "gateway/proxy/serve/waiting.h"

#include <fcntl.h>

#include <algorithm>
#include <cstdlib>
#include <future>

#include <fmt/core.h>

#include "audit/tree/hash.h"
#include "gateway/approvals/view/masking.h"
#include "gateway/proxy/serve/errand.h"
#include "policy/ir/setting.h"
#include "sandbox/os/io.h"

namespace postern::gateway {
namespace {

constexpr std::size_t piece_size = 64 << 10;  // A body that is no larger stays in memory.

// A file with no name, in the state folder, which no sandbox sees.
class BodyFile : public BodySource {
 public:
  explicit BodyFile(Services& services) : services_(services) {
    std::string name = services.gate.state_folder() / "body-XXXXXX";
    file_ = sandbox::Fd(sandbox::checked(::mkostemp(name.data(), O_CLOEXEC), "cannot keep its body on disk"));
    ::unlink(name.c_str());
  }
  ~BodyFile() override { services_.waiting_bytes -= size_; }
  BodyFile(const BodyFile&) = delete;
  BodyFile& operator=(const BodyFile&) = delete;

  void append(std::string_view bytes) {
    const std::uint64_t limit = services_.options.limits.waiting_bytes;
    if (services_.waiting_bytes + bytes.size() > limit) {
      throw std::length_error(fmt::format("the bodies that wait in one run may have {} MiB", limit >> 20));
    }
    sandbox::checked(sandbox::write_all(file_.get(), bytes) ? 0 : -1, "cannot keep its body on disk");
    size_ += bytes.size();
    services_.waiting_bytes += bytes.size();
  }

  void take(Piece& piece) override {
    std::string bytes(std::min<std::uint64_t>(piece_size, size_ - offset_), '\0');
    if (::pread(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset_)) != std::ssize(bytes)) {
      throw Failure(Status::unavailable, "cannot read the request's body back from disk");
    }
    piece.bytes += bytes;
    offset_ += bytes.size();
    piece.is_last = offset_ == size_;
  }

  Task<> await_more() override { return yield(services_.executor()); }

 private:
  Services& services_;
  sandbox::Fd file_;
  std::uint64_t size_ = 0;
  std::uint64_t offset_ = 0;
};

Task<BodySummary> take_whole_body(Errand& errand) {
  RequestBody& body = errand.body.value();
  co_await body.hold(piece_size + 1);
  BodySummary summary;
  summary.start = body.held().bytes.substr(0, max_shown_body);
  audit::Sha256 digest;
  std::unique_ptr<BodyFile> file;
  if (body.held().bytes.size() > piece_size) file = std::make_unique<BodyFile>(errand.services);
  while (true) {
    digest.add(body.held().bytes);
    summary.size += body.held().bytes.size();
    if (file) file->append(body.held().bytes);
    if (body.held().is_last) break;
    co_await yield(errand.services.executor());
    co_await body.advance();
  }
  summary.digest = digest.finish().hex();
  if (file) body.read_from(std::move(file));
  co_return summary;
}

bool is_unattended(const Rulebook& rulebook) {
  return std::ranges::any_of(rulebook.policies(), [](const auto& named) {
    return named->ir->settings().enabled(policy::Setting::unattended);
  });
}

// Only the proxy's thread may look at a client.
auto presence_test(const Services& services, Party& client) {
  return [io = services.io, &client] {
    const auto is_there = std::make_shared<std::promise<bool>>();
    run_soon(io->get_executor(), [is_there, &client] { is_there->set_value(!client.peer_has_closed()); });
    return is_there->get_future().get();
  };
}

}  // namespace

Task<Admission> Waiting::hold(Errand& errand, Party& client, std::vector<Ruling> rulings) {
  Services& services = errand.services;
  Particulars particulars;
  particulars.rulebook = services.rulebook;
  particulars.is_wanted = presence_test(services, client);

  std::optional<std::string> problem;
  try {
    if (errand.request && !body_ && !is_unattended(*services.rulebook)) body_ = co_await take_whole_body(errand);
  } catch (const std::exception& error) {
    problem = error.what();
  }
  if (body_) {
    particulars.identity = identity_of(errand.request.value(), *body_);
    particulars.showing = showing_of(errand.request.value(), *body_, *rulings.front().policy->ir);
  }

  // Nothing interrupts the wait but by withdrawing, so the callback's references stay good.
  Event settled(services.executor());
  Admission admission;
  auto done = [&settled, &admission, io = services.io](Admission result) {
    admission = std::move(result);
    run_soon(io->get_executor(), [&settled] { settled.set(); });
  };
  withdrawal_ = std::stop_source();
  particulars.withdrawn = withdrawal_.get_token();
  if (services.stopping) withdraw();
  if (problem) {
    Refusal refusal{.action = short_description(rulings.front().action),
                    .cause = "it needs approval, and cannot be held: " + *problem};
    services.gate.refuse(std::move(rulings.front()), std::move(refusal), std::move(done));
  } else {
    services.gate.admit(std::move(rulings), std::move(particulars), std::move(done));
  }
  ++services.waiting;
  co_await settled.wait();
  --services.waiting;
  withdrawal_ = std::stop_source(std::nostopstate);
  co_return admission;
}

}  // namespace postern::gateway
