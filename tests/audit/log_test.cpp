// The store, exports and their verification, on real files.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <latch>
#include <map>
#include <thread>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "audit/export/export_writer.h"
#include "audit/record/record.h"
#include "audit/store/damaged.h"
#include "audit/store/format.h"
#include "audit/store/log_writer.h"
#include "tests/audit/scratch.h"

namespace postern::audit {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using ::testing::Optional;
using testing::replace_all;
using ::testing::ThrowsMessage;

constexpr std::string_view policy_json = R"({"rules":[]})";

Hash policy_digest() { return Sha256().add(policy_json).finish(); }

void add(LogWriter& writer, int count, std::string_view type = "decision", std::size_t padding = 0) {
  LogWriter::Batch batch(writer);
  batch.add_policy(policy_digest(), policy_json.size(), [](char* room) { policy_json.copy(room, policy_json.size()); });
  for (int i = 0; i < count; ++i) {
    batch.add(type, fmt::format(R"("verdict":"deny","policy":"{}","padding":"{}")", policy_digest().hex(),
                                std::string(padding, 'x')));
  }
  batch.commit();
}

auto is_damaged(const char* how) { return ThrowsMessage<DamagedLog>(HasSubstr(how)); }

class Log : public ::testing::Test, public testing::Scratch {
 protected:
  Log() { log.create_if_missing(); }

  void add_records(int count) const {
    LogWriter writer(log);
    add(writer, count);
  }

  // Changes the store as somebody with LMDB's tools and without the key could.
  void tamper(const std::function<void(Transaction&)>& change) const {
    Database database(log.store_file(), Database::Mode::write);
    Transaction transaction(database);
    change(transaction);
    transaction.commit();
  }

  KeptCheckpoint keep() const { return {"kept", Checkpoint::parse(LogReader(log).checkpoint())}; }
};

TEST_F(Log, StartsEmptyAndPrivate) {
  EXPECT_EQ(verify().problem, std::nullopt);
  EXPECT_EQ(verify().root, empty_root());
  for (const auto& folder : {state, log.path()}) EXPECT_EQ(fs::status(folder).permissions(), fs::perms(0700));
  for (const auto& file : {log.key_file(), log.store_file()}) {
    EXPECT_EQ(fs::status(file).permissions(), fs::perms(0600));
  }
}

TEST_F(Log, ConcurrentFirstUsesShareOneKeyAndOneSequence) {
  fs::remove_all(state);
  std::vector<std::string> keys(8);
  std::latch ready(8);
  {
    std::vector<std::jthread> threads;
    threads.reserve(keys.size());
    for (std::string& seen : keys) {
      threads.emplace_back([&] {
        ready.arrive_and_wait();
        log.create_if_missing();
        seen = key().text();
        LogWriter writer(log);
        for (int i = 0; i < 10; ++i) add(writer, 3);
      });
    }
  }
  EXPECT_THAT(keys, ::testing::Each(key().text()));
  EXPECT_EQ(verify().problem, std::nullopt);
  EXPECT_EQ(verify().whole.records, 240);
  EXPECT_EQ(std::distance(fs::directory_iterator(state), {}), 2);
}

TEST_F(Log, ABatchThatIsNotCommittedLeavesNothing) {
  LogWriter writer(log);
  LogWriter::Batch(writer).add("decision", R"("a":1)");
  add(writer, 1);
  EXPECT_EQ(verify().problem, std::nullopt);
  EXPECT_EQ(records().size(), 1);
}

TEST_F(Log, AReaderSeesOneMomentAndHoldsNoWriterUp) {
  LogWriter writer(log);
  add(writer, 20, "decision", 40000);
  LogReader reader(log);
  int seen = 0;
  reader.read_records([&](const Evidence::Record&) {
    add(writer, 1);
    ++seen;
  });
  EXPECT_EQ(seen, 20);
  EXPECT_EQ(audit::verify(reader, key()).problem, std::nullopt);
  EXPECT_EQ(verify().whole.records, 40);
}

TEST_F(Log, ProvesInclusionAndConsistencyFromStoredHashes) {
  add_records(37);
  const TreeHead old = LogReader(log).signed_head(key());
  add_records(500);
  LogReader reader(log);
  const TreeHead head = reader.signed_head(key());
  const auto hashes = [&](Subtree subtree) { return reader.subtree(subtree); };
  EXPECT_TRUE(is_consistent(old, head, prove_consistency(old.size, head.size, hashes)));
  EXPECT_TRUE(is_included(300, leaf_hash(records().at(300)), head, prove_inclusion(300, head.size, hashes)));
}

std::size_t resident_bytes_of(const fs::path& file) {
  const std::string maps = contents_of("/proc/self/smaps");
  return 1024 * std::stoul(maps.substr(maps.find("Rss:", maps.find(file.string())) + 4, 30));
}

TEST_F(Log, StaysUnderTwiceItsRecordsOnDiskAndSmallInMemory) {
  LogWriter writer(log);
  for (int i = 0; i < 1500; ++i) add(writer, 30, "decision", 100);
  EXPECT_LT(resident_bytes_of(log.store_file()), 6 << 20);
  std::size_t bytes = 0;
  for (const std::string& record : records()) bytes += record.size();
  EXPECT_GT(bytes, 12 << 20);
  EXPECT_LT(fs::file_size(log.store_file()), 2 * bytes);
}

TEST_F(Log, LeavesNoDescriptorToAChild) {
  const LogWriter writer(log);
  const LogReader reader(log);
  int found = 0;
  for (const auto& entry : fs::directory_iterator("/proc/self/fd")) {
    if (!fs::read_symlink(entry).string().starts_with(fs::canonical(state).string())) continue;
    ++found;
    EXPECT_EQ(fcntl(std::stoi(entry.path().filename()), F_GETFD), FD_CLOEXEC) << fs::read_symlink(entry);
  }
  EXPECT_GE(found, 2);
}

TEST_F(Log, AStoreCutAtAnyLengthIsAnErrorForNewAndOpenUsers) {
  LogWriter writer(log);
  add(writer, 100);
  const std::string whole = contents_of(log.store_file());
  for (std::size_t length = 0; length < whole.size(); length += 2047) {
    fs::resize_file(log.store_file(), length);
    log.create_if_missing();
    EXPECT_THAT([&] { add(writer, 1); }, is_damaged("data.mdb")) << length;
    EXPECT_THAT([&] { add_records(1); }, is_damaged("data.mdb")) << length;
    EXPECT_THAT([&] { records(); }, is_damaged("data.mdb")) << length;
    EXPECT_EQ(fs::file_size(log.store_file()), length);
    write_file(log.store_file(), whole);
  }
  add(writer, 1);
  EXPECT_EQ(verify().whole.records, 101);
}

TEST_F(Log, AZeroedPageIsAnErrorUnlessItWasFree) {
  add_records(100);
  const std::string whole = contents_of(log.store_file());
  const std::vector<std::string> written = records();
  const std::size_t page = sysconf(_SC_PAGESIZE);
  int errors = 0;
  for (std::size_t start = 0; start < whole.size(); start += page) {
    write_file(log.store_file(), std::string(whole).replace(start, page, page, '\0'));
    try {
      EXPECT_EQ(records(), written) << start;
    } catch (const DamagedLog&) {
      ++errors;
    }
  }
  EXPECT_GT(errors, 2);
}

TEST_F(Log, ALostStoreOrKeyIsNeverMadeAgain) {
  LogWriter writer(log);
  fs::rename(log.store_file(), root / "store");
  log.create_if_missing();
  EXPECT_THAT([&] { add_records(1); }, is_damaged("data.mdb is missing"));
  EXPECT_THAT([&] { add(writer, 1); }, is_damaged("data.mdb is missing"));
  EXPECT_FALSE(fs::exists(log.store_file()));

  fs::rename(root / "store", log.store_file());
  fs::remove(log.key_file());
  log.create_if_missing();
  EXPECT_THAT([&] { add_records(1); }, is_damaged("signing.key is missing"));
}

TEST_F(Log, AWriterRefusesAnOlderCopyAndAnotherFolder) {
  LogWriter writer(log);
  add(writer, 1);
  fs::copy(log.path(), root / "backup");
  add(writer, 1);
  fs::rename(log.store_file(), root / "newer");
  fs::copy(root / "backup/data.mdb", log.store_file());
  EXPECT_THAT([&] { add(writer, 1); }, is_damaged("older copy"));

  fs::rename(log.path(), root / "aside");
  fs::rename(root / "backup", log.path());
  EXPECT_THAT([&] { add(writer, 1); }, ThrowsMessage<std::runtime_error>(HasSubstr("replaced while it was in use")));
}

TEST_F(Log, ALaterFormatIsRefused) {
  tamper([](Transaction& store) { store.put(Table::head, "format", "2"); });
  EXPECT_THAT([&] { add_records(1); }, ThrowsMessage<std::runtime_error>(HasSubstr("has format 2")));
  EXPECT_THAT([&] { records(); }, ThrowsMessage<std::runtime_error>(HasSubstr("has format 2")));
}

TEST_F(Log, AnEditedRecordShowsHoweverManyFollow) {
  add_records(5);
  const std::string edited = replace_all(records().at(2), "deny", "allow");
  tamper([&](Transaction& store) { store.put(Table::records, seq_key(2), edited); });
  add_records(5);
  EXPECT_THAT(verify().problem, Optional(HasSubstr("record 2 or its stored hash was changed")));
  tamper([&](Transaction& store) { store.put(Table::hashes, seq_key(2), leaf_hash(edited).view()); });
  EXPECT_THAT(verify().problem, Optional(HasSubstr("record 3 or its stored hash was changed")));
}

TEST_F(Log, ARebuiltTreeIsNeverSigned) {
  add_records(5);
  const std::string edited = replace_all(records().at(4), "deny", "allow");
  tamper([&](Transaction& store) {
    store.put(Table::records, seq_key(4), edited);
    store.put(Table::hashes, seq_key(4), leaf_hash(edited).view());
  });
  EXPECT_THAT([&] { add_records(1); }, is_damaged("does not match its own checkpoint"));
  EXPECT_THAT(verify().problem, Optional(HasSubstr("do not have the checkpoint's root")));
}

TEST_F(Log, ARemovedRecordOrPolicyShows) {
  add_records(5);
  tamper([](Transaction& store) { store.erase(Table::records, seq_key(4)); });
  EXPECT_THAT(verify().problem, Optional(HasSubstr("the tail was cut")));
  EXPECT_THAT([&] { add_records(1); }, is_damaged("does not match its own checkpoint"));
  tamper([](Transaction& store) { store.erase(Table::records, seq_key(1)); });
  EXPECT_THAT(verify().problem, Optional(HasSubstr("has lost record 1")));
  tamper([](Transaction& store) { store.erase(Table::policies, policy_digest().view()); });
  EXPECT_THAT(verify().problem, Optional(HasSubstr("has lost the policy")));
}

TEST_F(Log, AKeptCheckpointShowsACutTailAndAFork) {
  std::vector<KeptCheckpoint> kept{keep()};
  add_records(3);
  kept.push_back(keep());
  const std::string backup = contents_of(log.store_file());
  add_records(2);
  EXPECT_EQ(verify(kept).anchored.records, 3);
  kept.insert(kept.begin(), keep());
  EXPECT_EQ(verify(kept).anchored.records, 5);

  write_file(log.store_file(), backup);
  fs::remove(log.last_checkpoint_file());
  EXPECT_THAT(verify(kept).problem, Optional(HasSubstr("covers 5 records and this log has only 3")));
  LogWriter forger(log);
  add(forger, 4, "outcome");
  EXPECT_THAT(verify(kept).problem, Optional(HasSubstr("a fork")));
  EXPECT_EQ(verify().problem, std::nullopt);
  EXPECT_EQ(verify().anchored.records, 0);
}

TEST_F(Log, OnlyARunThatIsGoneIsFoundDeadAndOnlyOnce) {
  LogWriter alive(log);
  add(alive, 1, start_type);
  auto ended = std::make_unique<LogWriter>(log);
  auto dead = std::make_unique<LogWriter>(log);
  const std::string dead_id = dead->run_id();
  add(*ended, 1, start_type);
  add(*dead, 1, start_type);
  add(*ended, 1, end_type);
  ended.reset();
  dead.reset();
  EXPECT_EQ(verify().runs.without_end.size(), 2);

  for (int i = 0; i < 2; ++i) {
    LogWriter later(log);
    add(later, 1, start_type);
    add(later, 1, end_type);
  }
  const Runs runs = verify().runs;
  EXPECT_THAT(runs.found_dead, ::testing::ElementsAre(dead_id));
  EXPECT_THAT(runs.without_end, ::testing::ElementsAre(::testing::Field(&RunStart::run, alive.run_id())));
}

class Export : public Log {
 protected:
  Export() {
    add_records(3);
    LogReader reader(log);
    write_export(reader, log.read_key(), folder);
  }

  std::optional<std::string> problem() { return audit::verify(folder, key()).problem; }

  ExportFolder folder{root / "export"};
  fs::path records_file = root / "export/records.jsonl";
  fs::path policy_file = root / "export/policies" / (policy_digest().hex() + ".json");
};

TEST_F(Export, IsTheLogByteForByte) {
  const auto lines = records();
  EXPECT_EQ(contents_of(records_file), lines[0] + "\n" + lines[1] + "\n" + lines[2] + "\n");
  EXPECT_EQ(contents_of(policy_file), policy_json);
  EXPECT_EQ(problem(), std::nullopt);
}

TEST_F(Export, NoByteOfItCanChangeUnnoticed) {
  const VerifierKey trusted = key();
  for (const fs::path& file : {records_file, policy_file, folder.checkpoint_file()}) {
    const std::string whole = contents_of(file);
    const File open(file, O_WRONLY);
    for (std::size_t i = 0; i < whole.size(); ++i) {
      const char changed = static_cast<char>(whole[i] ^ 1);
      ASSERT_EQ(pwrite(open.fd(), &changed, 1, static_cast<off_t>(i)), 1);
      EXPECT_TRUE(audit::verify(folder, trusted).problem) << file << " at " << i;
      ASSERT_EQ(pwrite(open.fd(), &whole[i], 1, static_cast<off_t>(i)), 1);
    }
  }
  EXPECT_EQ(problem(), std::nullopt);
}

TEST_F(Export, NamesWhatHappenedToItsRecords) {
  const std::string whole = contents_of(records_file);
  const std::map<std::string, const char*> causes{{replace_all(whole, "\n", "\r\n"), "CRLF"},
                                                  {"\xef\xbb\xbf" + whole, "byte-order mark"},
                                                  {whole.substr(0, whole.size() - 1), "line 3 of"},
                                                  {whole + "\n", "more were added"},
                                                  {"", "only 0 are here"},
                                                  {std::string(1 << 20, '['), "longer than any record"}};
  for (const auto& [bytes, cause] : causes) {
    write_file(records_file, bytes);
    EXPECT_THAT(problem(), Optional(HasSubstr(cause)));
  }
}

TEST_F(Export, APipeInItDoesNotHangTheVerifier) {
  for (const fs::path& file : {policy_file, records_file, folder.checkpoint_file()}) {
    fs::remove(file);
    ASSERT_EQ(mkfifo(file.c_str(), 0600), 0);
    EXPECT_THAT(problem(), Optional(HasSubstr(file.string() + " is not a regular file")));
  }
}

// What the kernel has been told about this process's one map of `file`.
bool reads_ahead(const fs::path& file) {
  const std::string maps = contents_of("/proc/self/smaps");
  const std::size_t flags = maps.find("VmFlags:", maps.find(fs::canonical(file).string()));
  return maps.substr(flags, maps.find('\n', flags) - flags).find(" rr") == std::string::npos;
}

TEST_F(Log, AProofReadsSinglePagesAndAScanReadsAhead) {
  add_records(100);
  LogReader reader(log);
  const Proof proof = prove_inclusion(7, reader.size(), reader.subtrees());
  EXPECT_TRUE(is_included(7, leaf_hash(reader.record(7).value()), reader.signed_head(key()), proof));
  EXPECT_FALSE(reads_ahead(log.store_file()));
  EXPECT_EQ(audit::verify(reader, key(), {}).problem, std::nullopt);
  EXPECT_TRUE(reads_ahead(log.store_file()));
}

}  // namespace
}  // namespace postern::audit
