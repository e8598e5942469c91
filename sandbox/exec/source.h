// Where the exec guard gets its calls: from this kernel, or from a guest's.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "sandbox/exec/attempt.h"
#include "sandbox/exec/listener.h"

namespace postern::sandbox {

// `next` is for one thread at a time, and the rest for any. An answer to a caller that has gone is dropped.
class ExecSource {
 public:
  virtual ~ExecSource() = default;

  // Waits for a call. Nothing once `stop` is readable or no more can come.
  virtual std::optional<ExecCall> next(int stop) = 0;
  // Throws as `inspect_exec` does. What it yields counts only if the call is still waiting after.
  virtual ExecAttempt inspect(const ExecCall& call) = 0;
  virtual bool is_waiting(const ExecCall& call) = 0;

  // Writes to the caller's standard error, and never waits. Returns whether the user will see it.
  virtual bool tell(const ExecCall& call, std::string_view text) = 0;
  virtual void proceed(const ExecCall& call) = 0;
  virtual void fail(const ExecCall& call, int error) = 0;
};

class LocalExecs final : public ExecSource {
 public:
  // `pipe_to_user` is the inode of a pipe that is copied to the user's standard error.
  LocalExecs(ExecListener listener, std::optional<std::uint64_t> pipe_to_user, Privilege privilege = Privilege::drop)
      : listener_(std::move(listener)), pipe_to_user_(pipe_to_user), privilege_(privilege) {}

  std::optional<ExecCall> next(int stop) override { return listener_.next(stop); }
  ExecAttempt inspect(const ExecCall& call) override { return inspect_exec(call, privilege_); }
  bool is_waiting(const ExecCall& call) override { return listener_.is_waiting(call); }
  bool tell(const ExecCall& call, std::string_view text) override;
  void proceed(const ExecCall& call) override { listener_.proceed(call); }
  void fail(const ExecCall& call, int error) override { listener_.fail(call, error); }

  // Whether the user sees the caller's standard error.
  bool is_heard(const ExecCall& call) const;

 private:
  ExecListener listener_;
  std::optional<std::uint64_t> pipe_to_user_;
  Privilege privilege_;
};

}  // namespace postern::sandbox
