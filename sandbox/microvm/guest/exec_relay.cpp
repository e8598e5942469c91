#include "sandbox/microvm/guest/exec_relay.h"

#include <sys/eventfd.h>

#include <utility>

#include "sandbox/microvm/wire/payloads.h"
#include "sandbox/os/thread.h"

namespace postern::sandbox::microvm {

ExecRelay::ExecRelay(Link& link, Fd listener, std::optional<std::uint64_t> pipe_to_user)
    : link_(link),
      source_(ExecListener(std::move(listener)), pipe_to_user, Privilege::keep),
      stop_(checked(::eventfd(0, EFD_CLOEXEC), "cannot wait")),
      receiver_(start_without_signals([this] {
        while (const std::optional<ExecCall> call = source_.next(stop_.get())) {
          link_.post([this, held = *call] { ask(held); });
        }
      })) {}

ExecRelay::~ExecRelay() {
  ::eventfd_write(stop_.get(), 1);
  receiver_.join();
}

// Most misses of a search of PATH end here, without a word to the gate.
void ExecRelay::ask(const ExecCall& call) {
  Frame question{.kind = FrameKind::exec};
  try {
    question.payload = encoded(source_.inspect(call));
    if (question.payload.size() > max_command_payload) throw ExecFails(E2BIG);
  } catch (const ExecFails& failure) {
    return source_.fail(call, failure.code().value());
  } catch (const std::exception& error) {
    question = {.kind = FrameKind::exec, .number = exec_flags::is_unknown, .payload = error.what()};
  }
  if (source_.is_heard(call)) question.number |= exec_flags::is_heard;
  if (!source_.is_waiting(call)) return;
  question.id = ++last_id_;
  questions_[question.id] = call;
  link_.send(question);
}

void ExecRelay::tell(std::uint32_t id, std::string_view text) {
  if (const auto found = questions_.find(id); found != questions_.end()) source_.tell(found->second, text);
}

void ExecRelay::answer(std::uint32_t id, int error) {
  const auto question = questions_.extract(id);
  if (!question) return;
  if (error == 0) {
    source_.proceed(question.mapped());
  } else {
    source_.fail(question.mapped(), error);
  }
}

void ExecRelay::withdraw_abandoned() {
  constexpr std::chrono::milliseconds between_looks{250};
  if (questions_.empty() || std::chrono::steady_clock::now() < next_look_) return;
  next_look_ = std::chrono::steady_clock::now() + between_looks;
  std::erase_if(questions_, [&](const auto& question) {
    const bool is_abandoned = !source_.is_waiting(question.second);
    if (is_abandoned) link_.send({FrameKind::withdrawn, question.first});
    return is_abandoned;
  });
}

}  // namespace postern::sandbox::microvm
