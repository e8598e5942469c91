// evidence_bench STATE COUNT fills a log up to COUNT records, and then prints the median microseconds of a commit to it
// and of a commit to a new log beside it.
#include <algorithm>
#include <chrono>
#include <string>
#include <vector>

#include <fmt/core.h>

#include "audit/store/log_reader.h"
#include "audit/store/log_writer.h"

namespace {

using namespace postern::audit;

constexpr std::string_view policy = R"({"rules":[]})";

// A request and its outcome, as the proxy records them.
void add_requests(LogWriter& writer, std::uint64_t count) {
  const Hash digest = Sha256().add(policy).finish();
  const std::string decision = fmt::format(
      R"("action":{{"kind":"http","host":"api.example.com","port":443,"address":"192.0.2.10","method":"GET",)"
      R"("scheme":"https","path":"/repos/acme/app/issues","time":"2027-03-31T09:30:00Z"}},"verdict":"allow",)"
      R"("basis":"rule","rules":[{{"name":null,"file":"/etc/postern/policy.gate","line":12,"position":3}}],)"
      R"("policy":"{}","semantics":1)",
      digest.hex());
  LogWriter::Batch batch(writer);
  batch.add_policy(digest, policy.size(), [](char* room) { policy.copy(room, policy.size()); });
  for (std::uint64_t i = 0; i < count; ++i) {
    const std::uint64_t seq = batch.add("decision", decision);
    batch.add("outcome", fmt::format(R"("decision":{},"status":200,"bytes_sent":312,"bytes_received":5120)", seq));
  }
  batch.commit();
}

double microseconds_to_commit(LogWriter& writer) {
  const auto start = std::chrono::steady_clock::now();
  add_requests(writer, 1);
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const LogFolder large(argv[1]);
  const LogFolder small(fmt::format("{}-{}", argv[1], argv[2]));
  large.create_if_missing();
  small.create_if_missing();
  LogWriter to_large(large);
  LogWriter to_small(small);
  constexpr std::uint64_t requests_per_commit = 1000;
  for (std::uint64_t size = LogReader(large).size(); size < std::stoull(argv[2]); size += 2 * requests_per_commit) {
    add_requests(to_large, requests_per_commit);
  }
  std::vector<double> large_times;
  std::vector<double> small_times;
  for (int i = 0; i < 300; ++i) {
    large_times.push_back(microseconds_to_commit(to_large));
    small_times.push_back(microseconds_to_commit(to_small));
  }
  fmt::print("{} {}\n", median(large_times), median(small_times));
}
