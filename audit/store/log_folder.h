#pragma once

#include <filesystem>
#include <string_view>

#include "audit/note/key.h"

namespace postern::audit {

// The folder `log` of a state folder. It holds the store and the signing key, which come into being together.
class LogFolder {
 public:
  explicit LogFolder(const std::filesystem::path& state) : path_(state / "log") {}

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path store_file() const;
  std::filesystem::path journal_file() const { return path_ / "journal"; }
  std::filesystem::path key_file() const;
  // Holds the new key while it takes the old one's place.
  std::filesystem::path next_key_file() const { return path_ / "signing.key.next"; }
  std::filesystem::path last_checkpoint_file() const { return path_.parent_path() / "last-checkpoint"; }
  std::filesystem::path witnessed_folder() const { return path_ / "witnessed"; }

  // Also true if only one of the log's files is left, so that a loss is reported and never papered over.
  bool exists() const;
  // Of any number of processes that do this at once, one makes the log and all use it.
  void create_if_missing() const;

  SigningKey read_key() const;
  // The same, unless a change of key was cut short after the new key had signed `checkpoint`.
  SigningKey read_key_of(std::string_view checkpoint) const;

 private:
  std::filesystem::path path_;
};

}  // namespace postern::audit
