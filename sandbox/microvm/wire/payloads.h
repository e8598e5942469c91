// What frames carry. Each `read_` function throws WireError unless it gets exactly one well-formed value.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sandbox/confinement.h"
#include "sandbox/exec/attempt.h"
#include "sandbox/mounts/excerpt.h"

namespace postern::sandbox::microvm {

// A folder that QEMU exports. Its tag is `share_tag` of its place in the list.
struct Share {
  std::string guest_path;
  bool is_writable = false;
};

inline std::string share_tag(std::size_t index) { return "share" + std::to_string(index); }

// How the guest's init builds the system.
struct Setup {
  std::uint32_t user = 0;
  bool user_namespaces = false;
  std::vector<Share> shares;
  std::vector<SymbolicLink> links;
};

struct Start {
  enum class Route : std::uint8_t { terminal, own_stream, with_output };

  Invocation invocation;
  std::array<Route, 3> routes{};
  std::optional<TerminalSetup> terminal;
  timespec time{};  // The guest's clock chip has only seconds, and `make` compares its time with the host's files.
};

inline constexpr std::size_t max_ports = 128;

std::string encoded(const Setup& setup);
std::string encoded(const Start& start);
std::string encoded(const winsize& size);
std::string encoded(const ExecAttempt& attempt);
std::string encoded(const std::vector<std::uint16_t>& ports);

Setup read_setup(std::string_view bytes);
Start read_start(std::string_view bytes);
winsize read_size(std::string_view bytes);

// These two come from the guest. The attempt is one that the guard can judge, though it may be a lie.
ExecAttempt read_attempt(std::string_view bytes);
std::vector<std::uint16_t> read_ports(std::string_view bytes);

}  // namespace postern::sandbox::microvm
