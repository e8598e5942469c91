#include "audit/store/log_folder.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <system_error>

#include <fmt/core.h>

#include "audit/encoding/encoding.h"
#include "audit/encoding/sodium.h"
#include "audit/note/checkpoint.h"
#include "audit/os/file.h"
#include "audit/store/damaged.h"
#include "audit/store/format.h"
#include "audit/store/last_checkpoint.h"

namespace postern::audit {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view store_name = "data.mdb";
constexpr std::string_view key_name = "signing.key";

void write_empty_log(const fs::path& folder, const SigningKey& key) {
  const File key_file(folder / key_name, O_WRONLY | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
  key_file.write(key.secret_text() + '\n');
  key_file.sync();

  Database database(folder / store_name, Database::Mode::create);
  Transaction transaction(database);
  write_format(transaction);
  write_checkpoint(transaction, sign_checkpoint({0, empty_root()}, key));
  transaction.commit();
  sync_folder(folder);
}

SigningKey parse_key(const fs::path& file, std::string_view saved) try {
  return SigningKey::parse(clean_text(saved));
} catch (const std::runtime_error& error) {
  throw DamagedLog(file, fmt::format("is not a signing key: {}", error.what()));
}

}  // namespace

fs::path LogFolder::store_file() const { return path_ / store_name; }

fs::path LogFolder::key_file() const { return path_ / key_name; }

bool LogFolder::exists() const {
  return is_there(key_file()) || is_there(store_file()) || is_there(last_checkpoint_file());
}

void LogFolder::create_if_missing() const {
  if (exists()) return;
  const std::string id = to_hex(random_bytes(8));
  const DraftFolder draft(path_.string() + ".new-" + id);
  write_empty_log(draft.path(), SigningKey::generate("postern/" + id));

  // A folder that has files is never replaced, so the first process to get here wins.
  std::error_code error;
  fs::rename(draft.path(), path_, error);
  if (error && !exists()) throw std::system_error(error, fmt::format("cannot make {}", path_.string()));
  sync_folder(path_.parent_path());
  if (error) return;
  Database database(store_file(), Database::Mode::write);
  Transaction transaction(database);
  remember_checkpoint(*this, read_checkpoint(transaction));
}

SigningKey LogFolder::read_key() const {
  const std::optional<std::string> saved = read_if_there(key_file());
  if (!saved) throw DamagedLog(is_there(path_) ? key_file() : path_, "is missing");
  return parse_key(key_file(), *saved);
}

SigningKey LogFolder::read_key_of(std::string_view checkpoint) const {
  // There is seldom a next key, and failing to open it would cost a proof its process's first exception.
  if (!is_there(next_key_file())) return read_key();
  if (const std::optional<std::string> saved = read_if_there(next_key_file())) {
    SigningKey next = parse_key(next_key_file(), *saved);
    if (Checkpoint::parse(checkpoint).note().names(next.verifier())) return next;
  }
  return read_key();
}

}  // namespace postern::audit
