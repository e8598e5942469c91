// What an auditor takes away: records.jsonl, checkpoint and policies/DIGEST.json, and the files that go with them.
#pragma once

#include <filesystem>
#include <fstream>

#include "audit/verify/evidence.h"

namespace postern::audit {

// Reading trusts nothing in the folder.
class ExportFolder : public Evidence {
 public:
  explicit ExportFolder(std::filesystem::path path) : path_(std::move(path)) {}

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path checkpoint_file() const { return path_ / "checkpoint"; }
  std::filesystem::path records_file() const { return path_ / "records.jsonl"; }
  std::filesystem::path leaves_file() const { return path_ / "leaves"; }
  std::filesystem::path part_file() const { return path_ / "part"; }
  std::filesystem::path gaps_file() const { return path_ / "gaps"; }
  // In place of a part's note, from whoever has no signing key. A record must bear it out.
  std::filesystem::path archived_file() const { return path_ / "archived"; }
  std::filesystem::path handovers_file() const { return path_ / "handovers"; }
  std::filesystem::path witnessed_folder() const { return path_ / "witnessed"; }
  std::filesystem::path policy_folder() const { return path_ / "policies"; }
  std::filesystem::path policy_file(const Hash& digest) const { return policy_folder() / (digest.hex() + ".json"); }

  std::string checkpoint() override;
  void read_records(const std::function<void(const Record&)>& take) override;
  void read_policy(const Hash& digest, const std::function<void(std::string_view)>& take) override;
  Extent extent() override;
  std::optional<std::string> part() override;
  // Each `read_records` starts them again.
  std::optional<Gap> next_gap(std::uint64_t first, std::uint64_t limit) override;
  std::string handovers() override;
  std::vector<Checkpoint> witnessed() override;

 private:
  std::filesystem::path path_;
  std::ifstream gaps_;
};

// A line of the file `gaps`.
std::string gap_line(const Gap& gap);

}  // namespace postern::audit
