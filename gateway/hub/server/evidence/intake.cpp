#include "gateway/hub/server/evidence/intake.h"

#include <algorithm>
#include <span>
#include <utility>

#include <fmt/core.h>

#include "audit/encoding/encoding.h"
#include "audit/note/key_chain.h"
#include "audit/record/notices.h"
#include "gateway/hub/server/evidence/alarm_kind.h"

namespace postern::gateway::hub {
namespace {

constexpr std::size_t max_checkpoint_bytes = 4096;
constexpr std::uint64_t max_log_size = std::uint64_t{1} << 62;

// The trees at which the log changed its key and which the hub has not reached yet, the largest first.
std::vector<audit::TreeHead> handovers_ahead(const HeldLog& held, const Upload& upload, const audit::VerifierKey& key) {
  const audit::KeyChain keys(upload.handovers, held.key);
  if (keys.current() != key || !upload.handovers.starts_with(held.handovers)) {
    throw Breach(alarm::fork, fmt::format("the hub knows this log by the key {}, and its handovers do not lead to {}",
                                          held.key.label(), key.label()));
  }
  const std::size_t known = upload.handovers == held.handovers
                                ? keys.handovers().size()
                                : audit::KeyChain(held.handovers, held.key).handovers().size();
  std::vector<audit::TreeHead> ahead;
  for (std::size_t i = 0; i < keys.handovers().size(); ++i) {
    const audit::TreeHead& head = keys.handovers()[i].head;
    if (head.size > held.tree.size()) {
      ahead.push_back(head);
    } else if (i >= known) {
      throw Breach(alarm::fork,
                   fmt::format("the log changed its key at {} records, and the hub has {} with no such change",
                               head.size, held.tree.size()));
    }
  }
  std::ranges::sort(ahead, std::greater(), &audit::TreeHead::size);
  return ahead;
}

class Extension {
 public:
  Extension(HeldLog log, const audit::TreeHead& head, std::vector<audit::TreeHead> handovers)
      : intake_{.log = std::move(log)}, head_(head), handovers_(std::move(handovers)) {}

  void add(const audit::Gap& gap) {
    if (gap.end > head_.size || !tree().append(gap)) {
      throw Breach(alarm::damage, fmt::format("the hash for the archived records from {} on does not fit", gap.first));
    }
    intake_.log.unexplained = gap.end;
    check_handovers();
  }

  void add(std::string_view record) {
    const audit::RecordHead head = head_of(record);
    if (head.seq != tree().size()) {
      throw Breach(alarm::damage, fmt::format("record {} stands where record {} belongs", head.seq, tree().size()));
    }
    tree().append(audit::leaf_hash(record));
    if (head.policy) intake_.policies.insert(*head.policy);
    if (head.type == audit::archive_type && audit::ArchiveNotice::read(record).end >= intake_.log.unexplained) {
      intake_.log.unexplained = 0;
    }
    intake_.entries.push_back(index_entry(record, head));
    check_handovers();
  }

  Intake finish(const Upload& upload) && {
    if (!audit::is_consistent({tree().size(), tree().root()}, head_, upload.proof)) {
      throw Breach(alarm::damage,
                   fmt::format("the records from {} on are not those that the gate's checkpoint covers: one was "
                               "changed after it was signed",
                               upload.base.size));
    }
    if (!handovers_.empty() && handovers_.front().size > head_.size) {
      throw Breach(alarm::damage, "the log has a change of key past its own end");
    }
    if (tree().size() == head_.size && intake_.log.unexplained > 0) {
      throw Breach(alarm::damage, fmt::format("records before {} are gone, and no record says that they were archived",
                                              intake_.log.unexplained));
    }
    return std::move(intake_);
  }

 private:
  audit::Frontier& tree() { return intake_.log.tree; }

  audit::RecordHead head_of(std::string_view record) try {
    if (record.size() > audit::max_record_bytes) throw std::runtime_error("it is longer than any record");
    if (!record.starts_with('{') || !record.ends_with('}')) throw std::runtime_error("it is not a JSON object");
    return audit::read_record(record);
  } catch (const std::runtime_error& error) {
    throw Breach(alarm::damage, fmt::format("record {} cannot be read: {}", tree().size(), error.what()));
  }

  void check_handovers() {
    for (; !handovers_.empty() && handovers_.back().size <= tree().size(); handovers_.pop_back()) {
      if (handovers_.back() != audit::TreeHead{tree().size(), tree().root()}) {
        throw Breach(alarm::fork, fmt::format("the log does not start with the {} records that its old key handed over",
                                              handovers_.back().size));
      }
    }
  }

  Intake intake_;
  audit::TreeHead head_;
  std::vector<audit::TreeHead> handovers_;
};

}  // namespace

Intake take_in(const HeldLog& held, const Upload& upload, const audit::VerifierKey& gate_key) {
  if (upload.checkpoint.size() > max_checkpoint_bytes) throw std::runtime_error("its checkpoint is over 4 KiB");
  const audit::Checkpoint checkpoint = audit::Checkpoint::parse(upload.checkpoint);
  const audit::TreeHead head = checkpoint.verify(gate_key);
  if (head.size > max_log_size) throw std::runtime_error("its checkpoint covers more records than any log has");
  std::vector<audit::TreeHead> handovers = handovers_ahead(held, upload, gate_key);

  const std::uint64_t size = held.tree.size();
  if (head.size < size) {
    throw Breach(alarm::rollback,
                 fmt::format("the hub has {} records of this log, and the gate now has {}", size, head.size));
  }
  if (upload.base.root != held.tree.root()) {
    throw Breach(alarm::fork, fmt::format("the gate's first {} records are not those that the hub has", size));
  }

  Extension extension({gate_key, upload.handovers, held.tree, held.unexplained}, head, std::move(handovers));
  for (const audit::Gap& gap : upload.gaps) extension.add(gap);
  for (std::string_view rest = upload.records; const auto record = audit::take_until(rest, '\n');) {
    extension.add(*record);
  }
  Intake intake = std::move(extension).finish(upload);
  if (intake.log.tree.size() == head.size) intake.covered = checkpoint.note().signed_only_by(std::span(&gate_key, 1));
  return intake;
}

}  // namespace postern::gateway::hub
