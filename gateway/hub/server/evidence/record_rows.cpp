#include "gateway/hub/server/evidence/record_rows.h"

#include <algorithm>
#include <string>
#include <string_view>

#include "audit/record/moment.h"

namespace postern::gateway::hub {
namespace {

using namespace std::string_view_literals;

// PostgreSQL's binary format needs no escapes, and the server does not search it for any.
class BinaryRows {
 public:
  void start_row(std::int16_t columns) { big_endian(columns, 2); }
  void number(std::int64_t value) {
    big_endian(sizeof value, 4);
    big_endian(value, sizeof value);
  }
  void time(audit::Moment moment) {
    constexpr std::chrono::sys_days epoch = std::chrono::year(2000) / 1 / 1;
    number(std::chrono::microseconds(moment - epoch).count());
  }
  void text(std::string_view value) {
    big_endian(static_cast<std::int64_t>(value.size()), 4);
    bytes_ += value;
  }
  void text_or_null(std::string_view value) { value.empty() ? big_endian(-1, 4) : text(value); }

  std::string_view finish() {
    start_row(-1);
    return bytes_;
  }

 private:
  void big_endian(std::int64_t value, int size) {
    while (size-- > 0) bytes_ += static_cast<char>(value >> (8 * size));
  }

  std::string bytes_{"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0"sv};
};

}  // namespace

void add_record_rows(Connection& connection, std::int64_t log, std::span<const IndexEntry> entries,
                     audit::Moment arrival) {
  if (entries.empty()) return;
  BinaryRows rows;
  for (const IndexEntry& entry : entries) {
    rows.start_row(9);
    rows.number(log);
    rows.number(static_cast<std::int64_t>(entry.seq));
    rows.time(std::min(entry.time.value_or(arrival), arrival));
    rows.text(entry.run);
    rows.text(entry.type);
    rows.text_or_null(entry.verdict);
    rows.text_or_null(entry.host);
    rows.text_or_null(entry.person);
    rows.text(entry.record);
  }
  connection.copy_in(
      "COPY records (log_id, seq, time, run, type, verdict, host, person, record) FROM STDIN (FORMAT binary)",
      rows.finish());
}

}  // namespace postern::gateway::hub
