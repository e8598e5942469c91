#include "sandbox/container/usher.h"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <tuple>

#include "sandbox/container/kit.h"
#include "sandbox/os/forked.h"

namespace postern::sandbox::container {
namespace {

constexpr std::string_view failure = "cannot put Postern's files into the container's /dev";

void copy(const Fd& source, const std::string& name) {
  constexpr mode_t for_all_to_run = 0555;
  constexpr std::size_t most_at_once = 1U << 30;
  const Fd target(checked(::open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL, for_all_to_run), failure));
  while (checked(::sendfile(target.get(), source.get(), nullptr, most_at_once), failure) > 0) {
  }
}

// It is filled before any path leads to it. Its top is sticky and open to all, for the files that the stage writes.
Fd furnish(pid_t member, const std::vector<KitFile>& kit, const std::string& folder) {
  std::vector<Fd> sources;
  sources.reserve(kit.size());
  for (const KitFile& file : kit) sources.emplace_back(checked(::open(file.host_path.c_str(), O_RDONLY), failure));
  join_namespace(member, "mnt", failure);
  // The host's user may have no number in the container.
  std::ignore = ::setgid(0);
  std::ignore = ::setuid(0);

  const Fd context(checked(::fsopen("tmpfs", 0), failure));
  checked(::fsconfig(context.get(), FSCONFIG_SET_STRING, "size", "256m", 0), failure);
  checked(::fsconfig(context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0), failure);
  const Fd mount(checked(::fsmount(context.get(), 0, MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV), failure));
  checked(::fchdir(mount.get()), failure);
  for (std::size_t i = 0; i < kit.size(); ++i) copy(sources[i], kit[i].name);
  Fd door = open_door(door_name);
  checked(::mkdir(folder.c_str(), 0), failure);
  checked(::move_mount(mount.get(), "", AT_FDCWD, folder.c_str(), MOVE_MOUNT_F_EMPTY_PATH), failure);
  return door;
}

// Its one message has the door, or an errno.
[[noreturn]] void run_usher(pid_t member, const std::vector<KitFile>& kit, const std::string& folder,
                            const Channel& gate) {
  detach(gate.fd());
  try {
    gate.send(0, 0, {furnish(member, kit, folder).get()});
    gate.receive();
  } catch (const std::system_error& error) {
    gate.send(0, error.code().value());
  }
  ::umount2(folder.c_str(), MNT_DETACH | UMOUNT_NOFOLLOW);
  ::rmdir(folder.c_str());
  ::_exit(0);
}

}  // namespace

Usher::Usher(pid_t member, const std::string& folder) {
  const std::vector<KitFile> kit = kit_files();
  auto [ours, theirs] = Channel::make_pair();
  pid_ = checked(::fork(), failure);
  if (pid_ == 0) run_usher(member, kit, folder, theirs);
  theirs = {};
  channel_ = std::move(ours);
  std::optional<Message> answer = channel_.receive();
  if (!answer || answer->files.empty()) {
    dismiss();
    throw std::system_error(answer ? answer->number : EPIPE, std::generic_category(), std::string(failure));
  }
  door_ = std::move(answer->files.front());
}

void Usher::dismiss() {
  channel_ = {};
  if (pid_ != 0) TEMP_FAILURE_RETRY(::waitpid(pid_, nullptr, 0));
  pid_ = 0;
}

}  // namespace postern::sandbox::container
