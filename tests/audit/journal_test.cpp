// A writer that is dropped while the store is behind stands for a writer that was killed.
#include <random>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "audit/store/damaged.h"
#include "audit/store/log_writer.h"
#include "tests/audit/scratch.h"

namespace postern::audit {
namespace {

namespace fs = std::filesystem;

class Journal : public ::testing::Test, public testing::Scratch {
 protected:
  Journal() {
    log.create_if_missing();
    commit(5);
  }

  static void add(LogWriter::Batch& batch, int count, std::size_t padding = 0) {
    for (int i = 0; i < count; ++i) batch.add("outcome", fmt::format(R"("a":"{}")", std::string(padding, 'x')));
  }

  static bool journals(LogWriter& writer, int count) {
    LogWriter::Batch batch(writer);
    add(batch, count);
    batch.commit_to_journal();
    return writer.is_store_behind();
  }

  void commit(int count) const {
    LogWriter writer(log);
    LogWriter::Batch batch(writer);
    add(batch, count);
    batch.commit();
  }

  void die_after_securing(std::initializer_list<int> counts) const {
    LogWriter writer(log);
    for (const int count : counts) ASSERT_TRUE(journals(writer, count));
    LogWriter::Batch batch(writer);
    add(batch, 1);
  }

  std::size_t verified_records() const {
    EXPECT_EQ(verify().problem, std::nullopt);
    return records().size();
  }
};

TEST_F(Journal, WhatWasSecuredIsReadAndProvedAndThenStored) {
  die_after_securing({3, 4});
  const std::string store = contents_of(log.store_file());
  EXPECT_EQ(verified_records(), 12U);
  const std::vector<std::string> before = records();
  LogReader reader(log);
  for (std::uint64_t seq = 0; seq < reader.size(); ++seq) {
    EXPECT_EQ(reader.record(seq), before[seq]);
    EXPECT_EQ(reader.records_from(seq).front(), before[seq]);
    EXPECT_EQ(reader.subtree({.level = 0, .last = seq}), leaf_hash(before[seq]));
  }
  EXPECT_EQ(Frontier(0, reader.size(), reader.subtrees()).root(), reader.signed_head(key()).root);
  EXPECT_EQ(contents_of(log.store_file()), store);

  const KeptCheckpoint kept{"kept", Checkpoint::parse(reader.checkpoint())};
  commit(1);
  fs::remove(log.journal_file());
  EXPECT_EQ(verify({&kept, 1}).problem, std::nullopt);
  EXPECT_EQ(verified_records(), 13U);
}

TEST_F(Journal, IsNotWrittenOverWhileTheStoreLacksItsRecords) {
  die_after_securing({3});
  LogWriter writer(log);
  EXPECT_FALSE(journals(writer, 1));
  EXPECT_EQ(verified_records(), 9U);
  die_after_securing({3});
  writer.rotate_key();
  EXPECT_EQ(verified_records(), 13U);
}

TEST_F(Journal, WritersInAnyOrderLoseNothingAndForkNothing) {
  std::mt19937 chance(1);
  std::array<std::optional<LogWriter>, 3> writers;
  std::vector<KeptCheckpoint> kept;
  std::size_t written = 5;
  std::size_t journaled = 0;
  for (int turn = 0; turn < 100; ++turn) {
    std::optional<LogWriter>& writer = writers.at(chance() % writers.size());
    if (!writer || chance() % 4 == 0) writer.emplace(log);
    for (auto left = chance() % 4; left > 0; --left, written += 2) journaled += journals(*writer, 2) ? 1 : 0;
    if (chance() % 4 == 0) LogWriter::Batch(*writer).commit();
    ASSERT_EQ(LogReader(log).size(), written);
    kept.push_back({"kept", Checkpoint::parse(LogReader(log).checkpoint())});
  }
  EXPECT_GT(journaled, 30U);
  EXPECT_EQ(verify(kept).problem, std::nullopt);
}

TEST_F(Journal, AWriterWhoseEntriesWereTakenAwayGoesNoFurther) {
  LogWriter writer(log);
  ASSERT_TRUE(journals(writer, 1));
  fs::remove(log.journal_file());
  fs::remove(log.last_checkpoint_file());
  commit(3);
  EXPECT_THAT([&] { journals(writer, 1); },
              ::testing::ThrowsMessage<DamagedLog>(::testing::HasSubstr("other records")));
}

TEST_F(Journal, OlderEntriesAfterTheLastDoNotCount) {
  die_after_securing({1, 1, 1});
  commit(1);
  die_after_securing({1});
  EXPECT_EQ(verified_records(), 10U);
}

TEST_F(Journal, AnEntryWithAnyByteMissingIsLeftOut) {
  const std::string before = contents_of(log.last_checkpoint_file());
  die_after_securing({2, 1});
  write_file(log.last_checkpoint_file(), before);  // A write that is cut short is never remembered.
  const std::string whole = contents_of(log.journal_file());
  const std::size_t end = whole.find('\0');
  for (std::size_t at = whole.rfind("postern journal"); at < end; ++at) {
    write_file(log.journal_file(), whole.substr(0, end).replace(at, 1, 1, '\0'));
    ASSERT_EQ(verified_records(), 7U) << at;
  }
  commit(1);
  EXPECT_EQ(verified_records(), 8U);
}

TEST_F(Journal, AWholeEntryThatIsDamagedOrLostLaterStopsTheLog) {
  die_after_securing({2, 1});
  const std::string whole = contents_of(log.journal_file());
  const auto is_refused = ::testing::ThrowsMessage<DamagedLog>(::testing::HasSubstr("of its 8 records"));
  for (const std::size_t at : {std::size_t{0}, whole.find("outcome"), whole.rfind("outcome")}) {
    write_file(log.journal_file(), std::string(whole).replace(at, 1, "x"));
    EXPECT_THAT([&] { return LogReader(log).size(); }, is_refused) << at;
    EXPECT_THAT([&] { commit(1); }, is_refused) << at;
  }
  fs::remove(log.journal_file());
  EXPECT_THAT([&] { commit(1); }, is_refused);
  write_file(log.journal_file(), whole);
  EXPECT_EQ(verified_records(), 8U);
}

TEST_F(Journal, AnEntryThatAnotherKeySignedIsNeverStored) {
  const std::string record = R"({"v":1,"seq":5,"time":"2027-01-01T00:00:00.000Z","run":"ab","type":"outcome"})";
  Frontier tree(0, 5, LogReader(log).subtrees());
  tree.append(leaf_hash(record));
  const SigningKey other = SigningKey::generate(key().name());
  ASSERT_TRUE(JournalWriter().append(
      log, {.first = 5, .records = {record}, .checkpoint = sign_checkpoint({6, tree.root()}, other)}));
  EXPECT_NE(verify().problem, std::nullopt);
  EXPECT_THAT([&] { commit(1); }, ::testing::ThrowsMessage<DamagedLog>(::testing::HasSubstr("journal")));
}

TEST_F(Journal, WhatItCannotHoldIsLeftToTheCommit) {
  const auto secures = [&](const std::function<void(LogWriter::Batch&)>& fill) {
    LogWriter writer(log);
    LogWriter::Batch(writer).commit();
    LogWriter::Batch batch(writer);
    fill(batch);
    batch.commit_to_journal();
    return writer.is_store_behind();
  };
  fs::create_directories(log.path() / "journal.partial/in the way");
  EXPECT_FALSE(secures([](auto& batch) { add(batch, 1); }));
  fs::remove_all(log.path() / "journal.partial");
  EXPECT_TRUE(secures([](auto& batch) { add(batch, 1); }));
  EXPECT_FALSE(secures([](auto& batch) { add(batch, 20, 30'000); }));
  EXPECT_FALSE(secures([](auto& batch) { batch.add("end", R"("exit_status":0)"); }));
  EXPECT_FALSE(
      secures([](auto& batch) { batch.add_policy(Sha256().add("1").finish(), 1, [](char* at) { *at = '1'; }); }));
  EXPECT_EQ(verified_records(), 28U);
}

}  // namespace
}  // namespace postern::audit
