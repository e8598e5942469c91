// A batch of a gate's log on its way to the hub, and the hub's receipt. Nothing here does I/O.
//
// A log keeps only its latest checkpoint, so each batch brings that one and a proof that leads to it. The hub can then
// check a batch by itself, and never stores a record that the gate has not signed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "audit/tree/tree.h"

namespace postern::gateway::hub {

inline constexpr std::string_view uploads_path = "/api/v1/evidence/uploads";
// Then /DIGEST/NUMBER, and ?last=1 for the last piece.
inline constexpr std::string_view policy_pieces_path = "/api/v1/evidence/policies";
inline constexpr std::string_view handover_path = "/api/v1/evidence/handovers";

inline constexpr std::size_t max_handovers_bytes = std::size_t{128} * 1024;
inline constexpr std::size_t max_upload_bytes = std::size_t{512} * 1024;
inline constexpr std::size_t policy_piece_bytes = std::size_t{256} * 1024;
inline constexpr std::size_t max_policy_pieces = 1024;

// Of audit::gap_line, without its line feed. Throws std::runtime_error with the cause.
audit::Gap read_gap(std::string_view line);

struct Upload {
  // What the gate takes the hub to have, with the root that its own log has there. If its log is shorter, any root.
  audit::TreeHead base;
  std::string checkpoint;
  std::string handovers;
  std::vector<audit::Gap> gaps;  // For records after `base` that the gate has archived.
  audit::Proof proof;            // From the last record to the checkpoint.
  std::string_view records;      // They follow the gaps. Each ends in a line feed.

  // `records` points into `body`. Throws std::runtime_error with the cause.
  static Upload parse(std::string_view body);
  std::string text() const;
};

struct Receipt {
  std::uint64_t held = 0;                    // Where the next upload must start.
  std::vector<audit::Hash> wanted_policies;  // If there are any, nothing was stored.
  std::string cosignature;                   // A line for the checkpoint, once the hub has all that it covers.

  // Throws std::runtime_error with the cause.
  static Receipt parse(std::string_view json);
  std::string json() const;
};

}  // namespace postern::gateway::hub
