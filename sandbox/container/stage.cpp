#include "sandbox/container/stage.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdio>
#include <string_view>

#include <fmt/core.h>

#include "sandbox/bubblewrap/stage.h"
#include "sandbox/container/kit.h"
#include "sandbox/container/run_words.h"
#include "sandbox/mounts/backstage.h"
#include "sandbox/os/io.h"
#include "sandbox/stage/protocol.h"
#include "sandbox/stage/service.h"

namespace postern::sandbox::container {
namespace {

constexpr const char* entry_flag = "--container-entry";
constexpr const char* stage_flag = "--container-stage";
constexpr const char* visitor_flag = "--container-visitor";

std::vector<std::string> words_for(const std::string& folder, const char* flag, const std::string& value) {
  std::vector<std::string> words = kit_words(folder);
  words.insert(words.end(), {flag, value});
  return words;
}

void write_file(const std::string& path, std::string_view text, int flags = 0) {
  const std::string failure = "cannot write " + path;
  const Fd file(checked(::open(path.c_str(), O_WRONLY | O_CLOEXEC | flags, S_IRUSR | S_IXUSR), failure));
  checked(write_all(file.get(), text) ? 0 : -1, failure);
}

void furnish() {
  for (const std::string& folder : {std::string(backstage_door), std::string(command_folder)}) {
    checked(::mkdir(folder.c_str(), S_IRWXU), "cannot make " + folder);
  }
  std::string script = "#!/bin/sh\nexec";
  for (const std::string& word : kit_words(kit_folder)) script.append(" ").append(word);
  write_file(std::string(command_folder) + "/postern", script + " \"$@\"\n", O_CREAT | O_EXCL);
}

// The container's root is the host's user. Under another number, in a namespace with no power over the container's
// own, it still owns the workspace, and no layer of the image needs its owners changed.
void become_user(std::string_view number) {
  checked(::unshare(CLONE_NEWUSER), "cannot make a user namespace");
  write_file("/proc/self/setgroups", "deny");
  for (const char* map : {"/proc/self/uid_map", "/proc/self/gid_map"}) write_file(map, fmt::format("{} 0 1", number));
  for (int capability = 0; ::prctl(PR_CAPBSET_READ, capability) >= 0; ++capability) {
    checked(::prctl(PR_CAPBSET_DROP, capability), "cannot drop a capability");
  }
}

// An ordinary user's container may have no cgroup. This limit counts only the processes of the new user namespace.
void limit_processes() {
  const char* const failure = "cannot limit the number of processes";
  rlimit limit{};
  checked(::getrlimit(RLIMIT_NPROC, &limit), failure);
  limit.rlim_cur = limit.rlim_max = std::min<rlim_t>(limit.rlim_max, max_processes);
  checked(::setrlimit(RLIMIT_NPROC, &limit), failure);
}

// The exec sheds the capabilities, and moves our memory to the new namespace, where the exec guard may examine it.
void enter(std::string_view user) {
  furnish();
  become_user(user);
  limit_processes();
  std::vector<std::string> words = words_for(kit_folder, stage_flag, kit_folder);
  checked(::execv(words.front().c_str(), exec_list(words).data()), "cannot start the stage");
}

[[noreturn]] void call_gate(const std::string& folder, void (*work)(const Channel& gate)) {
  std::vector<std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) variables.emplace_back(*entry);
  const Channel door(knock(folder + "/" + door_name));
  door.send(protocol::ready, 0, {memory_file(nul_terminated(variables)).get()});
  const std::optional<Message> answer = door.receive();
  if (!answer) throw std::runtime_error("the gate has gone");
  ::setsid();  // For the command's terminal. Most runtimes have done it already.
  run_stage(std::to_string(answer->files.at(0).get()).c_str(), work);
}

void serve_as_visitor(const Channel& gate) {
  const Channel socket_requests = lock_down(gate);
  checked(::prctl(PR_SET_DUMPABLE, 0), "cannot make the stage non-dumpable");
  serve_job_among_others(gate, socket_requests);
}

}  // namespace

std::vector<std::string> first_process_words(unsigned user) {
  return words_for(kit_folder, entry_flag, std::to_string(user));
}

std::vector<std::string> visitor_words(const std::string& folder) { return words_for(folder, visitor_flag, folder); }

void become_stage_if_asked(int argc, char** argv) try {
  if (argc != 3) return;
  const std::string_view flag = argv[1];
  if (flag == visitor_flag) call_gate(argv[2], serve_as_visitor);
  // Anywhere else, the stage's last act would kill all of the user's processes.
  if (flag == entry_flag && ::getpid() == 1) enter(argv[2]);
  if (flag == stage_flag && ::getpid() == 1) call_gate(argv[2], serve_as_first_process);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  ::_exit(run_status::postern_failed);
}

}  // namespace postern::sandbox::container
