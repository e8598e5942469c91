// Asks the gate about each `execve` that the guest's kernel holds.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <thread>

#include "sandbox/exec/source.h"
#include "sandbox/microvm/wire/link.h"

namespace postern::sandbox::microvm {

// It is for the link's thread, and the link must not be turned once it has gone.
class ExecRelay {
 public:
  ExecRelay(Link& link, Fd listener, std::optional<std::uint64_t> pipe_to_user);
  ~ExecRelay();
  ExecRelay(const ExecRelay&) = delete;
  ExecRelay& operator=(const ExecRelay&) = delete;

  void tell(std::uint32_t id, std::string_view text);
  void answer(std::uint32_t id, int error);

  bool has_questions() const { return !questions_.empty(); }
  void withdraw_abandoned();

 private:
  void ask(const ExecCall& call);

  Link& link_;
  LocalExecs source_;
  std::map<std::uint32_t, ExecCall> questions_;
  std::uint32_t last_id_ = 0;
  std::chrono::steady_clock::time_point next_look_;
  Fd stop_;
  std::thread receiver_;  // Until a call is taken, a signal can make it fail. So this does nothing else.
};

}  // namespace postern::sandbox::microvm
