// A running guest. QEMU is the one command of a sandbox, so whoever breaks out of the guest is still behind that wall.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sandbox/microvm/host/liaison.h"

namespace postern::sandbox::microvm {

class Machine final : public Liaison {
 public:
  // `qemu` holds its words.
  Machine(std::unique_ptr<Confinement> sandbox, std::vector<std::string> qemu, Setup setup);
  ~Machine() override { hang_up(); }
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;

  // A signal that would end a command cuts the boot short. The command then never starts, and is said to die of it.
  Listeners await_ready() override;
  Fd start(const Invocation& invocation, Streams streams) override;
  CommandEvent next_event() override;

 private:
  Machine(std::unique_ptr<Confinement> sandbox, std::vector<std::string> qemu, Setup setup, std::pair<Fd, Fd> wire);

  void start_qemu(Fd execs);
  void await_guest();
  std::string last_words() const;
  std::runtime_error lost(const std::optional<std::string>& breach) override;

  std::unique_ptr<Confinement> sandbox_;
  std::vector<std::string> qemu_;
  Setup setup_;
  std::optional<int> interruption_;
  Fd far_end_;
  Fd console_;  // A pipe that is read only after a failure, so it bounds what a guest can write there.
};

}  // namespace postern::sandbox::microvm
