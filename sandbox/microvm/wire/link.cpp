#include "sandbox/microvm/wire/link.h"

#include <sys/eventfd.h>

#include <utility>

#include "sandbox/os/io.h"

namespace postern::sandbox::microvm {
namespace {

// While more than this is unsent, no stream is read, so that a signal or an answer does not wait behind much data.
constexpr std::size_t comfortable_backlog = std::size_t{128} * 1024;
// Only a side that keeps asking and never reads the answers brings it this far.
constexpr std::size_t max_backlog = std::size_t{64} * 1024 * 1024;

}  // namespace

Link::Link(Fd wire)
    : wire_(std::move(wire)),
      incoming_(max_payload, '\0'),
      wake_(checked(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "cannot wait")) {
  make_nonblocking(wire_);
  watch(wake_.get(), [this] { run_posted(); });
}

void Link::post(Job job) {
  const std::lock_guard lock(mutex_);
  posted_.push_back(std::move(job));
  ::eventfd_write(wake_.get(), 1);
}

void Link::run_posted() {
  std::unique_lock lock(mutex_);
  eventfd_t count = 0;
  ::eventfd_read(wake_.get(), &count);
  const std::vector<Job> jobs = std::exchange(posted_, {});
  lock.unlock();
  for (const Job& job : jobs) job();
}

void Link::carry(std::uint32_t id, Fd file, Flow flow) {
  if (!file || is_full()) return send({FrameKind::end, id, 1});
  if (!strands_.try_emplace(id, id, std::move(file), flow).second) throw WireError("a stream was opened twice");
}

void Link::watch(int fd, Job job) {
  if (job) {
    watches_[fd] = {std::move(job)};
  } else {
    watches_.erase(fd);
  }
}

void Link::watch_listener(int fd, Job job) { watches_[fd] = {std::move(job), true}; }

bool Link::turn(const std::function<void(const Frame&)>& handle, int timeout_ms) {
  if (!flush()) return false;
  std::vector<pollfd> polled{{wire_.get(), static_cast<short>(unsent_.empty() ? POLLIN : POLLIN | POLLOUT)}};
  polled.reserve(1 + strands_.size() + watches_.size());
  for (const auto& [id, strand] : strands_) polled.push_back(strand.interest(unsent_.size() < comfortable_backlog));
  for (const auto& [fd, watch] : watches_) polled.push_back({watch.needs_room && is_full() ? -1 : fd, POLLIN});
  checked(TEMP_FAILURE_RETRY(::poll(polled.data(), polled.size(), timeout_ms)), "cannot wait");

  auto next = polled.begin() + 1;
  for (auto& [id, strand] : strands_) strand.advance(*next++, unsent_);
  for (; next != polled.end(); ++next) {
    const auto found = next->revents != 0 ? watches_.find(next->fd) : watches_.end();
    if (found != watches_.end()) Job(found->second.job)();  // A copy, since it may end its own watch.
  }
  const bool is_open = (polled.front().revents & ~POLLOUT) == 0 || receive(handle);
  std::erase_if(strands_, [](const auto& entry) { return entry.second.is_finished(); });
  return is_open;
}

bool Link::receive(const std::function<void(const Frame&)>& handle) {
  std::size_t size = 0;
  // A guest's port gives a page at a time.
  while (size < incoming_.size()) {
    const ssize_t more = ::read(wire_.get(), incoming_.data() + size, incoming_.size() - size);
    if (more <= 0 && size == 0) return more < 0 && (errno == EAGAIN || errno == EINTR);
    if (more <= 0) break;
    size += more;
  }
  reader_.feed(std::string_view(incoming_).substr(0, size));
  while (const std::optional<Frame> frame = reader_.next()) {
    if (frame->kind > FrameKind::stop) {
      handle(*frame);
    } else if (const auto found = strands_.find(frame->id); found != strands_.end()) {
      found->second.receive(*frame, unsent_);  // Otherwise it has crossed our own end of the stream.
    }
  }
  return true;
}

bool Link::flush() {
  std::size_t sent = 0;
  while (sent < unsent_.size()) {
    const ssize_t size = ::write(wire_.get(), unsent_.data() + sent, unsent_.size() - sent);
    if (size < 0 && errno != EAGAIN && errno != EINTR) return false;
    if (size <= 0) break;
    sent += size;
  }
  unsent_.erase(0, sent);
  if (unsent_.size() > max_backlog) throw WireError("the answers to its messages are not being read");
  return true;
}

}  // namespace postern::sandbox::microvm
