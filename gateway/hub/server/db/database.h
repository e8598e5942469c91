// PostgreSQL, through a pool of connections. A statement is a literal and every value is a parameter, so no value can
// become SQL. Every failure throws DatabaseError.
#pragma once

#include <concepts>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "policy/ir/time.h"

struct pg_conn;
struct pg_result;

namespace postern::gateway::hub {

class DatabaseError : public std::runtime_error {
 public:
  DatabaseError(const std::string& message, std::string state)
      : std::runtime_error(message), state_(std::move(state)) {}

  // The database is down, restarting or too busy. A later try may work.
  bool is_outage() const;
  // The statement ran out of time.
  bool is_cancelled() const { return state_ == "57014"; }
  // PostgreSQL cannot take one of the values.
  bool is_bad_value() const { return state_.starts_with("22") || state_ == "54000"; }

 private:
  std::string state_;  // SQLSTATE.
};

class Sql {
 public:
  consteval Sql(const char* literal) : text_(literal) {}  // NOLINT(google-explicit-constructor)
  // For a statement that is put together from literals and numbers, never from anybody's text. It keeps no copy.
  static Sql assembled(const std::string& text) { return {text.c_str(), false}; }

  const char* text() const { return text_; }
  bool is_literal() const { return is_literal_; }

 private:
  Sql(const char* text, bool is_literal) : text_(text), is_literal_(is_literal) {}

  const char* text_;
  bool is_literal_ = true;
};

// Marks a parameter as a bytea. The bytes must outlive the query.
struct Bytes {
  std::string_view bytes;
};

// NOLINTBEGIN(google-explicit-constructor): a query lists its values as they are.
class Parameter {
 public:
  Parameter(std::nullopt_t /*null*/) {}
  Parameter(std::string text) : text_(std::move(text)) {}
  Parameter(std::string_view text) : text_(text) {}
  Parameter(const char* text) : text_(text) {}
  Parameter(Bytes bytes) : bytes_(bytes.bytes) {}
  Parameter(policy::Time time) : text_(policy::time_text(time)) {}
  Parameter(const std::vector<std::string>& array);
  template <std::integral Number>  // And bool.
  Parameter(Number number) : text_(std::to_string(number)) {}
  template <typename Value>
  Parameter(const std::optional<Value>& value) : Parameter(value ? Parameter(*value) : Parameter(std::nullopt)) {}

 private:
  friend class Connection;

  std::optional<std::string> text_;
  std::optional<std::string_view> bytes_;
};
// NOLINTEND(google-explicit-constructor)

using Parameters = std::vector<Parameter>;

// Columns count from 0. Reading a NULL as a value throws.
class Row {
 public:
  Row(std::shared_ptr<pg_result> result, int index) : result_(std::move(result)), index_(index) {}

  bool is_null(int column) const;
  std::string text(int column) const;
  std::optional<std::string> optional_text(int column) const;
  std::int64_t number(int column) const;
  bool boolean(int column) const;
  std::string bytes(int column) const;
  policy::Time time(int column) const;  // Of a timestamptz.

 private:
  std::shared_ptr<pg_result> result_;
  int index_;
};

using Rows = std::vector<Row>;

// For one thread at a time. Outside `transaction`, each statement commits by itself.
class Connection {
 public:
  explicit Connection(const std::string& url);

  Rows query(const Sql& sql, const Parameters& parameters = {});
  // The first row, if there is one.
  std::optional<Row> query_one(const Sql& sql, const Parameters& parameters = {});
  // Returns how many rows it changed.
  std::uint64_t execute(const Sql& sql, const Parameters& parameters = {});
  // Several statements, with no parameters.
  void run_script(const Sql& sql);
  // `sql` is a COPY ... FROM STDIN, and `data` is all its rows in the format that it names.
  void copy_in(const Sql& sql, std::string_view data);

  // Commits when `work` returns, and rolls back if it throws. It is never run twice.
  void transaction(const std::function<void()>& work);

  // False once the server has closed the connection.
  bool is_usable();

 private:
  std::shared_ptr<pg_result> run(const Sql& sql, const Parameters& parameters);
  std::shared_ptr<pg_result> checked(pg_result* result) const;

  std::unique_ptr<pg_conn, void (*)(pg_conn*)> connection_;
  std::vector<const char*> prepared_;  // Literals. Each one's statement is named by its index.
};

// Connections are made when they are needed, also after PostgreSQL has restarted. It may be used from any thread.
class Database {
 public:
  // Gives its connection back when it ends.
  using Lease = std::unique_ptr<Connection, std::function<void(Connection*)>>;

  Database(std::string url, std::size_t max_connections) : url_(std::move(url)), spare_(max_connections) {}

  // Whoever holds a lease must not ask for another, or use the methods below.
  Lease connect();

  Rows query(const Sql& sql, const Parameters& parameters = {}) { return connect()->query(sql, parameters); }
  std::optional<Row> query_one(const Sql& sql, const Parameters& parameters = {}) {
    return connect()->query_one(sql, parameters);
  }
  std::uint64_t execute(const Sql& sql, const Parameters& parameters = {}) {
    return connect()->execute(sql, parameters);
  }
  void transaction(const std::function<void(Connection&)>& work);

 private:
  void give_back(std::unique_ptr<Connection> connection);

  const std::string url_;
  std::mutex mutex_;
  std::condition_variable returned_;
  std::vector<std::unique_ptr<Connection>> idle_;
  std::size_t spare_;  // How many more may be leased.
};

}  // namespace postern::gateway::hub
