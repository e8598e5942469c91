// The guest's questions about programs, on their way to the exec guard.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>

#include "sandbox/exec/source.h"
#include "sandbox/microvm/wire/link.h"

namespace postern::sandbox::microvm {

class GuestExecs final : public ExecSource {
 public:
  // Past either, a question is answered with EAGAIN.
  static constexpr std::size_t max_questions = 1024;
  static constexpr std::size_t max_bytes = std::size_t{32} * 1024 * 1024;

  explicit GuestExecs(std::shared_ptr<Link> link);

  // On the link's thread. `take` throws WireError.
  void take(const Frame& question);
  void withdraw(std::uint32_t id);
  void withdraw_all();

  std::optional<ExecCall> next(int stop) override;
  ExecAttempt inspect(const ExecCall& call) override;
  bool is_waiting(const ExecCall& call) override;
  bool tell(const ExecCall& call, std::string_view text) override;
  void proceed(const ExecCall& call) override { answer(call, 0); }
  void fail(const ExecCall& call, int error) override { answer(call, error); }

 private:
  // One that is withdrawn stays until the guard has seen that, so the limits bound the guard's queue too.
  struct Question {
    std::shared_ptr<const Frame> frame;
    bool is_withdrawn = false;
  };
  using Questions = std::map<std::uint64_t, Question>;

  void answer(const ExecCall& call, int error);
  void forget(Questions::iterator question);
  void send(Frame frame);

  std::shared_ptr<Link> link_;
  Fd news_;  // It counts `fresh_`.
  std::mutex mutex_;
  Questions questions_;
  std::deque<std::uint32_t> fresh_;
  std::uint32_t last_id_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace postern::sandbox::microvm
