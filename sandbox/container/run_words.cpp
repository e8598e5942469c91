#include "sandbox/container/run_words.h"

#include <sys/resource.h>

#include <algorithm>

#include <fmt/core.h>

#include "grammar/text/diagnostic.h"
#include "sandbox/container/kit.h"
#include "sandbox/container/stage.h"

namespace postern::sandbox::container {
namespace {

// The keeper opens what may be written. Both engines read this option as a line of CSV.
std::string read_only_mount(std::string_view source, std::string_view target) {
  std::string escaped;
  for (const char c : source) escaped.append(c == '"' ? 2 : 1, c);
  return fmt::format(R"(--mount=type=bind,"source={}",target={},readonly)", escaped, target);
}

// podman's defaults are higher than some machines allow.
std::string own_limit(std::string_view name, __rlimit_resource resource, rlim_t most) {
  rlimit limit{};
  checked(::getrlimit(resource, &limit), "cannot read a limit");
  return fmt::format("--ulimit={}={}:{}", name, std::min(limit.rlim_cur, most), std::min(limit.rlim_max, most));
}

Words engine_options(const Engine& engine) {
  // The stage needs these to make its user namespace, and has lost them before it calls the gate.
  if (!engine.is_podman()) return {"--cap-add=SETFCAP", "--cap-add=SYS_ADMIN"};
  constexpr rlim_t most_files = 1 << 20;
  constexpr rlim_t least_pid_max = 32768;  // podman lowers its own limit on processes to the kernel's `pid_max`.
  return {"--cap-add=SETFCAP",
          "--pid=private",
          "--uts=private",
          "--env-host=false",
          "--http-proxy=false",
          "--image-volume=ignore",
          own_limit("nofile", RLIMIT_NOFILE, most_files),
          own_limit("nproc", RLIMIT_NPROC, least_pid_max)};
}

void add_size(Words& words, const BackendOptions& options) {
  if (!options.cpus && !options.memory_mib) return;
  if (::geteuid() != 0 && ::access("/sys/fs/cgroup/cgroup.controllers", F_OK) != 0) {
    throw grammar::BadValue("--cpus and --memory cannot be enforced: an ordinary user's container needs cgroups v2",
                            "leave them out, or run as root");
  }
  if (options.cpus) words.push_back(fmt::format("--cpus={}", *options.cpus));
  if (!options.memory_mib) return;
  for (const char* flag : {"--memory", "--memory-swap"})
    words.push_back(fmt::format("{}={}m", flag, *options.memory_mib));
}

void add_mounts(Words& words, const Engine& engine, const Blueprint& blueprint) {
  const char* const start_empty = engine.is_podman() ? ",notmpcopyup" : "";
  for (const char* folder : scratch_folders) {
    const char* const mode = std::string_view(folder).ends_with("/tmp") ? "1777" : "755";
    words.push_back(fmt::format("--tmpfs={}:rw,exec,nosuid,nodev,mode={}{}", folder, mode, start_empty));
  }
  for (const SharedFolder& folder : blueprint.shared) words.push_back(read_only_mount(folder.host, folder.guest));
  std::vector<KitFile> kit = kit_files();
  kit.push_back({door_name, blueprint.door});
  for (const KitFile& file : kit) {
    words.push_back(read_only_mount(file.host_path, fmt::format("{}/{}", kit_folder, file.name)));
  }
}

}  // namespace

Words run_words(const Engine& engine, const Blueprint& blueprint, const BackendOptions& options) {
  Words words{"run", "--rm", "--name=" + blueprint.name, "--pull=never", "--log-driver=none", "--network=none",
              "--ipc=private", "--userns=host", "--user=0:0", "--workdir=/", "--read-only", "--cap-drop=ALL",
              "--security-opt=no-new-privileges",
              "--security-opt=label=disable",  // Otherwise SELinux needs the workspace relabelled.
              fmt::format("--pids-limit={}", max_processes),
              // Nothing of the image's may run before the covers are on.
              "--init=false", "--no-healthcheck",
              "--env=LD_PRELOAD=", "--env=LD_AUDIT=", read_only_mount("/dev/null", "/etc/ld.so.preload")};
  for (std::string& word : engine_options(engine)) words.push_back(std::move(word));
  add_size(words, options);
  add_mounts(words, engine, blueprint);

  const Words stage = first_process_words(options.user == GuestUser::root ? 0 : agent_id);
  words.insert(words.end(), {"--entrypoint=" + stage.front(), blueprint.image});
  words.insert(words.end(), stage.begin() + 1, stage.end());
  return words;
}

}  // namespace postern::sandbox::container
