#include "gateway/witness/witness.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <array>
#include <ctime>
#include <thread>

#include <fmt/core.h>

#include "audit/encoding/encoding.h"
#include "audit/encoding/sodium.h"
#include "audit/os/file.h"
#include "gateway/witness/protocol.h"
#include "grammar/text/text.h"

namespace postern::gateway {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr std::size_t threads = 32;
constexpr auto time_for_a_call = 5s;

audit::File locked(const fs::path& folder) {
  audit::File file(folder, O_RDONLY | O_DIRECTORY);
  file.lock(LOCK_EX);
  return file;
}

audit::SigningKey key_in(const fs::path& folder) {
  audit::make_private_folders(folder);
  const audit::File turn = locked(folder);
  const fs::path file = folder / "signing.key";
  if (!audit::is_there(file)) {
    const std::string name = "postern-witness/" + audit::to_hex(audit::random_bytes(8));
    audit::replace_file(file, audit::SigningKey::generate(name, audit::KeyUse::witness).secret_text() + '\n',
                        S_IRUSR | S_IWUSR);
    turn.sync();
  }
  try {
    return audit::SigningKey::parse(audit::clean_text(audit::File::open_regular(file).read_small()),
                                    audit::KeyUse::witness);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("{} is not a witness's signing key: {}", file.string(), error.what()));
  }
}

std::string digest_of(const std::string& origin) { return audit::Sha256().add(origin).finish().hex(); }

// Nothing for a caller that only has to be told the size which the witness saw last.
std::optional<std::string> refusal_text(const WitnessCall& call, const WitnessReply& reply) {
  if (call.method != "POST" || reply.status == 200) return std::nullopt;
  const audit::Checkpoint checkpoint = AddCheckpoint::parse(call.body).checkpoint;
  std::string cause = audit::clean_text(reply.body);
  if (reply.content_type == size_content_type) {
    if (audit::from_decimal(cause) <= checkpoint.unverified_head().size) return std::nullopt;
    cause = fmt::format("it has {} records, and this witness saw {} (a rollback)", checkpoint.unverified_head().size,
                        cause);
  }
  return fmt::format("refused a checkpoint of {:.100}: {}", checkpoint.unverified_origin(), cause);
}

// Nothing once `stop` is readable.
sandbox::Fd next_caller(const sandbox::Fd& listener, int stop) {
  for (;;) {
    std::array<pollfd, 2> watched{{{.fd = stop, .events = POLLIN}, {.fd = listener.get(), .events = POLLIN}}};
    ::poll(watched.data(), watched.size(), -1);
    if (watched[0].revents != 0) return {};
    if (sandbox::Fd socket{::accept4(listener.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)}) return socket;
    // With no descriptor left, the listener stays readable.
    if (errno != EAGAIN) ::poll(watched.data(), 1, 50);
  }
}

}  // namespace

Witness::Witness(const fs::path& state, std::vector<audit::VerifierKey> logs)
    : folder_(state / "witness"), logs_(std::move(logs)), key_(key_in(folder_)) {}

fs::path Witness::memory_of(const std::string& origin) const { return folder_ / (digest_of(origin) + ".checkpoint"); }

WitnessReply Witness::answer(const WitnessCall& call) const {
  if (call.method == "POST" && call.target == add_checkpoint_path) return add_checkpoint(call.body);
  if (call.method == "GET") return last_checkpoint(call.target);
  return {404, "a witness takes POST /add-checkpoint\n"};
}

WitnessReply Witness::last_checkpoint(std::string_view target) const {
  for (const audit::VerifierKey& log : logs_) {
    if (target != fmt::format("/{}/checkpoint", digest_of(log.name()))) continue;
    if (const auto saved = audit::read_if_there(memory_of(log.name()))) return {200, *saved};
  }
  return {404, "this witness has no such checkpoint\n"};
}

WitnessReply Witness::add_checkpoint(std::string_view body) const {
  const AddCheckpoint call = AddCheckpoint::parse(body);
  if (const auto refusal = check_signer(call, logs_)) return *refusal;

  const fs::path memory = memory_of(call.checkpoint.unverified_origin());
  try {
    const audit::File turn = locked(folder_);
    const std::optional<std::string> saved = audit::read_if_there(memory);
    const audit::TreeHead last =
        saved ? audit::Checkpoint::parse(*saved).unverified_head() : audit::TreeHead{0, audit::empty_root()};
    if (const auto refusal = check_growth(call, last)) return *refusal;

    const audit::Note& note = call.checkpoint.note();
    const std::string line = audit::cosignature_line(note.unverified_text(), std::time(nullptr), key_);
    audit::replace_file(memory, note.signed_only_by(logs_).bytes() + line);
    turn.sync();
    return {200, line};
  } catch (const std::runtime_error& error) {
    return {500, fmt::format("this witness cannot use its file {}: {}\n", memory.filename().string(), error.what())};
  }
}

void Witness::serve(const sandbox::Fd& listener, int stop, const std::function<void(const std::string&)>& say) const {
  const auto answer_aloud = [&](const WitnessCall& call) {
    WitnessReply reply = answer(call);
    if (call.target == add_checkpoint_path) {
      if (const auto text = refusal_text(call, reply)) say(grammar::printable(*text));
    }
    return reply;
  };
  const auto work = [&] {
    while (sandbox::Fd socket = next_caller(listener, stop)) {
      try {
        answer_one_call(std::move(socket), answer_aloud, std::chrono::steady_clock::now() + time_for_a_call);
      } catch (const std::runtime_error&) {
        continue;  // The caller has gone, and will ask again.
      }
    }
  };
  std::array<std::jthread, threads> workers;
  for (std::jthread& worker : workers) worker = std::jthread(work);
}

}  // namespace postern::gateway
