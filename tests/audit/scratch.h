// A scratch state folder, and plain ways to read and spoil what is in it.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "audit/encoding/encoding.h"
#include "audit/encoding/sodium.h"
#include "audit/store/log_reader.h"
#include "audit/verify/verify.h"
#include "tests/scratch_folder.h"

namespace postern::audit::testing {

inline std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

struct Scratch {
  VerifierKey key() const { return log.read_key().verifier(); }

  std::vector<std::string> records() const {
    std::vector<std::string> records;
    LogReader(log).read_records([&](const Evidence::Record& record) { records.emplace_back(record.bytes); });
    return records;
  }

  Report verify(std::span<const KeptCheckpoint> kept = {}) const {
    LogReader reader(log);
    return audit::verify(reader, key(), kept);
  }

  ScratchFolder scratch_folder;
  std::filesystem::path root = scratch_folder.path();
  std::filesystem::path state = root / "state";
  LogFolder log{state};
};

}  // namespace postern::audit::testing
