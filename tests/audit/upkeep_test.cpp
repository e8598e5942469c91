// Parts of a log, archives and changes of key, on real files.
#include "audit/store/upkeep.h"

#include <random>
#include <set>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "audit/export/export_writer.h"
#include "audit/store/damaged.h"
#include "audit/store/log_writer.h"
#include "tests/audit/scratch.h"

namespace postern::audit {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using ::testing::Optional;
using testing::replace_all;
using ::testing::ThrowsMessage;

void add(LogWriter& writer, std::uint64_t count, std::string_view type = "decision",
         std::string_view members = R"("a":1)") {
  LogWriter::Batch batch(writer);
  for (std::uint64_t i = 0; i < count; ++i) batch.add(type, members);
  batch.commit();
}

class Upkeep : public ::testing::Test, public testing::Scratch {
 protected:
  Upkeep() { log.create_if_missing(); }

  KeptCheckpoint keep() const { return {"kept", Checkpoint::parse(LogReader(log).checkpoint())}; }

  void export_to(const ExportFolder& to, const Selection& selection = {}, std::set<std::uint64_t> sizes = {}) const {
    LogReader reader(log);
    write_export(reader, log.read_key(), to, selection, std::move(sizes));
  }

  std::optional<std::string> problem(const VerifierKey& trusted) { return audit::verify(folder, trusted).problem; }

  ExportFolder folder{root / "export"};
};

TEST(Gaps, AreTakenOnlyIfTheyAreASubtreeAtTheTreesEnd) {
  Frontier tree;
  ASSERT_TRUE(tree.append(Gap{0, 2}));
  for (const Gap& gap : {Gap{2, 2}, Gap{2, 5}, Gap{2, 6}, Gap{2, 1}, Gap{0, 2}, Gap{4, 6}})
    EXPECT_FALSE(tree.append(gap));
  EXPECT_EQ(tree.size(), 2);
}

TEST_F(Upkeep, AnyPartHasTheRootOfTheWholeAndSuitsItsCheckpoints) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  std::array writers{LogWriter(log), LogWriter(log), LogWriter(log)};
  std::array<std::uint64_t, 3> counts{};
  std::vector<KeptCheckpoint> kept;
  std::set<std::uint64_t> sizes;
  for (std::size_t round = 0; round < 24; ++round) {
    const std::size_t who = random() % writers.size();
    const std::uint64_t count = 1 + random() % 9;
    add(writers.at(who), count);
    counts.at(who) += count;
    ExportFolder part(root / std::to_string(round));
    export_to(part, {.run = writers.at(who).run_id()}, sizes);
    const Report report = audit::verify(part, key(), kept);
    ASSERT_EQ(report.problem, std::nullopt) << round;
    EXPECT_EQ(report.root, verify().root);
    EXPECT_EQ(report.whole.records, counts.at(who));
    if (round % 5 != 0) continue;
    kept.push_back(keep());
    sizes.insert(report.size);
  }
}

TEST_F(Upkeep, NobodyWithoutTheKeyCanPutAHashInARecordsPlace) {
  LogWriter writer(log);
  add(writer, 4);
  const std::vector<std::string> lines = records();
  const auto hide_first = [&] {
    write_file(folder.records_file(), contents_of(folder.records_file()).substr(lines[0].size() + 1));
    write_file(folder.gaps_file(), gap_line({0, 1, leaf_hash(lines[0])}) + contents_of(folder.gaps_file()));
  };
  export_to(folder);
  hide_first();
  EXPECT_THAT(problem(key()), Optional(HasSubstr("record 1 stands where record 0 belongs")));

  export_to(folder, {.end = 3});
  EXPECT_EQ(problem(key()), std::nullopt);
  hide_first();
  EXPECT_THAT(problem(key()), Optional(HasSubstr("one was removed or added")));
  write_file(folder.part_file(), replace_all(contents_of(folder.part_file()), "archived 0", "archived 1"));
  EXPECT_THAT(problem(key()), Optional(HasSubstr("signature does not match")));
  fs::remove(folder.part_file());
  EXPECT_THAT(problem(key()), Optional(HasSubstr("record 1 stands where record 0 belongs")));
}

TEST_F(Upkeep, DroppedRecordsFreeTheirSpaceAndLeaveEveryProof) {
  LogWriter writer(log);
  const std::string members = fmt::format(R"("a":"{}")", std::string(30000, 'x'));
  add(writer, 37, "decision", members);
  const std::vector<KeptCheckpoint> kept{keep()};
  add(writer, 363, "decision", members);
  const std::string dropped = records().at(5);
  const auto before = fs::file_size(log.store_file());
  drop_records_before(log, 300);
  EXPECT_LT(fs::file_size(log.store_file()), before / 3);
  EXPECT_THAT(verify().problem, Optional(HasSubstr("no record says that they were archived")));

  add(writer, 1, archive_type, ArchiveNotice{0, 300, "x"}.members());
  EXPECT_EQ(verify(kept).problem, std::nullopt);
  EXPECT_EQ(records().size(), 101);
  LogReader reader(log);
  const TreeHead head = reader.signed_head(key());
  EXPECT_TRUE(is_included(5, leaf_hash(dropped), head, prove_inclusion(5, head.size, reader.subtrees())));
  EXPECT_TRUE(
      is_consistent(kept[0].checkpoint.verify(key()), head, prove_consistency(37, head.size, reader.subtrees())));
}

TEST_F(Upkeep, AChangeOfKeyThatIsCutShortLeavesAWorkingLog) {
  const VerifierKey first = key();
  const std::string first_secret = contents_of(log.key_file());
  write_file(log.next_key_file(), SigningKey::generate(first.name()).secret_text());  // Before the commit.
  LogWriter writer(log);
  add(writer, 1);
  EXPECT_EQ(key(), first);

  const VerifierKey second = writer.rotate_key();
  fs::rename(log.key_file(), log.next_key_file());  // After it.
  write_file(log.key_file(), first_secret);
  EXPECT_EQ(verify().problem, std::nullopt);
  LogWriter later(log);
  add(later, 1);
  EXPECT_EQ(key(), second);
  EXPECT_FALSE(fs::exists(log.next_key_file()));
}

TEST_F(Upkeep, ARetiredKeyOrAStrangersCannotSpeakForTheLog) {
  const SigningKey retired = log.read_key();
  LogWriter writer(log);
  writer.rotate_key();
  add(writer, 2);
  export_to(folder);
  EXPECT_EQ(problem(retired.verifier()), std::nullopt);
  const TreeHead head = LogReader(log).signed_head(key());
  write_file(folder.checkpoint_file(), sign_checkpoint(head, retired));
  EXPECT_THAT(problem(retired.verifier()), Optional(HasSubstr("not signed by the key")));

  const SigningKey stranger = SigningKey::generate(key().name());
  const std::string handover = sign_handover(head, retired, stranger);
  write_file(folder.checkpoint_file(), sign_checkpoint(head, stranger));
  write_file(folder.handovers_file(), handover);
  EXPECT_THAT(problem(key()), Optional(HasSubstr("not signed by the key")));
  write_file(folder.handovers_file(), replace_all(handover, retired.verifier().text(), key().text()));
  EXPECT_THAT(problem(key()), Optional(HasSubstr("a change of key is not valid")));
}

TEST_F(Upkeep, ACopyThatGrewApartIsNotTakenForTheLog) {
  const LogFolder twin(root / "twin");
  fs::copy(state, root / "twin", fs::copy_options::recursive);
  LogWriter writer(log);
  LogWriter other(twin);
  add(writer, 2);
  add(other, 3);
  fs::rename(twin.store_file(), log.store_file());
  EXPECT_THAT([&] { add(writer, 1); }, ThrowsMessage<DamagedLog>(HasSubstr("a copy with other records")));
}

}  // namespace
}  // namespace postern::audit
