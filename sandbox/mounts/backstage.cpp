#include "sandbox/mounts/backstage.h"

#include <sys/mount.h>

#include <array>
#include <tuple>

#include "sandbox/mounts/host_files.h"

namespace postern::sandbox {
namespace {

Fd copy_of(const Fd& source, std::string_view path) {
  Fd copy(::open_tree(source.get(), "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH | AT_RECURSIVE));
  if (!copy) fail_to("mount", path);
  return copy;
}

bool change(const Fd& mount, mount_attr attributes, unsigned flags = AT_RECURSIVE) {
  return ::mount_setattr(mount.get(), "", AT_EMPTY_PATH | flags, &attributes, sizeof attributes) == 0;
}

Fd new_tmpfs() {
  constexpr std::string_view failure = "cannot make a tmpfs for covers";
  const Fd context(checked(::fsopen("tmpfs", FSOPEN_CLOEXEC), failure));
  checked(::fsconfig(context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0), failure);
  return Fd(checked(::fsmount(context.get(), FSMOUNT_CLOEXEC, MOUNT_ATTR_NOEXEC | MOUNT_ATTR_NOSUID), failure));
}

const char* relative(const std::string& name) { return name.c_str() + 1; }

}  // namespace

Fd read_only_copy(const Fd& source, std::string_view path) {
  Fd copy = copy_of(source, path);
  if (!change(copy, {.attr_set = MOUNT_ATTR_RDONLY})) fail_to("make read-only", path);
  return copy;
}

Fd writable_copy(const Fd& source, std::string_view path) {
  Fd copy = copy_of(source, path);
  // The kernel refuses with EPERM what is read-only on the host, and then changes none of the mounts inside.
  const mount_attr writable{.attr_clr = MOUNT_ATTR_RDONLY};
  if (!change(copy, writable) && !change(copy, writable, 0) && errno != EPERM) fail_to("make writable", path);
  return copy;
}

bool attach(const Fd& mount, const Fd& target, std::string_view path) {
  if (::move_mount(mount.get(), "", target.get(), "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) == 0) {
    return true;
  }
  if (errno != ENOENT) fail_to("mount over", path);
  return false;
}

Backstage::Backstage(const Fd& root, bool lists_passages)
    : passage_mode_(lists_passages ? S_IRUSR | S_IXUSR : S_IXUSR), store_(new_tmpfs()) {
  // What the host mounts later would arrive writable, and uncovered.
  if (!change(root, {.propagation = MS_PRIVATE})) fail_to("change the mounts in", "");
  original_ = read_only_copy(root, "");

  const auto new_folder = [&] {
    std::string name = new_name();
    if (::mkdirat(store_.get(), relative(name), S_IRUSR | S_IXUSR) != 0) fail_to("fill", backstage_door);
    return name;
  };
  if (!attach(store_, open_plainly(root, backstage_door), backstage_door) ||
      !attach(original_, open_plainly(store_, new_folder()), backstage_door) ||
      !attach(mount_of(new_folder(), backstage_door), store_, backstage_door)) {
    fail_to("mount over", backstage_door);
  }
}

Fd Backstage::stub(const std::string& path, const PathSet& reopened) {
  const std::string name = new_name();
  imitate(path, name, reopened);
  return mount_of(name, path);
}

// Git takes a missing file for a deleted one, so a folder that can be entered has a stub for each of its entries.
// Each has the size, time and execute bit by which git knows that the file has not changed.
void Backstage::imitate(const std::string& path, const std::string& copy, const PathSet& reopened) {
  struct stat status{};
  std::ignore = ::fstat(open_plainly(original_, path).get(), &status);  // If it is gone, an empty file stands for it.
  if (S_ISDIR(status.st_mode)) {
    const bool leads_on = !entries_inside(reopened, path).empty();
    if (::mkdirat(store_.get(), relative(copy), leads_on ? passage_mode_ : 0) != 0) fail_to("hide", path);
    if (!leads_on) return;
    std::set<std::string> names;
    for (const auto& inner : entries_inside(reopened, path)) {
      names.insert(inner.substr(path.size() + 1, inner.find('/', path.size() + 1) - path.size() - 1));
    }
    const auto entries = list_entries(open_plainly(original_, path, O_RDONLY | O_DIRECTORY));
    for (const auto& entry : entries.value_or(std::vector<FolderEntry>())) names.insert(entry.name);
    for (const auto& name : names) imitate(child_of(path, name), child_of(copy, name), reopened);
  } else if (S_ISSOCK(status.st_mode)) {
    if (::mknodat(store_.get(), relative(copy), S_IFSOCK, 0) != 0) fail_to("hide", path);
  } else {
    const Fd file(::openat(store_.get(), relative(copy), O_WRONLY | O_CREAT | O_EXCL, status.st_mode & S_IXUSR));
    if (!file) fail_to("hide", path);
    std::ignore = ::ftruncate(file.get(), status.st_size);  // A limit on file sizes costs only the likeness.
    ::futimens(file.get(), std::array{status.st_atim, status.st_mtim}.data());
  }
}

Fd Backstage::file_holding(std::string_view text, std::string_view path) {
  const std::string name = new_name();
  const Fd file(::openat(store_.get(), relative(name), O_WRONLY | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR));
  if (!file || ::write(file.get(), text.data(), text.size()) != std::ssize(text)) fail_to("copy", path);
  return mount_of(name, path);
}

Fd Backstage::mount_of(const std::string& name, std::string_view path) const {
  return read_only_copy(open_plainly(store_, name), path);
}

}  // namespace postern::sandbox
