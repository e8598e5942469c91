// The stage's work, whatever wall stands around it.
#pragma once

#include <cstdint>
#include <functional>

#include "sandbox/os/channel.h"

namespace postern::sandbox {

// Runs `work` with the gate's channel as the only descriptor past the standard three, and exits.
[[noreturn]] void run_stage(const char* channel_number, void (*work)(const Channel& gate));

// On 127.0.0.1. With port 0 the kernel picks one.
Fd listen_on_loopback(std::uint16_t port);
std::uint16_t port_of(const Fd& listener);

// Starts the command when the gate says so, and returns once it has ended or the gate has gone. `clear_out` kills what
// the command left behind. `socket_requests` may be empty.
void serve_job(const Channel& gate, const Channel& socket_requests, const std::function<void()>& before_start,
               const std::function<void()>& clear_out);
// The same, where the stage has no PID namespace to itself. It kills its descendants, and nothing else.
void serve_job_among_others(const Channel& gate, const Channel& socket_requests);

}  // namespace postern::sandbox
