// The tree, notes and records, against known answers and against the definitions in RFC 6962.
#include <bit>
#include <map>
#include <span>

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "audit/encoding/as_json.h"
#include "audit/note/checkpoint.h"
#include "audit/note/proof_file.h"
#include "audit/record/moment.h"
#include "audit/record/record.h"
#include "audit/tree/tree.h"
#include "tests/audit/scratch.h"

namespace postern::audit {
namespace {

using namespace std::string_literals;
using ::testing::HasSubstr;
using testing::replace_all;
using ::testing::ThrowsMessage;
using Leaves = std::span<const Hash>;

const nlohmann::json& vectors() {
  static const auto json = nlohmann::json::parse(contents_of(POSTERN_TESTS_DIR "/audit/merkle-vectors.json"));
  return json;
}

std::string known(const char* name) { return vectors().at(name); }

std::vector<Hash> hashes_of(const nlohmann::json& list) {
  std::vector<Hash> hashes;
  for (const auto& hex : list) hashes.push_back(Hash::from_hex(hex.get<std::string>()).value());
  return hashes;
}

auto fails_with(const char* cause) { return ThrowsMessage<std::runtime_error>(HasSubstr(cause)); }

Hash plain_root(Leaves leaves) {
  if (leaves.size() < 2) return leaves.empty() ? empty_root() : leaves.front();
  const std::size_t split = std::bit_floor(leaves.size() - 1);
  return node_hash(plain_root(leaves.first(split)), plain_root(leaves.subspan(split)));
}

struct Tree {
  void append(std::string_view record) {
    leaves.push_back(leaf_hash(record));
    const auto completed = frontier.append(leaves.back());
    stored.emplace_back(completed.begin(), completed.end());
  }
  SubtreeHashes hashes() const {
    return [this](Subtree subtree) { return stored.at(subtree.last).at(subtree.level); };
  }
  TreeHead head(std::size_t size) const { return {size, plain_root(Leaves(leaves).first(size))}; }

  std::vector<Hash> leaves;
  std::vector<std::vector<Hash>> stored;
  Frontier frontier;
};

Tree known_tree() {
  Tree tree;
  for (const auto& leaf : vectors().at("leaves")) tree.append(from_hex(leaf.get<std::string>()).value());
  return tree;
}

// Each way to get a proof slightly wrong.
std::vector<Proof> near_misses(const Proof& proof) {
  std::vector<Proof> misses(proof.size() + 1, proof);
  for (std::size_t i = 0; i < proof.size(); ++i) misses[i][i].bytes[i] ^= 1;
  misses.back().push_back(empty_root());
  if (!proof.empty()) misses.emplace_back(proof.begin(), proof.end() - 1);
  return misses;
}

TEST(Tree, HasTheKnownHashesAndRoots) {
  const Tree tree = known_tree();
  EXPECT_EQ(tree.leaves, hashes_of(vectors().at("leaf_hashes")));
  const auto roots = hashes_of(vectors().at("roots"));
  ASSERT_EQ(roots.size(), 9);
  for (std::size_t size = 0; size < roots.size(); ++size) {
    EXPECT_EQ(Frontier(0, size, tree.hashes()).root(), roots[size]);
  }
}

TEST(Tree, MakesTheKnownProofs) {
  const Tree tree = known_tree();
  ASSERT_EQ(vectors().at("inclusion").size() + vectors().at("consistency").size(), 72);
  for (const auto& one : vectors().at("inclusion")) {
    EXPECT_EQ(prove_inclusion(one.at("index"), one.at("size"), tree.hashes()), hashes_of(one.at("proof"))) << one;
  }
  for (const auto& one : vectors().at("consistency")) {
    EXPECT_EQ(prove_consistency(one.at("old"), one.at("size"), tree.hashes()), hashes_of(one.at("proof"))) << one;
  }
}

TEST(Tree, EveryProofOfEverySmallTreeHoldsAndNoNearMissDoes) {
  Tree tree;
  std::vector<TreeHead> heads{tree.head(0)};
  for (std::uint64_t size = 1; size <= 70; ++size) {
    tree.append(std::to_string(size));
    const TreeHead head = tree.head(size);
    heads.push_back(head);
    ASSERT_EQ(tree.frontier.root(), head.root);
    for (std::uint64_t i = 0; i < size; ++i) {
      const Proof proof = prove_inclusion(i, size, tree.hashes());
      ASSERT_TRUE(is_included(i, tree.leaves[i], head, proof));
      ASSERT_FALSE(is_included(i + 1, tree.leaves[i], head, proof));
      ASSERT_FALSE(is_included(i, leaf_hash("other"), head, proof));
      for (const Proof& miss : near_misses(proof)) ASSERT_FALSE(is_included(i, tree.leaves[i], head, miss));
    }
    for (const TreeHead& old : heads) {
      const Proof proof = prove_consistency(old.size, size, tree.hashes());
      ASSERT_TRUE(is_consistent(old, head, proof));
      ASSERT_FALSE(is_consistent({old.size, leaf_hash("other")}, head, proof));
      ASSERT_EQ(is_consistent(old, {size, leaf_hash("other")}, proof), old.size == 0);
      ASSERT_EQ(is_consistent(head, old, proof), old == head);
      for (const Proof& miss : near_misses(proof)) ASSERT_FALSE(is_consistent(old, head, miss));
    }
  }
}

TEST(Tree, RefusesWhatLiesPastIt) {
  const Tree tree = known_tree();
  EXPECT_THROW(prove_inclusion(8, 8, tree.hashes()), std::out_of_range);
  EXPECT_THROW(prove_consistency(9, 8, tree.hashes()), std::out_of_range);
  EXPECT_FALSE(is_included(UINT64_MAX - 1, empty_root(), {UINT64_MAX, empty_root()}, {}));
  EXPECT_FALSE(is_consistent({0, empty_root()}, {0, leaf_hash("")}, {}));
}

TEST(Encoding, AcceptsOneSpellingOnly) {
  EXPECT_EQ(from_base64("/w=="), "\xff");
  for (const char* text : {"/w", "/x==", "_w==", "/w==\n", " /w==", "="}) EXPECT_FALSE(from_base64(text)) << text;
  EXPECT_EQ(from_hex("0aff"), "\n\xff");
  for (const char* text : {"0AFF", "0", "0af", "0x"}) EXPECT_FALSE(from_hex(text)) << text;
  EXPECT_EQ(from_decimal("18446744073709551615"), UINT64_MAX);
  for (const char* text : {"", "08", "+8", "-0", "8 ", "18446744073709551616"}) EXPECT_FALSE(from_decimal(text));
}

TEST(Key, HasTheKnownSpellings) {
  const SigningKey key = SigningKey::parse(known("log_skey"));
  EXPECT_EQ(key.secret_text(), known("log_skey"));
  EXPECT_EQ(key.verifier().text(), known("log_vkey"));
  EXPECT_EQ(VerifierKey::parse(known("log_vkey")).text(), known("log_vkey"));
}

TEST(Key, SaysWhatIsWrongWithIt) {
  const std::map<std::string, const char*> causes{{known("log_skey"), "must stay secret"},
                                                  {known("witness_vkey"), "not a log's Ed25519 key"},
                                                  {"x" + known("log_vkey"), "do not agree"},
                                                  {known("log_vkey").substr(0, 45), "NAME+ID+BASE64"},
                                                  {"", "NAME+ID+BASE64"}};
  for (const auto& one : causes) EXPECT_THAT([&] { VerifierKey::parse(one.first); }, fails_with(one.second));
}

class Checkpoints : public ::testing::Test {
 protected:
  TreeHead open(std::string_view text) const { return Checkpoint::parse(text).verify(key.verifier()); }

  SigningKey key = SigningKey::parse(known("log_skey"));
  std::string note = known("checkpoint");
  std::string body = note.substr(0, note.find("\n\n") + 1);
  TreeHead head = known_tree().head(8);
};

TEST_F(Checkpoints, AreSignedToTheKnownBytes) {
  EXPECT_EQ(sign_checkpoint(head, key), note);
  EXPECT_EQ(open(note), head);
}

TEST_F(Checkpoints, SkipOtherSignaturesAndExtensionLines) {
  EXPECT_EQ(open(note + known("cosignature")), head);
  EXPECT_EQ(open(sign_note(body + "an extension\n", key)), head);
}

TEST_F(Checkpoints, ReadTheSameAsPeopleSaveThem) {
  EXPECT_EQ(open("\xef\xbb\xbf" + replace_all(note, "\n", "\r\n")), head);
  EXPECT_EQ(open(note.substr(0, note.size() - 1)), head);
  EXPECT_EQ(open("\n" + note + " \t\n\n"), head);
}

TEST_F(Checkpoints, SayWhatIsWrongWithThem) {
  std::string crowded = note;
  for (std::size_t i = 0; i < Note::max_signatures; ++i) crowded += known("cosignature");
  const std::map<std::string, const char*> causes{
      {replace_all(note, "\n8\n", "\n7\n"), "does not match its text"},
      {note + replace_all(note.substr(body.size() + 1), "Ebt48", "Ebt49"), "does not match its text"},
      {sign_note(body, SigningKey::generate("example.com/log")), "not signed by the key"},
      {note + "\u2014 other AA==\n", "is malformed"},
      {note + "\u2014 odd\u00a0name AAAAAAAA\n", "is malformed"},
      {sign_note(body + "\nan extension\n", key), "empty extension"},
      {sign_note("other." + body, key), "of the log other.example.com/log"},
      {sign_note(replace_all(body, "\n8\n", "\n08\n"), key), "second line"},
      {sign_note("example.com/log\n8\nAAAA\n", key), "third line"},
      {body, "no signature"},
      {"", "no signature"},
      {replace_all(note, "\xe2\x80\x94", "-"), "em dash"},
      {replace_all(note, "\xe2\x80\x94", "\x97"), "not UTF-8"},
      {replace_all(note, "\n8\n", "\n8\t\n"), "control character"},
      {"\xff\xfe" + note, "UTF-16"},
      {crowded, "more than 100 signatures"}};
  for (const auto& one : causes) EXPECT_THAT([&] { open(one.first); }, fails_with(one.second)) << one.first;
}

TEST_F(Checkpoints, FailAfterAnyChangeOfOneBit) {
  for (std::size_t bit = 0; bit < 8 * (note.size() - 1); ++bit) {
    std::string changed = note;
    changed[bit / 8] = static_cast<char>(changed[bit / 8] ^ (1 << (bit % 8)));
    EXPECT_THROW(open(changed), std::runtime_error) << bit;
  }
}

TEST_F(Checkpoints, AreCosignedToTheKnownBytes) {
  const std::string secret =
      "PRIVATE+KEY+example.com/witness+098ef77f+" + to_base64("\x04" + from_hex(known("witness_seed")).value());
  const SigningKey witness = SigningKey::parse(secret, KeyUse::witness);
  EXPECT_EQ(witness.verifier().text(), known("witness_vkey"));
  const std::string line = cosignature_line(body, 1700000000, witness);
  EXPECT_EQ(line, known("cosignature"));
  EXPECT_EQ(Note::parse(note + line).cosigned_at(witness.verifier()), 1700000000);
  EXPECT_EQ(Note::parse(note).cosigned_at(witness.verifier()), std::nullopt);
  const Note other = Note::parse(replace_all(note, "\n8\n", "\n9\n") + line);
  EXPECT_THAT([&] { other.cosigned_at(witness.verifier()); }, fails_with("does not match its text"));
}

TEST_F(Checkpoints, EndAProofFileWithTheKnownBytes) {
  const std::string text = replace_all(known("tlog_proof"), "index 5", "extra QEFCQw==\nindex 5");
  const ProofFile proof = ProofFile::parse(text);
  EXPECT_TRUE(is_included(proof.index, leaf_hash(proof.record), proof.checkpoint.verify(key.verifier()), proof.hashes));
  EXPECT_EQ(proof.text(), text);
}

TEST(Record, AsJsonHasOnlyIntegersAndBoundedDepth) {
  const auto nested = [](std::size_t depth) { return std::string(depth, '[') + std::string(depth, ']'); };
  EXPECT_EQ(as_json(R"({"a":[-1,18446744073709551615]})").at("a").at(1), UINT64_MAX);
  EXPECT_EQ(as_json(nested(32)).dump(), nested(32));
  for (const char* number : {"1.5", "1e66", "18446744073709551616"}) {
    EXPECT_THROW(as_json(std::string(R"({"a":[)") + number + "]}"), std::runtime_error) << number;
  }
  for (const std::size_t depth : {33, 1'000'000}) EXPECT_THROW(as_json(nested(depth)), std::runtime_error);
}

TEST(Record, MayHaveATimePastTheClocksEnd) {
  EXPECT_EQ(record_time(std::chrono::sys_days(std::chrono::year(9999) / 12 / 31)), "9999-12-31T00:00:00.000Z");
}

TEST(Record, IsReadAsItWasWritten) {
  const std::string time = record_time(std::chrono::sys_seconds() + std::chrono::milliseconds(1700000000025));
  const std::string line = write_record(7, time, "ab", "end", R"("x":{"seq":1,"policy":[2]},"found_dead":true)");
  EXPECT_EQ(line, R"({"v":1,"seq":7,"time":"2023-11-14T22:13:20.025Z","run":"ab","type":"end",)"
                  R"("x":{"seq":1,"policy":[2]},"found_dead":true})");
  EXPECT_THAT(read_record(line),
              ::testing::FieldsAre(7, time, "ab", "end", std::nullopt, true, false, std::nullopt, std::nullopt));
  EXPECT_THROW(write_record(0, time, "ab", "end", std::string(max_record_bytes, ' ')), std::length_error);
}

TEST(Record, SaysWhatIsWrongWithIt) {
  const auto with = [](const std::string& members) { return write_record(0, "t", "r", "x", members); };
  EXPECT_EQ(read_record(with(R"("deep":)" + std::string(30000, '[') + std::string(30000, ']'))).type, "x");
  const std::string good = with(R"("a":1)");
  const std::map<std::string, const char*> causes{{good + "\0x"s, "not JSON"},
                                                  {good + good, "not JSON"},
                                                  {with("\"a\":\"\xff\""), "not JSON"},
                                                  {"[" + good + "]", "no `v`"},
                                                  {with(R"("seq":1)"), "`seq` twice"},
                                                  {with(R"("policy":"../../x")"), "not a SHA-256 digest"},
                                                  {replace_all(good, R"("seq":0)", R"("seq":[0])"), "wrong type"},
                                                  {replace_all(good, R"("v":1)", R"("v":2)"), "version 2"}};
  for (const auto& one : causes) EXPECT_THAT([&] { read_record(one.first); }, fails_with(one.second)) << one.first;
}

}  // namespace
}  // namespace postern::audit
