// The gate's end of the wire: a command in a guest, as a Confinement. Whatever the guest sends, it can do no more
// than a command could: write to its own streams, ask the gate and report an end.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "sandbox/confinement.h"
#include "sandbox/microvm/host/guest_execs.h"
#include "sandbox/microvm/host/mirrors.h"
#include "sandbox/microvm/wire/payloads.h"
#include "sandbox/os/channel.h"

namespace postern::sandbox::microvm {

inline constexpr std::array ending_signals{SIGINT, SIGTERM, SIGHUP, SIGQUIT};

class Liaison : public Confinement {
 public:
  ~Liaison() override { hang_up(); }
  Liaison(const Liaison&) = delete;
  Liaison& operator=(const Liaison&) = delete;

  Fd start(const Invocation& invocation, Streams streams) override;

  int events() const override { return reports_.fd(); }
  CommandEvent next_event() override;

  void signal(int number) override;
  void resume(Ground ground) override;
  void wind_down() override;
  void resized() override;
  std::optional<bool> reads_keys() const override { return reads_keys_.load(); }

  Fd open_socket(int family) override;

 protected:
  Liaison(Fd wire, Antechamber antechamber);

  // Starts the thread that talks to the guest.
  void begin(const Setup& setup);
  // Returns whether the guest has said that it is ready. Throws if it has gone.
  bool becomes_ready(std::chrono::milliseconds patience);
  std::shared_ptr<ExecSource> execs() const { return execs_; }
  // Ends that thread. The antechamber must last until then.
  void hang_up();

 private:
  // What to throw once the guest has gone. `breach` says how it broke the protocol, if it did.
  virtual std::runtime_error lost(const std::optional<std::string>& breach) = 0;
  std::runtime_error why_lost();

  void send(Frame frame);
  void carry_streams(Streams& streams, const Start& start);
  void work();
  void handle(const Frame& frame);
  void take_connection(std::uint32_t id);
  void take_event(const Frame& frame);
  void take_ports(const Frame& frame);
  void hurry();
  void report_end();

  Antechamber antechamber_;
  std::shared_ptr<Link> link_;
  std::shared_ptr<GuestExecs> execs_;
  Channel reports_;
  Fd terminal_;  // The slave. While it is open, its master does not hang up.
  std::atomic<bool> reads_keys_ = false;

  // The thread's own.
  Channel reporter_;
  Mirrors mirrors_;
  bool is_ready_ = false;
  bool has_started_ = false;
  bool has_ended_ = false;
  bool is_leaving_ = false;
  int last_signal_ = 0;
  std::optional<Message> unreported_end_;
  std::optional<std::chrono::steady_clock::time_point> output_deadline_;
  std::uint32_t last_connection_ = stream_id::first_connection - 2;

  std::mutex mutex_;
  std::condition_variable ports_came_;
  std::uint32_t ports_asked_ = 0;
  std::uint32_t ports_answered_ = 0;
  bool is_gone_ = false;
  std::optional<std::string> breach_;
  std::thread thread_;
};

}  // namespace postern::sandbox::microvm
