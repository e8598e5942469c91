#include "sandbox/microvm/boot/cache.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdlib>
#include <functional>
#include <map>

#include <fmt/core.h>

#include "sandbox/microvm/boot/initramfs.h"
#include "sandbox/os/io.h"

namespace postern::sandbox::microvm {
namespace {

namespace fs = std::filesystem;

std::size_t fingerprint(const std::vector<fs::path>& sources) {
  std::string facts;
  for (const fs::path& source : sources) {
    struct stat status{};
    checked(::stat(source.c_str(), &status), "cannot inspect " + source.string());
    facts += fmt::format("{} {} {} {} {}\n", source.string(), status.st_ino, status.st_size, status.st_ctim.tv_sec,
                         status.st_ctim.tv_nsec);
  }
  return std::hash<std::string>()(facts);
}

// A few stay, for other versions of Postern and for runs that are just starting.
void remove_old(const fs::path& folder, std::string_view kind) {
  constexpr std::chrono::minutes in_use{10};
  constexpr std::size_t kept = 2;
  std::multimap<fs::file_time_type, fs::path, std::greater<>> newest_first;
  std::error_code gone;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.path().filename().string().starts_with(kind)) newest_first.emplace(entry.last_write_time(gone), entry);
  }
  std::size_t seen = 0;
  for (const auto& [time, path] : newest_first) {
    if (++seen > kept && time < fs::file_time_type::clock::now() - in_use) fs::remove(path, gone);
  }
}

Fd open_cached(const fs::path& folder, std::string_view kind, const std::vector<fs::path>& sources,
               const std::function<std::string()>& make) {
  const fs::path path = folder / fmt::format("{}-{:016x}", kind, fingerprint(sources));
  if (Fd kept(::open(path.c_str(), O_RDONLY | O_CLOEXEC)); kept) return kept;
  const std::string failure = "cannot write " + path.string();
  const std::string content = make();
  fs::create_directories(folder);
  remove_old(folder, kind);
  std::string draft = path.string() + ".XXXXXX";
  const Fd file(checked(::mkostemp(draft.data(), O_CLOEXEC), failure));
  // A link never replaces the file that another run has just made and is about to mount.
  const bool is_placed = write_all(file.get(), content) && ::fsync(file.get()) == 0 &&
                         (::link(draft.c_str(), path.c_str()) == 0 || errno == EEXIST);
  const int error = errno;
  ::unlink(draft.c_str());
  if (!is_placed) throw std::system_error(error, std::generic_category(), failure);
  return Fd(checked(::open(path.c_str(), O_RDONLY | O_CLOEXEC), failure));
}

}  // namespace

BootFiles open_boot_files(const Kernel& kernel, const fs::path& state) {
  const fs::path folder = state / "microvm";
  return {open_cached(folder, "kernel", {kernel.image}, [&] { return unpacked_image(kernel); }),
          open_cached(folder, "initramfs", initramfs_sources(kernel), [&] { return build_initramfs(kernel); })};
}

}  // namespace postern::sandbox::microvm
