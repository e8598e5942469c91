// What the gate and the stage, its resident process inside the sandbox, say to each other.
#pragma once

#include <cstdint>

#include "sandbox/confinement.h"
#include "sandbox/os/channel.h"

namespace postern::sandbox::protocol {

// The stage's command line is `PROGRAM --sandbox-stage CHANNEL`.
inline constexpr const char* stage_flag = "--sandbox-stage";

enum Kind : std::int32_t {
  // From the stage.
  ready = 1,  // With the gate's listener, a second channel for `open_socket`, and the listener for execs.
  // The number is 1 if socket calls come through that too.
  terminal,  // With the master. It answers a `start` that asks for a terminal.
  exited,    // The number is the status.
  killed,    // The number is the signal.
  stopped,   // The number is the signal.
  socket,    // With the socket; or without, and the number is errno.

  // From the gate.
  options,  // The first message to a sandbox. With its StageOptions, as they lie in memory.
  // The number is the port to listen on.
  start,        // With the encoded command, then each stream whose bit is set in the number.
  signal,       // The number is the signal.
  resume,       // The number is a Ground.
  open_socket,  // The number is the address family.
  wind_down,
};

struct Start {
  Invocation invocation;
  Streams streams;
};

bool send_start(const Channel& channel, const Invocation& invocation, const Streams& streams);
Start read_start(Message message);

// Throws unless the message is an event that a command can have.
CommandEvent read_event(const Message& message);

}  // namespace postern::sandbox::protocol
