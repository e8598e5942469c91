// A command behind a wall, as the gate sees it. Each backend implements this in a folder of its own.
#pragma once

#include <sys/ioctl.h>
#include <termios.h>

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "sandbox/exec/listener.h"
#include "sandbox/network/inner_ports.h"
#include "sandbox/os/fd.h"

namespace postern::sandbox {

// Where the gate listens on the command's loopback: below the ephemeral ports, and no well-known server's default.
inline constexpr std::uint16_t gate_port = 31280;

namespace run_status {
inline constexpr int timed_out = 124;
inline constexpr int postern_failed = 125;
inline constexpr int cannot_execute = 126;
inline constexpr int not_found = 127;
}  // namespace run_status

// A command in the background of its terminal stops when it tries to read from it or to change its mode.
enum class Ground { background, foreground };

struct TerminalSetup {
  termios mode{};
  winsize size{};
  Ground ground = Ground::foreground;
};

// A file that is written for the command before it starts, in a folder that is made if need be.
struct GivenFile {
  std::string path;
  std::string content;
};

struct Invocation {
  std::vector<std::string> words;
  std::vector<std::string> environment;  // Each is NAME=VALUE.
  std::string directory;
  std::vector<GivenFile> files;
};

struct Streams {
  // Standard input, output and error. One that is empty is on the terminal.
  std::array<Fd, 3> files;
  std::optional<TerminalSetup> terminal;
};

struct CommandEvent {
  enum class Kind { exited, killed, stopped };

  Kind kind = Kind::exited;
  int number = 0;  // The exit status, or the signal.

  // As a shell reports it.
  int status() const { return kind == Kind::exited ? number : 128 + number; }
};

class ExecSource;

// Where the gate hears what the command wants.
struct Listeners {
  Fd network;             // It listens on `gate_port` inside.
  Fd execs;               // For an ExecListener. No program starts until that answers, not even the command.
  SocketHandler sockets;  // For the same ExecListener. Empty if no socket call is held.
  // In place of `execs`, where the command runs on another kernel.
  std::shared_ptr<ExecSource> remote_execs;
  // Without a wall, `network` listens on this port of the host's loopback, and `execs` may be empty.
  std::optional<std::uint16_t> host_port;
};

// The wall goes up in the background from the moment that this is made. Destroying it kills everything inside, and
// returns once that is gone. Every method throws if the wall has failed.
class Confinement {
 public:
  virtual ~Confinement() = default;

  // Waits until the wall is complete.
  virtual Listeners await_ready() = 0;
  // Starts the command. Returns the master of its terminal, if it has one.
  virtual Fd start(const Invocation& invocation, Streams streams) = 0;

  // A descriptor that is readable when `next_event` would not block.
  virtual int events() const = 0;
  virtual CommandEvent next_event() = 0;

  virtual void signal(int number) = 0;
  virtual void resume(Ground ground) = 0;
  // Sends SIGTERM to the command's process group. The command's end is then reported only once all of that has gone.
  virtual void wind_down() = 0;

  // These two are for a master that only stands for the command's terminal. The first says that its size has been set.
  virtual void resized() {}
  // Whether the command takes each key as it is typed. Nothing if the master's own mode tells.
  virtual std::optional<bool> reads_keys() const { return std::nullopt; }

  // An unconnected TCP socket in the command's network. It may be called from any thread.
  virtual Fd open_socket(int family) = 0;
  // Call it before the command starts.
  virtual InnerPorts bind_ports(const std::vector<std::uint16_t>& /*ports*/) {
    throw std::runtime_error("this backend cannot enforce `network.capture`");
  }
};

}  // namespace postern::sandbox
