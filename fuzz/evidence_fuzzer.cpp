// Any bytes as a note, a key, a proof, a journal, a log or an export: each reader refuses them with a cause, or reads
// what it would write.
#include <array>
#include <stdexcept>
#include <string>
#include <vector>

#include "audit/export/export_folder.h"
#include "audit/note/part.h"
#include "audit/record/record.h"
#include "audit/store/journal.h"
#include "audit/verify/verify.h"
#include "fuzz/target.h"
#include "gateway/credentials/swap.h"
#include "gateway/evidence/secret_fields.h"
#include "gateway/evidence/summary.h"
#include "gateway/replay/replay.h"
#include "gateway/report/csv.h"
#include "gateway/report/entry.h"
#include "gateway/report/ocsf.h"
#include "grammar/text/text.h"
#include "policy/compile/compile_text.h"
#include "policy/ir/canonical.h"
#include "tests/scratch_folder.h"

namespace {

using namespace postern;
using namespace postern::audit;

// The keys of the corpus.
const VerifierKey& log_key() {
  static const auto key = VerifierKey::parse("example.com/log+d455c521+AQOhB7/zzhC+HXDdGOdLwJln5NYwm6UNXx3chmQSVTG4");
  return key;
}

const VerifierKey& witness_key() {
  static const auto key =
      VerifierKey::parse("example.com/witness+098ef77f+BCmsuuFBvMrwsi4alNNNC8c2HlJtC/4SyJeUvJMilm3X", KeyUse::witness);
  return key;
}

void as_note(std::string_view bytes) {
  const Note note = Note::parse(bytes);
  require(note.bytes() == bytes);
  note.cosigned_at(witness_key());
  Part::read(note);
}

void as_checkpoint(std::string_view bytes) { require(Checkpoint::parse(bytes).verify(log_key()).size == 8); }

void as_key(std::string_view bytes) { require(VerifierKey::parse(bytes).text() == bytes); }

void as_handovers(std::string_view bytes) { require(KeyChain(bytes, log_key()).current() == log_key()); }

void as_proof(std::string_view bytes) {
  const ProofFile proof = ProofFile::parse(bytes);
  const ProofFile again = ProofFile::parse(proof.text());
  require(again.record == proof.record && again.index == proof.index && again.hashes == proof.hashes);
  // No leaf of the corpus's tree is a record.
  require(verify(proof, log_key(), {&witness_key(), 1}).problem.has_value());
}

void as_record(std::string_view bytes) {
  read_record(bytes);
  ArchiveNotice::read(bytes);
  RestartNotice::read(bytes);
}

void as_signing_key(std::string_view bytes) { require(SigningKey::parse(bytes).secret_text() == bytes); }

void as_journal(std::string_view bytes) {
  const JournalTail tail = parse_journal(bytes, {});
  require(tail.records.empty() || Checkpoint::parse(tail.checkpoint).unverified_head().size == tail.end());
}

// A signed log of any lines, in which `POLICY` stands for the digest of its one policy.
class Lines final : public Evidence {
 public:
  static const SigningKey& key() {
    static const SigningKey key = SigningKey::generate("example.com/log");
    return key;
  }

  static const policy::Policy& rules() {
    static const auto rules = policy::compile_text("allow http GET a.test/x/**\nask exec touch\ndeny exec rm\n");
    return *rules;
  }

  explicit Lines(std::string_view bytes) : text_(gateway::swapped(bytes, {{"POLICY", logged().digest}})) {}

  std::vector<std::string_view> lines() const { return grammar::split(text_, "\n"); }

  std::string checkpoint() override {
    Frontier tree;
    for (const std::string_view line : lines()) tree.append(leaf_hash(line));
    return sign_checkpoint({tree.size(), tree.root()}, key());
  }
  void read_records(const std::function<void(const Record&)>& take) override {
    for (const std::string_view line : lines()) take({line});
  }
  void read_policy(const Hash& /*digest*/, const std::function<void(std::string_view)>& take) override {
    take(logged().json);
  }

 private:
  static const policy::CanonicalPolicy& logged() {
    static const auto form = canonical_form(rules());
    return form;
  }

  std::string text_;
};

void as_log(std::string_view bytes) {
  if (!bytes.starts_with('{')) return;
  Lines log(bytes);
  gateway::report::EntryReader reader;
  for (const std::string_view line : log.lines()) {
    require(gateway::summarise(line).detail.find_first_of("\x1b\r\n") == npos);
    const gateway::report::Entry entry = reader.read(line);
    for (const std::string& row : {csv_row(entry), ocsf_line(entry, "log")}) require(row.find('\n') == row.size() - 1);
  }
  verify(log, Lines::key().verifier());
  gateway::replay::replay(log);
  gateway::replay::preview(log, Lines::rules());
}

// Form feeds part the files. The corpus has no signed tree of records, so none verifies.
void as_export(std::string_view bytes) {
  static const ScratchFolder scratch;
  const std::vector<std::string_view> texts = grammar::split_at_each(bytes, '\f');
  ExportFolder folder(scratch.path());
  const std::array files{folder.checkpoint_file(), folder.records_file(),  folder.gaps_file(),     folder.part_file(),
                         folder.leaves_file(),     folder.archived_file(), folder.handovers_file()};
  if (texts.size() < 3) return;
  for (std::size_t at = 0; at < files.size(); ++at) {
    std::filesystem::remove(files.at(at));
    if (at < texts.size() && !texts[at].empty()) write_file(files.at(at), texts[at]);
  }
  require(verify(folder, log_key()).problem.has_value());
  folder.read_records([](const Evidence::Record& record) { require(record.bytes.find('\n') == npos); });
  while (const auto gap = folder.next_gap(0, 0)) require(gap_line(*gap).size() < 128);
  folder.extent();
}

void as_shell_text(std::string_view bytes) {
  const std::string recorded = gateway::without_credentials(bytes);
  require(recorded == bytes || recorded.find("<credential>") != npos);
}

}  // namespace

void try_input(std::string_view input) {
  for (const auto read : {as_note, as_checkpoint, as_key, as_handovers, as_proof, as_record, as_signing_key, as_journal,
                          as_log, as_export, as_shell_text}) {
    try {
      read(input);
    } catch (const std::runtime_error& refusal) {
      require(*refusal.what() != '\0');
    }
  }
}
