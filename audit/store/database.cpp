#include "audit/store/database.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include <fmt/core.h>
#include <lmdb.h>

#include "audit/store/damaged.h"

namespace postern::audit {
namespace {

constexpr std::array table_names{"head", "records", "hashes", "policies", "runs"};

// Each page that was touched counts as the process's memory until it is unmapped, so the map is renewed this often.
constexpr std::uint64_t bytes_between_maps = 2 << 20;
// How much one transaction can add to the file. It costs addresses, not memory.
constexpr std::uint64_t map_headroom = 1 << 30;

// A sync that lengthens the file must also write the file system's own records, so a large store grows in steps.
constexpr std::uint64_t growth_step = 1 << 20;

MDB_val value_of(std::string_view bytes) { return {bytes.size(), const_cast<char*>(bytes.data())}; }
std::string_view view_of(const MDB_val& value) { return {static_cast<const char*>(value.mv_data), value.mv_size}; }

std::uint64_t bytes_in_use(MDB_env* environment) {
  MDB_envinfo info{};
  MDB_stat statistics{};
  mdb_env_info(environment, &info);
  mdb_env_stat(environment, &statistics);
  return (info.me_last_pgno + 1) * statistics.ms_psize;
}

// Without room for it, the commit still tries with what there is.
void lengthen(MDB_env* environment, std::uint64_t file_bytes) {
  static const std::string zeros(growth_step / 16, '\0');
  int fd = -1;
  mdb_env_get_fd(environment, &fd);
  for (std::uint64_t end = file_bytes; end < file_bytes + growth_step; end += zeros.size()) {
    if (::pwrite(fd, zeros.data(), zeros.size(), static_cast<off_t>(end)) != std::ssize(zeros)) return;
  }
}

// LMDB asserts that each page is of the kind that it expects, and would abort on one that the disk has zeroed.
[[noreturn]] void report_bad_page(MDB_env* environment, const char*) {
  const char* file = "";
  mdb_env_get_path(environment, &file);
  throw DamagedLog(file, "has a garbled page");
}

bool is_still_in_place(const File& folder) {
  struct stat held{};
  struct stat named{};
  return ::fstat(folder.fd(), &held) == 0 && ::stat(folder.path().c_str(), &named) == 0 &&
         held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

File open_folder(const std::filesystem::path& folder) {
  if (!is_there(folder)) throw DamagedLog(folder, "is missing");
  return {folder, O_RDONLY | O_DIRECTORY};
}

}  // namespace

void Database::Close::operator()(MDB_env* environment) const { mdb_env_close(environment); }

Database::Database(const std::filesystem::path& file, Mode mode)
    : file_(file), mode_(mode), folder_(open_folder(file.parent_path())) {}

void Database::prepare() {
  if (mode_ == Mode::create) return map(0);

  // LMDB would start afresh on a missing or empty file, and die of SIGBUS on one that was cut short.
  struct stat status{};
  if (::stat(file_.c_str(), &status) < 0) {
    if (errno == ENOENT) throw DamagedLog(file_, "is missing");
    check(errno);
  }
  const std::uint64_t bytes = status.st_size;
  if (bytes == 0) throw DamagedLog(file_, "is empty");

  const bool changed = status.st_ino != inode_ || bytes < bytes_when_mapped_ || reads_ahead_ != map_reads_ahead_;
  if (failed_ || changed || bytes - bytes_when_mapped_ + bytes_read_ > bytes_between_maps) {
    // In another folder, the file would be written under the wrong lock.
    if (!is_still_in_place(folder_)) throw std::runtime_error(file_.string() + " was replaced while it was in use");
    map(bytes);
    inode_ = status.st_ino;
  }
  const std::uint64_t needed = bytes_in_use(environment_.get());
  if (bytes < needed) throw DamagedLog(file_, fmt::format("was cut short, to {} of its {} bytes", bytes, needed));
  if (mode_ == Mode::write && needed > 4 * growth_step && bytes - needed < growth_step / 16) {
    lengthen(environment_.get(), bytes);
  }
}

void Database::map(std::uint64_t file_bytes) {
  MDB_env* environment = nullptr;
  check(mdb_env_create(&environment));
  environment_.reset(environment);
  check(mdb_env_set_assert(environment, report_bad_page));
  check(mdb_env_set_maxdbs(environment, table_names.size()));
  check(mdb_env_set_mapsize(environment, file_bytes + map_headroom));
  const unsigned access = (mode_ == Mode::read ? MDB_RDONLY : 0) | (reads_ahead_ ? 0 : MDB_NORDAHEAD);
  check(mdb_env_open(environment, file_.c_str(), MDB_NOSUBDIR | MDB_NOLOCK | access, S_IRUSR | S_IWUSR));

  // LMDB leaves this descriptor open across exec, where a command could write the log through it.
  int fd = -1;
  check(mdb_env_get_fd(environment, &fd));
  if (::fcntl(fd, F_SETFD, FD_CLOEXEC) < 0) check(errno);

  bytes_when_mapped_ = file_bytes;
  bytes_read_ = 0;
  map_reads_ahead_ = reads_ahead_;
  failed_ = false;
}

void Database::check(int status) {
  if (status == MDB_SUCCESS) return;
  failed_ = true;  // After some errors LMDB refuses all work until the file is opened again.
  if (status < 0 && status != MDB_MAP_FULL && status != MDB_TXN_FULL) {
    throw DamagedLog(file_, fmt::format("cannot be read ({})", mdb_strerror(status)));
  }
  // LMDB reports a write that filled the disk half-way as an I/O error.
  std::error_code unknown;
  if (status == EIO && std::filesystem::space(file_, unknown).available == 0) status = ENOSPC;
  throw std::runtime_error(
      fmt::format("cannot {} {}: {}", mode_ == Mode::read ? "read" : "write", file_.string(), mdb_strerror(status)));
}

Transaction::Turn::Turn(const File& folder, int operation) : folder_(folder) {
  folder.lock(operation);
  // Ctrl-Z waits until the turn is over: a reader that stopped with the lock would hold up every run.
  sigset_t stop{};
  sigemptyset(&stop);
  sigaddset(&stop, SIGTSTP);
  pthread_sigmask(SIG_BLOCK, &stop, &signals_before_);
}

Transaction::Turn::~Turn() {
  ::flock(folder_.fd(), LOCK_UN);
  pthread_sigmask(SIG_SETMASK, &signals_before_, nullptr);
}

void Transaction::Abort::operator()(MDB_txn* transaction) const { mdb_txn_abort(transaction); }

Transaction::Transaction(Database& database)
    : database_(database), turn_(database.folder_, database.mode_ == Database::Mode::read ? LOCK_SH : LOCK_EX) {
  database.prepare();
  MDB_txn* transaction = nullptr;
  const unsigned access = database.mode_ == Database::Mode::read ? MDB_RDONLY : 0;
  database.check(mdb_txn_begin(database.environment_.get(), nullptr, access, &transaction));
  transaction_.reset(transaction);
  if (database.mode_ != Database::Mode::create) return;
  for (std::size_t i = 0; i < table_names.size(); ++i) {
    database.check(mdb_dbi_open(transaction, table_names.at(i), MDB_CREATE, &handles_.at(i)));
  }
}

unsigned Transaction::handle(Table table) {
  const auto index = static_cast<std::size_t>(table);
  unsigned& handle = handles_.at(index);
  if (handle == 0) database_.check(mdb_dbi_open(transaction_.get(), table_names.at(index), 0, &handle));
  return handle;
}

std::optional<std::string_view> Transaction::get(Table table, std::string_view key) {
  MDB_val wanted = value_of(key);
  MDB_val value{};
  const int status = mdb_get(transaction_.get(), handle(table), &wanted, &value);
  if (status == MDB_NOTFOUND) return std::nullopt;
  database_.check(status);
  if (database_.mode_ == Database::Mode::read) database_.bytes_read_ += value.mv_size;
  return view_of(value);
}

std::uint64_t Transaction::count(Table table) {
  MDB_stat statistics{};
  database_.check(mdb_stat(transaction_.get(), handle(table), &statistics));
  return statistics.ms_entries;
}

void Transaction::scan(Table table, std::string_view first,
                       const std::function<bool(std::string_view key, std::string_view value)>& visit) {
  MDB_cursor* cursor = nullptr;
  database_.check(mdb_cursor_open(transaction_.get(), handle(table), &cursor));
  const std::unique_ptr<MDB_cursor, decltype(&mdb_cursor_close)> owner(cursor, mdb_cursor_close);
  MDB_val key = value_of(first);
  MDB_val value{};
  for (MDB_cursor_op step = first.empty() ? MDB_FIRST : MDB_SET_RANGE;; step = MDB_NEXT) {
    const int status = mdb_cursor_get(cursor, &key, &value, step);
    if (status == MDB_NOTFOUND) return;
    database_.check(status);
    database_.bytes_read_ += value.mv_size;
    if (!visit(view_of(key), view_of(value))) return;
  }
}

void Transaction::store(Table table, std::string_view key, std::string_view value, unsigned flags) {
  MDB_val stored_key = value_of(key);
  MDB_val stored_value = value_of(value);
  database_.check(mdb_put(transaction_.get(), handle(table), &stored_key, &stored_value, flags));
}

void Transaction::put(Table table, std::string_view key, std::string_view value) { store(table, key, value, 0); }

std::span<char> Transaction::reserve(Table table, std::string_view key, std::size_t size) {
  MDB_val stored_key = value_of(key);
  MDB_val room{size, nullptr};
  database_.check(mdb_put(transaction_.get(), handle(table), &stored_key, &room, MDB_RESERVE));
  return {static_cast<char*>(room.mv_data), size};
}

void Transaction::append(Table table, std::string_view key, std::string_view value) {
  store(table, key, value, MDB_APPEND);
}

void Transaction::erase(Table table, std::string_view key) {
  MDB_val unwanted = value_of(key);
  const int status = mdb_del(transaction_.get(), handle(table), &unwanted, nullptr);
  if (status != MDB_NOTFOUND) database_.check(status);
}

void Transaction::commit() { database_.check(mdb_txn_commit(transaction_.release())); }

}  // namespace postern::audit
