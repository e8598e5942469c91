#include "gateway/hub/server/db/database.h"

#include <libpq-fe.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>

#include <fmt/core.h>

namespace postern::gateway::hub {
namespace {

constexpr const char* connection_failure = "08006";
constexpr std::chrono::seconds max_wait_for_connection{10};
constexpr std::size_t copy_piece = std::size_t{256} * 1024;

// A replica that hangs or dies must not keep its locks, and times are read in one form. What the hub has
// acknowledged must outlast a crash, whatever the server's default: a gate may archive it, and a token is used once.
constexpr Sql session_settings =
    "SET statement_timeout = '30s'; SET idle_in_transaction_session_timeout = '60s'; SET TimeZone = 'UTC';"
    "SET DateStyle = 'ISO'; SET bytea_output = 'hex'; SET default_transaction_isolation = 'read committed';"
    "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

std::string first_line(std::string_view text) { return std::string(text.substr(0, text.find('\n'))); }

pg_conn* open_connection(const std::string& url) {
  // What the URL says replaces what comes before it here.
  const std::array<const char*, 9> names{"connect_timeout",
                                         "tcp_user_timeout",
                                         "keepalives_idle",
                                         "keepalives_interval",
                                         "target_session_attrs",
                                         "application_name",
                                         "dbname",
                                         "client_encoding",
                                         nullptr};
  const std::array<const char*, 9> values{"5",           "15000",     "15",   "5",    "read-write",
                                          "postern-hub", url.c_str(), "UTF8", nullptr};
  return PQconnectdbParams(names.data(), values.data(), 1);
}

const char* value_at(const pg_result* result, int row, int column) {
  if (PQgetisnull(result, row, column) != 0) throw std::logic_error(fmt::format("column {} has no value", column));
  return PQgetvalue(result, row, column);
}

}  // namespace

bool DatabaseError::is_outage() const {
  // A broken connection, too few resources, a shutdown, a deadlock, a standby that takes no writes, or a timeout.
  return state_.starts_with("08") || state_.starts_with("53") || state_.starts_with("57") || state_.starts_with("40") ||
         state_ == "25006" || state_ == "25P03" || state_ == "55P03";
}

Parameter::Parameter(const std::vector<std::string>& array) : text_("{") {
  for (const std::string& element : array) {
    *text_ += &element == array.data() ? "\"" : ",\"";
    for (const char c : element) {
      if (c == '"' || c == '\\') *text_ += '\\';
      *text_ += c;
    }
    *text_ += '"';
  }
  *text_ += '}';
}

bool Row::is_null(int column) const { return PQgetisnull(result_.get(), index_, column) != 0; }

std::string Row::text(int column) const { return value_at(result_.get(), index_, column); }

std::optional<std::string> Row::optional_text(int column) const {
  return is_null(column) ? std::nullopt : std::optional(text(column));
}

std::int64_t Row::number(int column) const {
  const std::string_view digits = value_at(result_.get(), index_, column);
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (error != std::errc() || end != digits.data() + digits.size()) {
    throw std::logic_error(fmt::format("column {} is not a whole number", column));
  }
  return value;
}

bool Row::boolean(int column) const { return text(column) == "t"; }

std::string Row::bytes(int column) const {
  std::size_t size = 0;
  const auto* escaped = reinterpret_cast<const unsigned char*>(value_at(result_.get(), index_, column));
  const std::unique_ptr<unsigned char, void (*)(void*)> plain(PQunescapeBytea(escaped, &size), PQfreemem);
  if (!plain) throw std::bad_alloc();
  return {reinterpret_cast<const char*>(plain.get()), size};
}

policy::Time Row::time(int column) const {
  const std::string written = text(column);  // 2027-03-31 09:30:00.25+00
  return policy::parse_time(fmt::format("{}T{}Z", written.substr(0, 10), written.substr(11, 8)));
}

Connection::Connection(const std::string& url) : connection_(open_connection(url), PQfinish) {
  if (PQstatus(connection_.get()) != CONNECTION_OK) {
    throw DatabaseError("cannot reach the database: " + first_line(PQerrorMessage(connection_.get())),
                        connection_failure);
  }
  PQsetNoticeProcessor(connection_.get(), [](void* /*context*/, const char* /*notice*/) {}, nullptr);
  run_script(session_settings);
}

std::shared_ptr<pg_result> Connection::checked(pg_result* result) const {
  std::shared_ptr<pg_result> owned(result, PQclear);
  const ExecStatusType status = PQresultStatus(result);
  if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK || status == PGRES_COPY_IN) return owned;
  const char* const state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
  const char* const message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
  throw DatabaseError("the database failed: " + first_line(message ? message : PQerrorMessage(connection_.get())),
                      state != nullptr ? state : connection_failure);
}

std::shared_ptr<pg_result> Connection::run(const Sql& sql, const Parameters& parameters) {
  const int count = static_cast<int>(parameters.size());
  std::vector<const char*> values(count);
  std::vector<int> sizes(count);
  std::vector<int> is_binary(count);
  for (int i = 0; i < count; ++i) {
    if (const std::optional<std::string>& text = parameters[i].text_) {
      if (text->find('\0') != std::string::npos) throw DatabaseError("a text has a NUL byte", "22021");
      values[i] = text->c_str();
    } else if (const std::optional<std::string_view>& bytes = parameters[i].bytes_) {
      values[i] = bytes->empty() ? "" : bytes->data();
      sizes[i] = static_cast<int>(bytes->size());
      is_binary[i] = 1;
    }
  }
  pg_conn* const raw = connection_.get();
  if (!sql.is_literal()) {
    return checked(PQexecParams(raw, sql.text(), count, nullptr, values.data(), sizes.data(), is_binary.data(), 0));
  }
  const auto known = std::ranges::find(prepared_, sql.text());
  const std::string name = fmt::format("s{}", known - prepared_.begin());
  if (known == prepared_.end()) {
    checked(PQprepare(raw, name.c_str(), sql.text(), count, nullptr));
    prepared_.push_back(sql.text());
  }
  return checked(PQexecPrepared(raw, name.c_str(), count, values.data(), sizes.data(), is_binary.data(), 0));
}

Rows Connection::query(const Sql& sql, const Parameters& parameters) {
  const std::shared_ptr<pg_result> result = run(sql, parameters);
  Rows rows;
  rows.reserve(PQntuples(result.get()));
  for (int i = 0; i < PQntuples(result.get()); ++i) rows.emplace_back(result, i);
  return rows;
}

std::optional<Row> Connection::query_one(const Sql& sql, const Parameters& parameters) {
  const std::shared_ptr<pg_result> result = run(sql, parameters);
  return PQntuples(result.get()) > 0 ? std::optional(Row(result, 0)) : std::nullopt;
}

std::uint64_t Connection::execute(const Sql& sql, const Parameters& parameters) {
  const std::shared_ptr<pg_result> result = run(sql, parameters);
  const std::string digits = PQcmdTuples(result.get());
  return digits.empty() ? 0 : std::stoull(digits);
}

void Connection::run_script(const Sql& sql) { checked(PQexec(connection_.get(), sql.text())); }

void Connection::copy_in(const Sql& sql, std::string_view data) {
  pg_conn* const raw = connection_.get();
  run_script(sql);
  while (!data.empty()) {
    const std::string_view piece = data.substr(0, copy_piece);
    if (PQputCopyData(raw, piece.data(), static_cast<int>(piece.size())) != 1) checked(nullptr);
    data.remove_prefix(piece.size());
  }
  if (PQputCopyEnd(raw, nullptr) != 1) checked(nullptr);
  pg_result* const result = PQgetResult(raw);
  PQclear(PQgetResult(raw));  // The null that ends every command's results.
  checked(result);
}

void Connection::transaction(const std::function<void()>& work) {
  run_script("BEGIN");
  try {
    work();
    // PostgreSQL would answer COMMIT with a quiet ROLLBACK.
    if (PQtransactionStatus(connection_.get()) == PQTRANS_INERROR) {
      throw std::logic_error("a transaction went on after a statement had failed");
    }
  } catch (...) {
    PQclear(PQexec(connection_.get(), "ROLLBACK"));
    throw;
  }
  run_script("COMMIT");
}

bool Connection::is_usable() {
  // To an idle connection, a server sends only its farewell.
  pollfd watched{.fd = PQsocket(connection_.get()), .events = POLLIN};
  return PQtransactionStatus(connection_.get()) == PQTRANS_IDLE && ::poll(&watched, 1, 0) == 0;
}

Database::Lease Database::connect() {
  std::unique_ptr<Connection> connection;
  {
    std::unique_lock lock(mutex_);
    if (!returned_.wait_for(lock, max_wait_for_connection, [this] { return spare_ > 0; })) {
      throw DatabaseError("every connection to the database is busy", "53300");
    }
    --spare_;
    if (!idle_.empty()) {
      connection = std::move(idle_.back());
      idle_.pop_back();
    }
  }
  try {
    if (!connection || !connection->is_usable()) connection = std::make_unique<Connection>(url_);
  } catch (...) {
    give_back(nullptr);
    throw;
  }
  return {connection.release(), [this](Connection* used) { give_back(std::unique_ptr<Connection>(used)); }};
}

void Database::give_back(std::unique_ptr<Connection> connection) {
  const std::lock_guard lock(mutex_);
  ++spare_;
  if (connection) idle_.push_back(std::move(connection));
  returned_.notify_one();
}

void Database::transaction(const std::function<void(Connection&)>& work) {
  const Lease lease = connect();
  lease->transaction([&] { work(*lease); });
}

}  // namespace postern::gateway::hub
