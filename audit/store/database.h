// The log's LMDB file.
//
// Processes take turns through flock on the log's folder, and LMDB's own locks are off. Those break when a process
// opens the file twice or when two containers share a process id, and a reader that stalls or dies bloats the file.
// The price is that a reader holds up writers, so every transaction is kept short.
#pragma once

#include <sys/types.h>

#include <array>
#include <csignal>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "audit/os/file.h"

struct MDB_env;
struct MDB_txn;

namespace postern::audit {

enum class Table {
  head,      // "format" and "checkpoint"; "handovers" and "archived" once there are any
  records,   // seq -> the record, unless it was archived
  hashes,    // seq -> the hashes of the subtrees that end with that record, from level 0 up
  policies,  // digest -> the IR
  runs,      // The ids of the runs that have a start and no end.
};

// For one thread at a time. A process may open the same file any number of times.
class Database {
 public:
  enum class Mode { read, write, create };

  Database(const std::filesystem::path& file, Mode mode);

  const std::filesystem::path& file() const { return file_; }

  // Whether, from the next transaction on, a page that is not in memory is fetched with the hundred or so around it.
  // At first it is, which suits a scan. A look-up needs only the one.
  void set_read_ahead(bool reads_ahead) { reads_ahead_ = reads_ahead; }

 private:
  friend class Transaction;
  struct Close {
    void operator()(MDB_env* environment) const;
  };

  // Under the lock: makes sure that the map is of the file that is there now, and that all of it can be read.
  void prepare();
  void map(std::uint64_t file_bytes);
  void check(int status);

  std::filesystem::path file_;
  Mode mode_;
  File folder_;
  std::unique_ptr<MDB_env, Close> environment_;
  ino_t inode_ = 0;
  std::uint64_t bytes_when_mapped_ = 0;
  std::uint64_t bytes_read_ = 0;
  bool reads_ahead_ = true;
  bool map_reads_ahead_ = true;
  bool failed_ = false;
};

// It writes if its database was opened for writing. What it returns lasts as long as it does.
class Transaction {
 public:
  explicit Transaction(Database& database);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;

  std::optional<std::string_view> get(Table table, std::string_view key);
  std::uint64_t count(Table table);
  // Visits the entries from `first` on, for as long as `visit` returns true.
  void scan(Table table, std::string_view first,
            const std::function<bool(std::string_view key, std::string_view value)>& visit);

  void put(Table table, std::string_view key, std::string_view value);
  // As `put`, for a value that the caller fills in before the next change.
  std::span<char> reserve(Table table, std::string_view key, std::size_t size);
  // `key` must come after every other. It fills each page to the end.
  void append(Table table, std::string_view key, std::string_view value);
  void erase(Table table, std::string_view key);
  // Returns once the changes are on disk.
  void commit();

  const std::filesystem::path& file() const { return database_.file(); }

 private:
  class Turn {
   public:
    Turn(const File& folder, int operation);
    ~Turn();
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;

   private:
    const File& folder_;
    sigset_t signals_before_{};
  };
  struct Abort {
    void operator()(MDB_txn* transaction) const;
  };

  unsigned handle(Table table);
  void store(Table table, std::string_view key, std::string_view value, unsigned flags);

  Database& database_;
  Turn turn_;
  std::unique_ptr<MDB_txn, Abort> transaction_;
  std::array<unsigned, 5> handles_{};
};

}  // namespace postern::audit
