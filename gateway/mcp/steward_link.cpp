#include "gateway/mcp/steward_link.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "grammar/text/text.h"
#include "sandbox/os/io.h"
#include "sandbox/os/thread.h"

namespace postern::gateway::mcp {
namespace {

namespace steward = sandbox::steward;
using sandbox::Fd;

constexpr const char* has_ended = "the environment has ended";
constexpr const char* is_silent = "the environment has stopped answering";
constexpr const char* is_garbled = "the environment has sent something garbled";
constexpr std::size_t max_reason_bytes = 1000;

void join_by_pipe(Fd& reader, Fd& writer) {
  sandbox::PipeEnds ends = sandbox::make_pipe();
  reader = std::move(ends.reader);
  writer = std::move(ends.writer);
}

std::string first_words_of(const Fd& pipe) {
  if (!sandbox::becomes_readable(pipe.get(), std::chrono::seconds(1))) return {};
  std::string text(max_reason_bytes, '\0');
  text.resize(std::max<ssize_t>(::read(pipe.get(), text.data(), text.size()), 0));
  if (text.ends_with('\n')) text.pop_back();
  return text.empty() ? "" : "\n  " + grammar::printable(text);
}

}  // namespace

StewardLink::StewardLink(sandbox::Confinement& confinement, const sandbox::Invocation& invocation)
    : lost_(sandbox::checked(::eventfd(0, EFD_CLOEXEC), "cannot start the environment")) {
  sandbox::Streams streams;
  join_by_pipe(streams.files[0], to_steward_);
  join_by_pipe(from_steward_, streams.files[1]);
  join_by_pipe(complaints_, streams.files[2]);
  sandbox::make_nonblocking(to_steward_);
  confinement.start(invocation, std::move(streams));

  Request greeting{steward::greeting_id, awaited_[steward::greeting_id].get_future()};
  receiver_ = sandbox::start_without_signals([this] { receive(); });
  try {
    if (await(greeting) != Message{steward::version}) throw std::runtime_error("it runs another version of Postern");
  } catch (const std::exception& error) {
    lose(has_ended);
    receiver_.join();
    throw std::runtime_error(
        fmt::format("cannot serve calls in the environment: {}{}", error.what(), first_words_of(complaints_)));
  }
}

StewardLink::~StewardLink() {
  lose(has_ended);
  receiver_.join();
}

StewardLink::Request StewardLink::send(Message message) {
  Request request;
  {
    const std::lock_guard lock(mutex_);
    request.id = std::to_string(++sent_);
    std::promise<Message> promise;
    request.reply = promise.get_future();
    if (cause_) {
      promise.set_exception(std::make_exception_ptr(EnvironmentLost(*cause_)));
      return request;
    }
    awaited_.emplace(request.id, std::move(promise));
  }
  message.insert(message.begin(), request.id);
  transmit(steward::framed(message));
  return request;
}

void StewardLink::transmit(std::string_view frame) {
  const std::lock_guard lock(writing_);
  const Clock::time_point deadline = Clock::now() + patience;
  while (!frame.empty()) {
    const ssize_t written = ::write(to_steward_.get(), frame.data(), frame.size());
    if (written >= 0) {
      frame.remove_prefix(written);
      continue;
    }
    if (errno != EAGAIN) return lose(has_ended);
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
    std::array<pollfd, 2> watched{{{to_steward_.get(), POLLOUT, 0}, {lost_.get(), POLLIN, 0}}};
    if (left > 0) ::poll(watched.data(), watched.size(), static_cast<int>(left));
    if (left <= 0 || watched[1].revents != 0) return lose(is_silent);
  }
}

StewardLink::Message StewardLink::await(Request& request, std::optional<Clock::duration> limit) {
  if (limit && request.reply.wait_for(*limit) != std::future_status::ready) lose(is_silent);
  Message reply = request.reply.get();
  if (reply[1] == steward::failed && reply.size() == 3) {
    throw RequestFailed(grammar::printable(reply[2].substr(0, max_reason_bytes)));
  }
  if (reply[1] != steward::done) lose_as_garbled();
  reply.erase(reply.begin(), reply.begin() + 2);
  return reply;
}

StewardLink::Message StewardLink::ask(Message message) {
  Request request = send(std::move(message));
  return await(request);
}

void StewardLink::lose(const std::string& cause) {
  const std::lock_guard lock(mutex_);
  if (cause_) return;
  cause_ = cause;
  ::eventfd_write(lost_.get(), 1);
  for (auto& [id, promise] : awaited_) promise.set_exception(std::make_exception_ptr(EnvironmentLost(cause)));
  awaited_.clear();
}

bool StewardLink::is_lost() const { return sandbox::becomes_readable(lost_.get(), {}); }

void StewardLink::lose_as_garbled() {
  lose(is_garbled);
  throw EnvironmentLost(is_garbled);
}

void StewardLink::receive() try {
  steward::MessageReader replies;
  std::string block(std::size_t{64} * 1024, '\0');
  std::array<pollfd, 2> watched{{{from_steward_.get(), POLLIN, 0}, {lost_.get(), POLLIN, 0}}};
  while (::poll(watched.data(), watched.size(), -1) > 0 && watched[1].revents == 0) {
    const ssize_t count = ::read(from_steward_.get(), block.data(), block.size());
    if (count <= 0) break;
    replies.feed({block.data(), static_cast<std::size_t>(count)});
    while (std::optional<Message> reply = replies.next()) deliver(std::move(*reply));
  }
  lose(has_ended);
} catch (const std::exception&) {
  lose(is_garbled);
}

void StewardLink::deliver(Message reply) {
  const std::lock_guard lock(mutex_);
  auto awaited = awaited_.extract(reply[0]);
  if (!awaited) throw std::runtime_error("a reply answers no request");
  awaited.mapped().set_value(std::move(reply));
}

}  // namespace postern::gateway::mcp
