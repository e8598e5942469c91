#include "audit/export/export_folder.h"

#include <array>
#include <stdexcept>

#include <fmt/core.h>

#include "audit/encoding/encoding.h"
#include "audit/note/part.h"
#include "audit/note/witnessed.h"
#include "audit/os/file.h"
#include "audit/record/record.h"

namespace postern::audit {
namespace {

namespace fs = std::filesystem;

// A stream that gives nothing if the file is missing, or is a pipe or a device.
std::ifstream open_if_regular(const fs::path& file) {
  return fs::is_regular_file(file) ? std::ifstream(file, std::ios::binary) : std::ifstream();
}

std::optional<Hash> next_hash(std::istream& stream) {
  Hash hash;
  return stream.read(hash.bytes.data(), Hash::length) ? std::optional(hash) : std::nullopt;
}

std::optional<std::string> read_note(const fs::path& file) {
  const std::optional<std::string> saved = read_if_there(file);
  if (!saved) return std::nullopt;
  return clean_text(*saved) + '\n';
}

// What keeps a line from being a leaf, where the cause may well be innocent.
std::optional<std::string_view> flaw_of(std::string_view line) {
  if (line.size() > max_record_bytes) return "is longer than any record";
  if (line.ends_with('\r')) return "ends in CRLF: the line ends were converted; copy the export again, as binary";
  if (line.starts_with("\xef\xbb\xbf") || line.starts_with("\xff\xfe")) {
    return "starts with a byte-order mark: an editor has saved the file; copy the export again, as binary";
  }
  return std::nullopt;
}

}  // namespace

std::string ExportFolder::checkpoint() { return File::open_regular(checkpoint_file()).read_small(); }

void ExportFolder::read_records(const std::function<void(const Record&)>& take) {
  std::uint64_t number = 1;
  const auto refuse = [&](std::string_view flaw) {
    throw std::runtime_error(fmt::format("line {} of {} {}", number, records_file().string(), flaw));
  };
  gaps_ = open_if_regular(gaps_file());
  std::ifstream leaves = open_if_regular(leaves_file());
  std::string unread;
  File::open_regular(records_file()).read([&](std::string_view piece) {
    std::string_view rest = unread += piece;
    for (; const auto line = take_until(rest, '\n'); ++number) {
      if (const auto flaw = flaw_of(*line)) refuse(*flaw);
      take({.bytes = *line, .leaf = next_hash(leaves)});
    }
    if (const auto flaw = flaw_of(rest)) refuse(*flaw);
    unread.erase(0, unread.size() - rest.size());
  });
  if (!unread.empty()) refuse("has no newline at its end: the file was cut short");
}

void ExportFolder::read_policy(const Hash& digest, const std::function<void(std::string_view)>& take) {
  File::open_regular(policy_file(digest)).read(take);
}

Evidence::Extent ExportFolder::extent() {
  try {
    if (const std::optional<std::string> note = part()) {
      Part claimed = Part::read(Note::parse(*note));
      return {claimed.archived, std::move(claimed.selection)};
    }
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("{} cannot be read: {}", part_file().string(), error.what()));
  }
  const auto archived = from_decimal(clean_text(read_if_there(archived_file()).value_or("0")));
  if (!archived) throw std::runtime_error(fmt::format("{} is not a number of records", archived_file().string()));
  return {.archived = *archived};
}

std::optional<std::string> ExportFolder::part() { return read_note(part_file()); }

std::optional<Gap> ExportFolder::next_gap(std::uint64_t /*first*/, std::uint64_t /*limit*/) {
  std::array<char, 128> buffer{};
  if (!gaps_.getline(buffer.data(), buffer.size())) return std::nullopt;
  std::string_view line = buffer.data();
  if (line.ends_with('\r')) line.remove_suffix(1);
  const auto first = from_decimal(take_until(line, ' ').value_or(""));
  const auto end = from_decimal(take_until(line, ' ').value_or(""));
  const auto hash = Hash::from_base64(line);
  if (!first || !end || !hash) {
    throw std::runtime_error(fmt::format("a line of {} is not FIRST END HASH", gaps_file().string()));
  }
  return Gap{*first, *end, *hash};
}

std::string ExportFolder::handovers() { return read_note(handovers_file()).value_or(""); }

std::vector<Checkpoint> ExportFolder::witnessed() { return read_witnessed(witnessed_folder()); }

std::string gap_line(const Gap& gap) { return fmt::format("{} {} {}\n", gap.first, gap.end, gap.hash.base64()); }

}  // namespace postern::audit
