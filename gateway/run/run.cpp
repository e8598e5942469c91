#include "gateway/run/run.h"

#include <algorithm>
#include <csignal>
#include <functional>
#include <future>

#include <fmt/core.h>

#include "gateway/credentials/variables.h"
#include "gateway/gate/enforcement.h"
#include "gateway/guard/guard.h"
#include "gateway/hooks/relay/desk.h"
#include "gateway/hub/client/dispatch.h"
#include "gateway/run/client_trust.h"
#include "gateway/run/passages.h"
#include "gateway/run/preflight.h"
#include "gateway/witness/courier.h"
#include "grammar/text/text.h"
#include "policy/ir/time.h"
#include "sandbox/guest/guest.h"

namespace postern::gateway {
namespace {

void say(const std::string& message) { sandbox::write_to_user(fmt::format("postern: {}\n", message)); }

// The write goes on while the caller does something else.
std::future<Recorded> begin_writing(Recorder& recorder, Record record) {
  auto promise = std::make_shared<std::promise<Recorded>>();
  recorder.append(std::move(record), [promise](Recorded recorded) { promise->set_value(std::move(recorded)); });
  return promise->get_future();
}

std::optional<std::string> failure_of(const Recorded& recorded) {
  const auto* failure = std::get_if<WriteFailure>(&recorded);
  return failure != nullptr ? std::optional(failure->cause) : std::nullopt;
}

EndRecord end_record(int status, const std::vector<sandbox::Incident>& incidents) {
  EndRecord end{.exit_status = status};
  for (const sandbox::Incident& incident : incidents) {
    FileIncident& entry = end.incidents.emplace_back(FileIncident{.kind = std::string(incident.name())});
    (incident.has_path() ? entry.path : entry.cause) = incident.subject;
  }
  return end;
}

void say_incidents(const std::vector<sandbox::Incident>& incidents) {
  constexpr std::size_t most = 40;
  for (std::size_t i = 0; i < std::min(most, incidents.size()); ++i) say(incidents[i].message());
  if (incidents.size() > most)
    say(fmt::format("and {} more: see `postern audit list --json`", incidents.size() - most));
}

// Members are made in the order that lets bubblewrap work while the log is opened and written.
class Run {
 public:
  Run(const policy::Places& places, const policy::Loaded& loaded, RunOptions options)
      : options_(std::move(options)),
        roots_(places.roots),
        preflight_(places, loaded, options_.gate.agent),
        attendant_(options_.tty, options_.limits),
        enclosure_(preflight_, options_.backend, options_.confine),
        recorder_(places.state),
        courier_(places.state, *loaded.policy, say),
        dispatch_(places.state, say),
        gate_(recorder_, places, loaded, gate_options()),
        start_(begin_writing(recorder_, StartRecord{.agent = gate_.agent(),
                                                    .command = options_.command,
                                                    .workspace = places.roots.workspace,
                                                    .backend = enclosure_.backend(),
                                                    .policy = gate_.first_policy(),
                                                    .enforced_by = enforcers(*loaded.policy, enclosure_.wall()),
                                                    .requester = gate_.requester(),
                                                    .published = inside_ports(options_.published)})) {}

  int execute() {
    int status = sandbox::run_status::postern_failed;
    try {
      status = serve_command();
    } catch (...) {
      finish(status);
      throw;
    }
    finish(status);
    return status;
  }

  std::optional<sandbox::Reach> interrupt() const { return attendant_.interrupt(); }

 private:
  GateOptions gate_options() {
    GateOptions options = options_.gate;
    options.say = say;
    options.announce = [this](const std::string& text) { attendant_.announce(fmt::format("postern: {}\n", text)); };
    options.could_be_planted = [this](const std::string& path) { return preflight_.could_be_planted(path); };
    options.has_mounts = enclosure_.files() != nullptr;
    options.command_could_write = [this](const std::filesystem::path& file) {
      return enclosure_.could_have_written(file) || options_.gate.command_could_write(file);
    };
    return options;
  }

  GuardOptions guard_options() {
    const sandbox::OutputMeter* meter = attendant_.meter();
    return {.first_is_admitted = options_.admit_command || options_.attend,
            .pipe_to_user = meter != nullptr ? std::optional(meter->error_pipe()) : std::nullopt,
            .locked_git_config = [this](const std::string& folder) { return enclosure_.locked_git_config(folder); },
            .approved_text = &approved_text_};
  }

  void report_limits() {
    if (sandbox::OutputMeter* meter = attendant_.meter()) sandbox::write_to_user(meter->finish());
    if (attendant_.has_timed_out()) say("timed out after " + policy::duration_text(*options_.limits.time));
  }

  int serve_command() {
    sandbox::Listeners listeners = enclosure_.await_ready();
    sandbox::Confinement& confinement = enclosure_.confinement();
    const sandbox::Guest* const guest = enclosure_.guest();
    const policy::Roots& roots = guest != nullptr ? guest->roots : roots_;
    ClientTrust::Provision trust = trust_.provide(enclosure_.given_folder());
    options_.proxy.authority = std::move(trust.authority);
    options_.variables.merge(trust.variables);
    sandbox::Invocation invocation{
        .words = options_.command,
        .environment = preflight_.environment(options_.variables, options_.proxy.map, listeners.host_port, guest),
        .directory = preflight_.directory(guest),
        .files = std::move(trust.files)};
    trust.add_java_option(invocation.environment);
    if (const auto& vault = options_.proxy.vault) {
      invocation.environment = with_placeholders(invocation.environment, *vault, *gate_.first_policy()->ir);
    }
    if (enclosure_.has_wall()) {
      options_.proxy.sandbox_socket = [&confinement](int family) { return confinement.open_socket(family); };
    }
    Passages passages(enclosure_, *gate_.first_policy()->ir, options_.published);
    options_.proxy.captured_ports = passages.captured_ports();
    HookDesk hooks(gate_, recorder_, roots);
    options_.proxy.take_hook = [&hooks](sandbox::Fd socket) { hooks.take(std::move(socket)); };
    const Proxy proxy(gate_, std::move(listeners.network), options_.proxy);
    const std::unique_ptr<Capture> capture = passages.capture(std::bind_front(&Proxy::adopt, &proxy));
    std::optional<ExecGuard> guard;
    if (listeners.execs) {
      sandbox::ExecListener held(std::move(listeners.execs), std::move(listeners.sockets));
      guard.emplace(gate_, std::move(held), roots, unseen_refusals_, guard_options());
    } else if (listeners.remote_execs) {
      guard.emplace(gate_, listeners.remote_execs, roots, unseen_refusals_, guard_options());
    }
    if (const std::optional<std::string> cause = failure_of(start_.get())) {
      throw std::runtime_error("the command was not started, because that cannot be recorded: " + *cause);
    }
    if (options_.admit_command && !options_.admit_command(gate_, invocation, enclosure_, approved_text_)) {
      return sandbox::run_status::cannot_execute;
    }
    if (!options_.gate.quiet) {
      for (const std::string& warning : enclosure_.warnings()) say(warning);
    }
    if (const std::string greeting = enclosure_.fallback_notice().value_or(options_.greeting); !greeting.empty()) {
      say(greeting);
    }
    if (!options_.gate.quiet) std::ranges::for_each(passages.notices(), say);
    if (options_.attend) return options_.attend({gate_, enclosure_, approved_text_, invocation, roots});
    const int status = attendant_.attend(confinement, invocation);
    // Outside a sandbox, hooks do not call the gate.
    if (const auto warning = hooks.warning(); warning && enclosure_.has_wall() && !options_.admit_command)
      say(*warning);
    return status;
  }

  void finish(int status) {
    gate_.end_approvals();
    std::vector<sandbox::Incident> incidents;
    if (sandbox::FileWall* files = enclosure_.files()) incidents = files->incidents();
    std::future<Recorded> end;
    if (!failure_of(start_.get())) end = begin_writing(recorder_, end_record(status, incidents));
    enclosure_.close();
    report_limits();

    say_incidents(incidents);
    sandbox::write_to_user(unseen_refusals_.summary() + options_.frame_refused_hosts(gate_.summary()));
    if (const std::optional<std::string> cause = end.valid() ? failure_of(end.get()) : std::nullopt) {
      say("the end of this run cannot be recorded: " + grammar::printable(*cause));
    }
  }

  RunOptions options_;
  policy::Roots roots_;
  Preflight preflight_;
  ClientTrust trust_;
  sandbox::Attendant attendant_;
  Enclosure enclosure_;
  Recorder recorder_;
  Courier courier_;
  hub::Dispatch dispatch_;
  Gate gate_;
  ApprovedText approved_text_;
  RefusalTally unseen_refusals_{"program", "whose error output went elsewhere"};
  std::shared_future<Recorded> start_;
};

}  // namespace

int run_confined(const policy::Places& places, const policy::Loaded& loaded, RunOptions options) {
  require_usable_workspace(places.roots);
  options.gate.require_usable(*loaded.policy);
  if (!options.published.empty() && loaded.policy->settings().fully_sealed()) {
    throw std::runtime_error("the policy sets `sealed = true`, which refuses --publish");
  }

  std::optional<Run> run(std::in_place, places, loaded, std::move(options));
  const int status = run->execute();
  const std::optional<sandbox::Reach> interrupt = run->interrupt();
  run.reset();
  // A shell goes on with its script or loop unless Ctrl-C killed its child, so Postern must die as the command did.
  if (interrupt) sandbox::yield_to_signal(SIGINT, *interrupt);
  return status;
}

}  // namespace postern::gateway
