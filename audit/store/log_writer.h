// Appends to the log.
//
// Each commit holds the signed checkpoint of the tree that it leaves, and extends only a tree that matches the
// checkpoint before it. No other tree is ever signed. So an edit of the store by anybody without the key shows, however
// many records follow, and no checkpoint can be read before its records are on disk.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "audit/note/key.h"
#include "audit/store/database.h"
#include "audit/store/journal.h"
#include "audit/tree/tree.h"

namespace postern::audit {

// One run's way into the log, for one thread at a time. The run counts as alive for as long as this object is.
class LogWriter {
 public:
  // The log must exist. Throws if it is damaged.
  explicit LogWriter(const LogFolder& folder);

  const std::string& run_id() const { return run_id_; }

  // Makes a new signing key, and destroys the old one once that has handed over. Other writers follow by themselves.
  VerifierKey rotate_key();

  // Records that reach the disk together or not at all, unless some are secured first. Every other reader and writer
  // waits while it exists.
  class Batch {
   public:
    explicit Batch(LogWriter& writer);

    bool follows_another_writer() const { return follows_another_writer_; }

    // Returns the record's seq; see write_record for `members`. A `start` comes after an `end` for each run that has
    // died without one.
    std::uint64_t add(std::string_view type, std::string_view members);
    // Unless the log has it already, `fill` is called to write its `size` bytes of JSON.
    void add_policy(const Hash& digest, std::size_t size, const std::function<void(char*)>& fill);
    // Puts what has been added on disk, through the journal, and stays open for more. If it returns false, only
    // `commit` can do that.
    bool secure();
    void commit();

   private:
    friend class LogWriter;
    std::uint64_t append(std::string_view run, std::string_view type, std::string_view members);
    void store(std::string_view record);
    void take_over_journal();
    void end_dead_runs();
    std::string sign() const;

    LogWriter& writer_;
    Transaction transaction_;
    bool follows_another_writer_;
    Frontier tree_;
    std::string time_;
    JournalWriter journal_;
    std::uint64_t secured_;  // The size of the tree that is on disk.
    std::string unsecured_lines_;
    bool needs_commit_ = false;  // It has more than the journal can hold, or what the journal must not lose.
  };

 private:
  const Frontier& signed_tree(Transaction& transaction);
  // Under the lock: takes up the key that signed `checkpoint`, and finishes a change of key that was cut short.
  void follow_key(std::string_view checkpoint);

  LogFolder folder_;
  SigningKey key_;
  Database database_;
  std::string run_id_;
  File presence_;
  // The last checkpoint that was checked or written, and its tree.
  std::string checkpoint_;
  Frontier tree_;
};

}  // namespace postern::audit
