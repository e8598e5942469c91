#include "gateway/hub/client/uploader.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <string>

#include <fmt/core.h>

#include "audit/note/key_chain.h"
#include "audit/note/witnessed.h"
#include "audit/os/file.h"
#include "audit/store/log_reader.h"
#include "gateway/hub/protocol/upload.h"

namespace postern::gateway::hub {
namespace {

constexpr int max_idle_rounds = 8;

// Beside those of the other witnesses, so that the gate's own exports carry it too.
std::filesystem::path cosignature_file(const Enrolment& enrolment) {
  const std::string hub = audit::Sha256().add(enrolment.witness_key.text()).finish().hex();
  return audit::LogFolder(enrolment.state).witnessed_folder() / fmt::format("{:.16}{}", hub, audit::witnessed_suffix);
}

std::optional<std::uint64_t> cosigned_size(const Enrolment& enrolment) try {
  const std::optional<std::string> saved = audit::read_if_there(cosignature_file(enrolment));
  if (!saved) return std::nullopt;
  return audit::Checkpoint::parse(*saved).unverified_head().size;
} catch (const std::runtime_error&) {
  return std::nullopt;  // The hub will say.
}

class Uploader {
 public:
  Uploader(Client& client, UploadDeadline deadline)
      : client_(client),
        deadline_(deadline),
        folder_(client.enrolment().state),
        held_(cosigned_size(client.enrolment()).value_or(0)),
        log_(std::in_place, folder_) {}

  std::uint64_t run() {
    for (int idle_rounds = 0; idle_rounds < max_idle_rounds;) {
      const Receipt receipt = Receipt::parse(call("POST", uploads_path, next_upload()));
      if (!receipt.cosignature.empty()) return keep(receipt.cosignature);
      for (const audit::Hash& digest : receipt.wanted_policies) send_policy(digest);
      idle_rounds = receipt.held > held_ ? 0 : idle_rounds + 1;
      held_ = receipt.held;
      // Another process may have written and sent more. Only a log that is still shorter now was rolled back.
      if (held_ > log_->size()) log_.emplace(folder_);
    }
    throw std::runtime_error("the hub answers, but takes no more records");
  }

 private:
  std::string call(std::string_view method, std::string_view target, std::string_view body) {
    std::chrono::milliseconds patience = std::chrono::minutes(1);
    if (deadline_)
      patience = std::chrono::ceil<std::chrono::milliseconds>(*deadline_ - std::chrono::steady_clock::now());
    if (patience.count() <= 0) throw Unreachable("there was no time for the rest of the log");
    Reply reply = client_.call(method, target, body, patience);
    if (!reply.ok()) throw std::runtime_error(fmt::format("the hub refused it: {}", reply.error()));
    return std::move(reply.body);
  }

  std::string next_upload() {
    Upload upload{.base = {held_}, .checkpoint = log_->checkpoint(), .handovers = log_->handovers()};
    if (held_ > log_->size()) return upload.text();
    upload.base.root = audit::Frontier(0, held_, log_->subtrees()).root();
    upload.gaps = gaps();

    std::uint64_t end = upload.gaps.empty() ? held_ : upload.gaps.back().end;
    std::string records;
    if (end < log_->size()) {
      for (const std::string& record : log_->records_from(end)) {
        records.append(record).push_back('\n');
        ++end;
      }
    }
    upload.records = records;
    upload.proof = audit::prove_consistency(end, log_->size(), log_->subtrees());
    return upload.text();
  }

  // A verifier compares each handover with the tree, so no hash may reach across one.
  std::vector<audit::Gap> gaps() {
    const std::uint64_t archived = log_->extent().archived;
    if (held_ >= archived) return {};
    std::set<std::uint64_t> stops{archived};
    const audit::KeyChain keys(log_->handovers(), folder_.read_key().verifier());
    for (const audit::Handover& handover : keys.handovers()) stops.insert(handover.head.size);
    std::vector<audit::Gap> gaps;
    for (std::uint64_t next = held_; next < archived; next = gaps.back().end) {
      gaps.push_back(log_->gap(next, *stops.upper_bound(next)));
    }
    return gaps;
  }

  void send_policy(const audit::Hash& digest) {
    std::string waiting;
    std::size_t number = 0;
    const auto send = [&](std::string_view query) {
      call("PUT", fmt::format("{}/{}/{}{}", policy_pieces_path, digest.hex(), number++, query),
           std::string_view(waiting).substr(0, policy_piece_bytes));
      waiting.erase(0, policy_piece_bytes);
    };
    log_->read_policy(digest, [&](std::string_view piece) {
      waiting += piece;
      while (waiting.size() > policy_piece_bytes) send("");
    });
    send("?last=1");
  }

  std::uint64_t keep(const std::string& cosignature) {
    const audit::Checkpoint cosigned = audit::Checkpoint::parse(log_->checkpoint() + cosignature);
    if (!cosigned.note().cosigned_at(client_.enrolment().witness_key)) {
      throw std::runtime_error("the hub's cosignature is not by the key that was pinned at login");
    }
    std::filesystem::create_directory(folder_.witnessed_folder());
    const audit::File turn(cosignature_file(client_.enrolment()).replace_extension(".lock"), O_WRONLY | O_CREAT);
    turn.lock(LOCK_EX);
    if (cosigned_size(client_.enrolment()) < log_->size()) {
      audit::replace_file(cosignature_file(client_.enrolment()), cosigned.note().bytes());
    }
    return log_->size();
  }

  Client& client_;
  UploadDeadline deadline_;
  audit::LogFolder folder_;
  std::uint64_t held_;  // It is learnt before the log is read, so a sound log is never shorter.
  std::optional<audit::LogReader> log_;
};

}  // namespace

bool is_uploaded(const Enrolment& enrolment) {
  const std::uint64_t cosigned = cosigned_size(enrolment).value_or(0);
  return cosigned == audit::LogReader(audit::LogFolder(enrolment.state)).size();
}

std::uint64_t upload_log(Client& client, UploadDeadline deadline) { return Uploader(client, deadline).run(); }

}  // namespace postern::gateway::hub
