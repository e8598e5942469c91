#include "gateway/mcp/server.h"

#include <filesystem>
#include <functional>
#include <set>
#include <stdexcept>

#include "gateway/mcp/briefing.h"
#include "gateway/mcp/jobs.h"
#include "gateway/mcp/refused_hosts.h"
#include "gateway/mcp/session.h"
#include "gateway/shell_tool/shell_tool.h"
#include "policy/query/file_system.h"
#include "sandbox/guest/guest.h"

namespace postern::gateway::mcp {
namespace {

std::vector<std::filesystem::path> inputs_of(const policy::Loaded& loaded) {
  std::vector<std::filesystem::path> inputs = loaded.files;
  inputs.insert(inputs.end(), loaded.other_inputs.begin(), loaded.other_inputs.end());
  return inputs;
}

// Those that are there at all.
std::vector<std::string> names_inside(const Enclosure& enclosure, const std::vector<std::filesystem::path>& paths) {
  const sandbox::Guest* const guest = enclosure.guest();
  std::vector<std::string> names;
  for (const std::filesystem::path& path : paths) {
    const std::string real = policy::follow_links(policy::real_file_system(), path.string()).back();
    if (const auto name = guest != nullptr ? guest->to_guest(real) : std::optional(real)) names.push_back(*name);
  }
  return names;
}

OwnFiles own_files(const Enclosure& enclosure, const policy::Places& places, const policy::Loaded& loaded) {
  if (enclosure.files() != nullptr) return {};
  return {.hidden = names_inside(enclosure, {places.state}), .read_only = names_inside(enclosure, inputs_of(loaded))};
}

class Server {
 public:
  Server(const policy::Places& places, policy::Loaded loaded, RunOptions options, std::string version)
      : places_(places), loaded_(std::move(loaded)), options_(std::move(options)), version_(std::move(version)) {
    options_.tty = sandbox::TtyChoice::no;
    options_.attend = std::bind_front(&Server::attend, this);
    options_.gate.on_refused_host = std::bind_front(&RefusedHosts::add, &refused_hosts_);
    options_.gate.command_could_write = [this](const std::filesystem::path& file) { return exposed_.contains(file); };
  }

  int serve() {
    while (true) {
      const policy::Loaded loaded = loaded_;
      const int status = run_confined(places_, loaded, options_);
      if (!is_environment_lost_) return status;
      say_on_stderr("the environment has ended; the next request starts a new one");
      if (!await_request()) return client_.exit_status().value_or(status);
      briefing_.note_new_environment();
    }
  }

 private:
  int attend(const StandingRun& run) {
    sandbox::Invocation invocation = run.invocation;
    invocation.words = run.enclosure.own_program();
    invocation.words.emplace_back(sandbox::steward::flag);
    sandbox::Confinement& confinement = run.enclosure.confinement();
    StewardLink steward(confinement, invocation);
    Environment environment{.gate = run.gate,
                            .texts = run.texts,
                            .steward = steward,
                            .briefing = briefing_,
                            .jobs = jobs_,
                            .refused_hosts = refused_hosts_,
                            .wall = run.enclosure.wall(),
                            .has_mounts = run.enclosure.files() != nullptr,
                            .roots = run.roots,
                            .search_path = search_path_in(invocation),
                            .own_files = own_files(run.enclosure, places_, loaded_),
                            .vault = options_.proxy.vault};
    {
      Session session(client_, environment, version_);
      if (first_request_) session.take(std::exchange(first_request_, std::nullopt).value());
      is_environment_lost_ = !session.serve(confinement.events());
    }
    if (!is_environment_lost_) return client_.exit_status().value_or(0);
    carry_policy_over(run);
    return sandbox::run_status::postern_failed;
  }

  // A command can end its environment, so that must not be a way to have an edited policy trusted, or to shed one.
  void carry_policy_over(const StandingRun& run) {
    const std::shared_ptr<const Rulebook> rulebook = run.gate.rulebook();
    if (rulebook->policies().size() > 1) {
      throw std::runtime_error(
          "the environment has ended, and no new one starts: a changed policy could only tighten the old one, and a "
          "run begins with one policy. Read the policy's files, then start the server again.");
    }
    loaded_.policy = rulebook->policies().front()->ir;
    for (const std::filesystem::path& file : inputs_of(loaded_)) {
      if (run.enclosure.could_have_written(file)) exposed_.insert(file);
    }
  }

  bool await_request() {
    while (!client_.exit_status()) {
      while (std::optional<Incoming> message = client_.next()) {
        if (message->kind == Incoming::Kind::ignored || message->kind == Incoming::Kind::cancel) continue;
        first_request_ = std::move(message);
        return true;
      }
      if (client_.has_said_all()) break;
      client_.wait({}, -1);
    }
    return false;
  }

  const policy::Places& places_;
  policy::Loaded loaded_;
  RunOptions options_;
  std::string version_;
  Client client_;
  Briefing briefing_;
  RefusedHosts refused_hosts_;
  Jobs jobs_;

  bool is_environment_lost_ = false;
  std::optional<Incoming> first_request_;
  std::set<std::filesystem::path> exposed_;  // Policy files that a command of an earlier run could have written.
};

}  // namespace

int serve(const policy::Places& places, policy::Loaded loaded, RunOptions options, const std::string& version) {
  return Server(places, std::move(loaded), std::move(options), version).serve();
}

}  // namespace postern::gateway::mcp
