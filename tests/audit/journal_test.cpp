// A batch that is dropped after `secure` stands for a writer that was killed.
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

  void commit(int count) const {
    LogWriter writer(log);
    LogWriter::Batch batch(writer);
    add(batch, count);
    batch.commit();
  }

  void die_after_securing(std::initializer_list<int> counts) const {
    LogWriter writer(log);
    LogWriter::Batch batch(writer);
    for (const int count : counts) {
      add(batch, count);
      ASSERT_TRUE(batch.secure());
    }
    add(batch, 1);
  }

  std::size_t verified_records() const {
    EXPECT_EQ(verify().problem, std::nullopt);
    return records().size();
  }
};

TEST_F(Journal, WhatWasSecuredIsReadAndProvedAndThenStored) {
  die_after_securing({3, 4});
  const std::string store = testing::read_file(log.store_file());
  EXPECT_EQ(verified_records(), 12U);
  const std::vector<std::string> before = records();
  LogReader reader(log);
  for (std::uint64_t seq = 0; seq < reader.size(); ++seq) {
    EXPECT_EQ(reader.record(seq), before[seq]);
    EXPECT_EQ(reader.records_from(seq).front(), before[seq]);
    EXPECT_EQ(reader.subtree({.level = 0, .last = seq}), leaf_hash(before[seq]));
  }
  EXPECT_EQ(Frontier(0, reader.size(), reader.subtrees()).root(), reader.signed_head(key()).root);
  EXPECT_EQ(testing::read_file(log.store_file()), store);

  const KeptCheckpoint kept{"kept", Checkpoint::parse(reader.checkpoint())};
  commit(1);
  fs::remove(log.journal_file());
  EXPECT_EQ(verify({&kept, 1}).problem, std::nullopt);
  EXPECT_EQ(verified_records(), 13U);
}

TEST_F(Journal, IsNotWrittenOverWhileTheStoreLacksItsRecords) {
  die_after_securing({3});
  {
    LogWriter writer(log);
    LogWriter::Batch batch(writer);
    add(batch, 1);
    EXPECT_FALSE(batch.secure());
  }
  EXPECT_EQ(verified_records(), 8U);
  LogWriter(log).rotate_key();
  EXPECT_EQ(verified_records(), 9U);
}

TEST_F(Journal, OlderEntriesAfterTheLastDoNotCount) {
  die_after_securing({1, 1, 1});
  commit(1);
  die_after_securing({1});
  EXPECT_EQ(verified_records(), 10U);
}

TEST_F(Journal, AnEntryWithAnyByteMissingIsLeftOut) {
  die_after_securing({2, 1});
  const std::string whole = testing::read_file(log.journal_file());
  const std::size_t end = whole.find('\0');
  for (std::size_t at = whole.rfind("postern journal"); at < end; ++at) {
    testing::write_file(log.journal_file(), whole.substr(0, end).replace(at, 1, 1, '\0'));
    ASSERT_EQ(verified_records(), 7U) << at;
  }
  commit(1);
  EXPECT_EQ(verified_records(), 8U);
}

TEST_F(Journal, AnEntryThatAnotherKeySignedIsNeverStored) {
  const std::string record = R"({"v":1,"seq":5,"time":"2027-01-01T00:00:00.000Z","run":"ab","type":"outcome"})";
  Frontier tree(0, 5, LogReader(log).subtrees());
  tree.append(leaf_hash(record));
  const SigningKey other = SigningKey::generate(key().name());
  ASSERT_TRUE(JournalWriter(log).append(5, record + "\n", sign_checkpoint({6, tree.root()}, other)));
  EXPECT_NE(verify().problem, std::nullopt);
  EXPECT_THAT([&] { commit(1); }, ::testing::ThrowsMessage<DamagedLog>(::testing::HasSubstr("journal")));
}

TEST_F(Journal, WhatItCannotHoldIsLeftToTheCommit) {
  const auto secures = [&](const std::function<void(LogWriter::Batch&)>& fill) {
    LogWriter writer(log);
    LogWriter::Batch batch(writer);
    fill(batch);
    const bool is_secured = batch.secure();
    batch.commit();
    return is_secured;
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
