#include "gateway/hub/server/evidence/export_stream.h"

#include <optional>
#include <stdexcept>
#include <utility>

#include <fmt/core.h>

#include "audit/encoding/encoding.h"
#include "audit/export/export_folder.h"
#include "gateway/hub/protocol/upload.h"
#include "gateway/hub/server/evidence/tar.h"

namespace postern::gateway::hub {
namespace {

[[noreturn]] void fail_as_changed() {
  throw std::runtime_error("an export was broken off: the database no longer has the evidence as it was stored");
}

}  // namespace

ExportStream::ExportStream(Database& database, CosignedLog log, std::string folder)
    : database_(database), log_(std::move(log)), folder_(std::move(folder)) {}

std::string ExportStream::next() {
  std::string piece;
  while (piece.empty() && stage_ != Stage::ended) {
    if (stage_ == Stage::start) {
      stage_ = Stage::records;
      piece = open_file(audit::ExportFolder(folder_).records_file(), log_.bytes);
    } else if (stage_ == Stage::records) {
      piece = file_bytes(next_records());
    } else if (stage_ == Stage::next_policy) {
      piece = next_policy();
    } else {
      piece = file_bytes(next_policy_piece());
    }
  }
  return piece;
}

std::string ExportStream::open_file(const std::string& name, std::uint64_t size) {
  file_size_ = file_left_ = size;
  next_ = 0;
  return tar::header(name, size, log_.time);
}

std::string ExportStream::file_bytes(std::string bytes) {
  if (bytes.size() > file_left_) fail_as_changed();
  file_left_ -= bytes.size();
  if (file_left_ > 0) return bytes;
  stage_ = Stage::next_policy;
  return bytes + tar::padding(file_size_);
}

std::string ExportStream::next_records() {
  if (file_left_ == 0) return {};
  const Rows rows = database_.query(
      "SELECT seq, record FROM ("
      " SELECT seq, record, sum(octet_length(record)) OVER (ORDER BY seq) AS so_far FROM records"
      " WHERE log_id = $1 AND seq >= $2 AND seq < $3 ORDER BY seq LIMIT 4000) page"
      " WHERE so_far <= 1048576 ORDER BY seq",
      {log_.id, next_, log_.size});
  if (rows.empty()) fail_as_changed();
  next_ = rows.back().number(0) + 1;
  std::string lines;
  for (const Row& row : rows) lines.append(row.text(1)).push_back('\n');
  return lines;
}

std::string ExportStream::next_policy() {
  const std::optional<Row> policy = database_.query_one(
      "SELECT digest, bytes FROM log_policies JOIN policies USING (digest) WHERE log_id = $1 AND digest > $2"
      " ORDER BY digest LIMIT 1",
      {log_.id, digest_});
  if (!policy) {
    stage_ = Stage::ended;
    return last_files();
  }
  stage_ = Stage::policy;
  digest_ = policy->text(0);
  return open_file(audit::ExportFolder(folder_).policy_file(audit::Hash::from_hex(digest_).value()), policy->number(1));
}

std::string ExportStream::next_policy_piece() {
  const std::optional<Row> piece = database_.query_one(
      "SELECT piece.bytes FROM policies JOIN policy_pieces piece USING (digest, gate_id)"
      " WHERE digest = $1 AND number = $2",
      {digest_, next_++});
  if (!piece) fail_as_changed();
  return piece->bytes(0);
}

// The checkpoint is last, so a download that was cut short never looks whole.
std::string ExportStream::last_files() const {
  const audit::ExportFolder folder(folder_);
  std::string gaps;
  std::uint64_t archived = 0;
  for (std::string_view rest = log_.gaps; const auto line = audit::take_until(rest, '\n');) {
    const audit::Gap gap = read_gap(*line);
    if (gap.end > log_.size) break;
    gaps += audit::gap_line(gap);
    archived = gap.end;
  }
  std::string files;
  if (archived > 0) {
    files += tar::file(folder.gaps_file().string(), gaps, log_.time);
    files += tar::file(folder.archived_file().string(), fmt::format("{}\n", archived), log_.time);
  }
  if (!log_.handovers.empty()) files += tar::file(folder.handovers_file().string(), log_.handovers, log_.time);
  files += tar::file(folder.checkpoint_file().string(), log_.checkpoint, log_.time);
  return files + tar::ending();
}

}  // namespace postern::gateway::hub
