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

  // Whether records are only in the journal. The next `commit` stores them, even that of an empty batch.
  bool is_store_behind() const { return !journaled_.records.empty(); }

  // Records that reach the disk together or not at all. Every other reader and writer waits while it exists.
  class Batch {
   public:
    explicit Batch(LogWriter& writer);

    // Returns the record's seq; see write_record for `members`. A `start` comes after an `end` for each run that has
    // died without one.
    std::uint64_t add(std::string_view type, std::string_view members);
    // Unless the log has it already, `fill` is called to write its `size` bytes of JSON.
    void add_policy(const Hash& digest, std::size_t size, const std::function<void(char*)>& fill);
    // Either ends the batch, and returns once it is on disk.
    void commit();
    void commit_to_journal();  // Or to the store, where the journal will not do.

   private:
    friend class LogWriter;
    std::uint64_t append(std::string_view run, std::string_view type, std::string_view members);
    void end_dead_runs();
    void store(const JournalTail& records);
    std::string sign() const;
    void commit_with(const std::string& checkpoint);

    LogWriter& writer_;
    Transaction transaction_;
    bool needs_store_;  // It has what the journal cannot hold, or the journal is not this writer's alone.
    Frontier tree_;
    JournalTail added_;
    std::string time_;
  };

 private:
  // Returns whether another writer has been at work, or has left a journal.
  bool catch_up(Transaction& transaction);
  void take_checkpoint(std::string checkpoint, Frontier tree, JournalTail journaled);
  // Under the lock: takes up the key that signed `checkpoint`, and finishes a change of key that was cut short.
  void follow_key(std::string_view checkpoint);

  LogFolder folder_;
  SigningKey key_;
  Database database_;
  std::string run_id_;
  File presence_;
  std::string checkpoint_;  // The store's, when it was last checked or written.
  JournalTail journaled_;
  JournalWriter journal_;
  Frontier tree_;  // Of the store and the journal.
};

}  // namespace postern::audit
