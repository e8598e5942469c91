// Any bytes as a note, a key, a proof or a record: each reader refuses them with a cause, or reads what it would write.
#include <stdexcept>

#include "audit/note/part.h"
#include "audit/record/record.h"
#include "audit/verify/verify.h"
#include "fuzz/target.h"

namespace {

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

}  // namespace

void try_input(std::string_view input) {
  for (const auto read : {as_note, as_checkpoint, as_key, as_handovers, as_proof, as_record}) {
    try {
      read(input);
    } catch (const std::runtime_error& refusal) {
      require(*refusal.what() != '\0');
    }
  }
}
