#include "sandbox/container/fresh.h"

#include <sys/stat.h>

#include <filesystem>

#include <fmt/core.h>

#include "grammar/text/diagnostic.h"
#include "grammar/text/text.h"
#include "sandbox/container/contained.h"
#include "sandbox/container/inner_plan.h"
#include "sandbox/container/kit.h"
#include "sandbox/container/misnamed.h"
#include "sandbox/container/run_words.h"
#include "sandbox/container/stage.h"
#include "sandbox/mounts/file_wall.h"
#include "sandbox/mounts/host_files.h"
#include "sandbox/mounts/mounted_policy.h"

namespace postern::sandbox::container {
namespace {

using grammar::BadValue;

// The container's files, but for the workspace, which the host's plan has dealt with.
class ImageSnapshot final : public HostSnapshot {
 public:
  explicit ImageSnapshot(std::string root) : root_(std::move(root)) {}

  FileKind kind_of(const std::string& path) const override {
    return is_within(guest_workspace, parent_of(path)) ? FileKind::missing : HostSnapshot::kind_of(on_host(path));
  }
  std::optional<std::vector<FolderEntry>> list(const std::string& folder) const override {
    return folder == guest_workspace ? std::vector<FolderEntry>() : HostSnapshot::list(on_host(folder));
  }
  std::string link_target(const std::string& link) const override { return HostSnapshot::link_target(on_host(link)); }
  std::optional<std::string> text_of(const std::string& file) const override {
    return HostSnapshot::text_of(on_host(file));
  }

 private:
  std::string on_host(const std::string& path) const { return root_ + spelled(path); }

  std::string root_;
};

// The door's name on the host. It is in the state folder, which no command sees.
class DoorName {
 public:
  DoorName(const std::filesystem::path& state, const std::string& name) : path_(state / (name + ".door")) {}
  ~DoorName() { remove(); }
  DoorName(const DoorName&) = delete;
  DoorName& operator=(const DoorName&) = delete;

  const std::filesystem::path& path() const { return path_; }
  void remove() const { ::unlink(path_.c_str()); }

  // The whole path may be too long for a socket's address.
  Fd open() const {
    const Fd folder(checked(::open(path_.parent_path().c_str(), O_PATH | O_CLOEXEC), "cannot open the state folder"));
    return open_door(fmt::format("/proc/self/fd/{}/{}", folder.get(), path_.filename().string()));
  }

 private:
  std::filesystem::path path_;
};

// The engine opened each by its name, which could have come to lead elsewhere, on either side.
void require_same_folders(const Guest& guest) {
  const Fd host_root = open_root();
  const Fd guest_root(checked(::open(guest.system_root.c_str(), O_PATH | O_CLOEXEC), "cannot look into the container"));
  for (const SharedFolder& folder : guest.shared) {
    struct stat outside{};
    struct stat inside{};
    if (::fstat(open_plainly(host_root, folder.host).get(), &outside) != 0 ||
        ::fstat(open_plainly(guest_root, folder.guest).get(), &inside) != 0 || outside.st_dev != inside.st_dev ||
        outside.st_ino != inside.st_ino) {
      throw BadValue(fmt::format("{} in the container is not {}", folder.guest, grammar::printable(folder.host)),
                     "use an image that has no link at that path, or on the way to it");
    }
  }
}

Excerpt excerpt_of(const Guest& guest) {
  Excerpt excerpt;
  for (const SharedFolder& folder : guest.shared) excerpt.folders.insert(folder.host);
  return excerpt;
}

class Fresh final : public Backend {
 public:
  Fresh(const Site& site, const std::string& image)
      : options_(site.options),
        image_(image),
        engine_(site),
        guest_(Guest::of(site)),
        mounted_(as_mounts_see_it(site.loaded, options_.tools ? Words{*options_.tools} : Words())),
        judge_(*mounted_.policy, guest_.roots, site.time, site.fields),
        files_(mounted_, site.places, site.time, site.fields, excerpt_of(guest_)),
        door_(site.places.state, name_) {
    refuse_guest_names(*mounted_.policy, guest_);
    Launch launch{.words = run_words(engine_, {name_, image, door_.path(), guest_.shared}, options_),
                  .door = door_.open(),
                  .explain = std::bind_front(&Fresh::explain, this)};
    contained_.emplace(engine_, std::move(launch), site.loaded.policy->settings());
  }

  Listeners await_ready() override {
    Listeners listeners = contained_->await_ready();
    door_.remove();
    if (contained_->user_on_host() != ::geteuid()) {
      throw BadValue(fmt::format("{} runs containers as another user, so Postern cannot cover paths or watch programs "
                                 "in them",
                                 engine_.name()),
                     "use podman or rootless docker, or run Postern as root");
    }
    guest_.variables = guest_variables(contained_->variables(), options_);
    guest_.variables["PATH"].append(":").append(command_folder);
    guest_.system_root = fmt::format("/proc/{}/root", contained_->stage_pid());
    require_same_folders(guest_);
    files_.raise(contained_->stage_pid(), plan_inside());
    return listeners;
  }

  std::string program() const override { return fmt::format("{}, with the image {}", engine_.description(), image_); }
  Confinement& confinement() override { return *contained_; }
  void close() override { contained_.reset(); }
  FileWall* files() override { return &files_; }
  const Guest* guest() const override { return &guest_; }
  std::vector<std::string> own_program() const override { return kit_words(kit_folder); }
  std::vector<std::string> warnings() const override { return contained_->warnings(); }

 private:
  void explain(const std::string& output) const {
    if (!says(output, "image not known") && !says(output, "no such image")) return;
    throw BadValue(fmt::format("{} has no image `{}`", engine_.name(), image_),
                   fmt::format("Postern downloads nothing: get it with `{} pull`, or build it", engine_.name()));
  }

  MountPlan plan_inside() const {
    const ImageSnapshot image(guest_.system_root);
    MountPlan plan = moved_inside(files_.plan(), guest_);
    hide_in_image(plan, judge_, image);
    add_system_files(plan, image);
    // Root owns the files of /proc, and needs no capability to change their modes for the whole machine.
    if (::geteuid() == 0) plan.mounts["/proc"] = Exposure::read_only;
    return plan;
  }

  BackendOptions options_;
  std::string name_ = unique_name();
  std::string image_;
  Engine engine_;
  Guest guest_;
  policy::Loaded mounted_;
  Judge judge_;
  FileWall files_;
  DoorName door_;
  std::optional<Contained> contained_;
};

}  // namespace

std::unique_ptr<Backend> start_fresh(const Site& site, const std::string& image) {
  return std::make_unique<Fresh>(site, image);
}

}  // namespace postern::sandbox::container
