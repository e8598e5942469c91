#include "sandbox/microvm/boot/initramfs.h"

#include <link.h>
#include <sys/stat.h>

#include <algorithm>
#include <set>
#include <span>

#include <fmt/core.h>

#include "sandbox/microvm/guest/system.h"
#include "sandbox/plan/paths.h"

namespace postern::sandbox::microvm {
namespace {

constexpr const char* own_binary = "/proc/self/exe";

// The program or one of its libraries.
struct LoadedFile {
  std::string path;
  std::size_t needed_size = 0;  // Symbols and debugging data come after this.
};

std::vector<LoadedFile> loaded_files() {
  std::vector<LoadedFile> files;
  const auto add = [](dl_phdr_info* object, std::size_t /*size*/, void* list) {
    auto& found = *static_cast<std::vector<LoadedFile>*>(list);
    LoadedFile file{found.empty() ? own_binary : object->dlpi_name};
    for (const ElfW(Phdr) & segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
      file.needed_size = std::max<std::size_t>(file.needed_size, segment.p_offset + segment.p_filesz);
    }
    if (file.path.starts_with('/')) found.push_back(std::move(file));
    return 0;
  };
  ::dl_iterate_phdr(add, &files);
  return files;
}

// In the format "newc".
class Archive {
 public:
  void add_file(std::string_view path, std::string_view content) {
    add_folder(parent_of(path));
    add(path.substr(1), S_IFREG | permissions, content);
  }

  std::string finish() && {
    add("TRAILER!!!", 0, {});
    return std::move(bytes_);
  }

 private:
  static constexpr unsigned permissions = 0755;

  void add_folder(std::string_view path) {
    if (path.empty() || !folders_.emplace(path).second) return;
    add_folder(parent_of(path));
    add(path.substr(1), S_IFDIR | permissions, {});
  }

  void add(std::string_view name, unsigned mode, std::string_view content) {
    // The inode and mode; owner, group, links and time; the size; two devices; the name's size and a checksum.
    bytes_ += fmt::format("070701{:08x}{:08x}{:016x}{:08x}{:08x}{:08x}{:032x}{:08x}{:08x}", ++inodes_, mode, 0, 1, 0,
                          content.size(), 0, name.size() + 1, 0);
    bytes_.append(name).push_back('\0');
    align();
    bytes_.append(content);
    align();
  }

  void align() { bytes_.append((4 - bytes_.size() % 4) % 4, '\0'); }

  std::string bytes_;
  std::set<std::string> folders_;
  unsigned inodes_ = 0;
};

}  // namespace

std::vector<std::filesystem::path> initramfs_sources(const Kernel& kernel) {
  std::vector<std::filesystem::path> sources = kernel.modules;
  for (const LoadedFile& file : loaded_files()) sources.emplace_back(file.path);
  return sources;
}

std::string build_initramfs(const Kernel& kernel) {
  Archive archive;
  for (const LoadedFile& file : loaded_files()) {
    archive.add_file(file.path == own_binary ? init_path : file.path,
                     read_whole(file.path).substr(0, file.needed_size));
  }
  for (std::size_t place = 0; place < kernel.modules.size(); ++place) {
    archive.add_file(fmt::format("{}/{}", modules_folder, place), unpacked_module(kernel.modules[place]));
  }
  return std::move(archive).finish();
}

}  // namespace postern::sandbox::microvm
