// A log's export as a tar archive, a piece of about 1 MiB at a time. What a cosigned checkpoint covers never changes,
// so no transaction or connection lasts from one piece to the next.
#pragma once

#include <cstdint>
#include <string>

#include "gateway/hub/server/db/database.h"

namespace postern::gateway::hub {

// A log as the hub last cosigned it.
struct CosignedLog {
  std::int64_t id = 0;
  std::uint64_t size = 0;
  std::uint64_t bytes = 0;
  std::string checkpoint;
  std::string handovers;
  std::string gaps;  // Some may lie past `size`.
  std::uint64_t time = 0;
};

class ExportStream {
 public:
  // The files are in `folder`, whose name has at most 21 bytes.
  ExportStream(Database& database, CosignedLog log, std::string folder);

  // Empty at the end. Throws if the database fails, or no longer has what was stored.
  std::string next();

 private:
  enum class Stage { start, records, next_policy, policy, ended };

  std::string open_file(const std::string& name, std::uint64_t size);
  std::string file_bytes(std::string bytes);
  std::string next_records();
  std::string next_policy();
  std::string next_policy_piece();
  std::string last_files() const;

  Database& database_;
  CosignedLog log_;
  std::string folder_;
  Stage stage_ = Stage::start;
  std::uint64_t file_size_ = 0;
  std::uint64_t file_left_ = 0;
  std::int64_t next_ = 0;  // A seq, or the number of a policy's piece.
  std::string digest_;
};

}  // namespace postern::gateway::hub
