#include "gateway/hooks/relay/desk.h"

#include <sys/socket.h>

#include <algorithm>
#include <stdexcept>

#include <climits>
#include <fmt/core.h>

#include "gateway/hooks/judging/settle.h"
#include "gateway/hub/client/link.h"
#include "sandbox/os/remote_files.h"
#include "sandbox/os/thread.h"

namespace postern::gateway {
namespace {

[[noreturn]] void refuse_message() { throw std::runtime_error("the hook sent what no hook sends"); }

// The sandbox's files, by the hook's word.
sandbox::RemoteFiles files_behind(HookLink& link) {
  return sandbox::RemoteFiles([&link](std::string_view question, const std::string& path) {
    link.send({std::string(question), path});
    HookLink::Message answer = link.receive();
    // A walk keeps each entry's whole path.
    if (question == sandbox::file_question::entries) link.charge(answer.size() * path.size());
    return answer;
  });
}

}  // namespace

HookDesk::HookDesk(Gate& gate, Recorder& recorder, policy::Roots roots)
    : gate_(gate), recorder_(recorder), roots_(std::move(roots)) {}

HookDesk::~HookDesk() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    for (const int socket : served_) ::shutdown(socket, SHUT_RDWR);
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void HookDesk::take(sandbox::Fd socket) {
  const std::lock_guard lock(mutex_);
  if (waiting_.size() >= max_waiting) return;
  if (threads_.size() < max_threads && threads_.size() <= served_.size() + waiting_.size()) {
    threads_.push_back(sandbox::start_without_signals([this] { work(); }));
  }
  waiting_.push_back({std::move(socket), HookLink::Clock::now() + patience});
  changed_.notify_one();
}

std::optional<std::string> HookDesk::warning() {
  const std::optional<Agent> agent = find_agent(gate_.agent() == "cursor-agent" ? "cursor" : gate_.agent());
  const bool has_tool_rules = std::ranges::any_of(gate_.first_policy()->ir->rules(), [](const policy::Rule& rule) {
    return rule.kind == policy::RuleKind::tool && rule.verdict != policy::Verdict::allow;
  });
  const std::lock_guard lock(mutex_);
  if (!agent || !has_tool_rules || !threads_.empty()) return std::nullopt;
  return fmt::format("no hook reported a tool call, so the `tool` rules had no effect; see `postern hook {} --install`",
                     name_of(*agent));
}

void HookDesk::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return stopping_ || !waiting_.empty(); });
    if (stopping_) return;
    const Visitor visitor = std::move(waiting_.front());
    waiting_.pop_front();
    served_.insert(visitor.socket.get());
    lock.unlock();
    serve(visitor);
    lock.lock();
    served_.erase(visitor.socket.get());
  }
}

void HookDesk::serve(const Visitor& visitor) {
  HookLink link(visitor.socket.get(), visitor.deadline);
  HookLink::Message last;
  try {
    const HookAnswer answer = converse(link);
    last = {std::string(name_of(answer.verdict)), answer.reason};
  } catch (const std::exception& error) {
    last = {std::string(relay::failure), error.what()};
  }
  try {
    link.send(last);
  } catch (const std::exception&) {
    return;  // A hook that gets no answer blocks its call.
  }
}

HookAnswer HookDesk::converse(HookLink& link) {
  link.send({std::string(relay::version)});
  const HookLink::Message request = link.receive();
  if (request.size() != 3 || request[0].size() > NAME_MAX) refuse_message();
  ToolCall call = read_tool_call(parse_agent(request[0]), request[2]);
  if (const auto lockout = gate_.hub_link() ? gate_.hub_link()->lockout() : std::nullopt) call.problem = lockout->cause;
  const sandbox::RemoteFiles files = files_behind(link);
  const std::shared_ptr<const Rulebook> rulebook = gate_.rulebook();
  return settle(call, {*rulebook, recorder_, gate_.agent(), {files, roots_, request[1], policy::now()}, true});
}

}  // namespace postern::gateway
