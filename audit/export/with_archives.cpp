#include "audit/export/with_archives.h"

#include <algorithm>
#include <stdexcept>

#include <fmt/core.h>

#include "audit/os/file.h"
#include "audit/record/record.h"

namespace postern::audit {

WithArchives::WithArchives(std::unique_ptr<Evidence> log, const std::vector<std::filesystem::path>& archives)
    : log_(std::move(log)), archives_(archives.begin(), archives.end()) {}

// An archive starts where its log's earlier archives ended, and leaves nothing out from there to its own end.
void WithArchives::read_records(const std::function<void(const Record&)>& take) {
  archived_ = log_->extent().archived;
  std::vector<std::pair<std::uint64_t, ExportFolder*>> in_order;
  in_order.reserve(archives_.size());
  for (ExportFolder& archive : archives_) in_order.emplace_back(archive.extent().archived, &archive);
  std::ranges::sort(in_order);

  std::uint64_t next = 0;
  for (const auto& [first, archive] : in_order) {
    if (first > next || next == archived_) break;
    archive->read_records([&, seq = first](const Record& record) mutable {
      if (seq++ != next || next == archived_) return;
      take(record);
      ++next;
    });
  }
  if (next < archived_) throw std::runtime_error(fmt::format("record {} is in none of the given archives", next));
  // A hub's export may have some of the archived records too.
  bool is_past = false;
  log_->read_records([&](const Record& record) {
    is_past = is_past || archived_ == 0 || read_record(record.bytes).seq >= archived_;
    if (is_past) take(record);
  });
}

void WithArchives::read_policy(const Hash& digest, const std::function<void(std::string_view)>& take) {
  const auto holder = std::ranges::find_if(archives_, [&](auto& one) { return is_there(one.policy_file(digest)); });
  holder == archives_.end() ? log_->read_policy(digest, take) : holder->read_policy(digest, take);
}

std::optional<Gap> WithArchives::next_gap(std::uint64_t first, std::uint64_t limit) {
  if (first < archived_) return std::nullopt;
  std::optional<Gap> gap = log_->next_gap(first, limit);
  while (gap && gap->end <= archived_) gap = log_->next_gap(first, limit);
  return gap;
}

}  // namespace postern::audit
