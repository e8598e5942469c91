#include "sandbox/microvm/host/guest_execs.h"

#include <sys/eventfd.h>

#include <array>
#include <utility>

#include "sandbox/microvm/wire/payloads.h"

namespace postern::sandbox::microvm {

GuestExecs::GuestExecs(std::shared_ptr<Link> link)
    : link_(std::move(link)), news_(checked(::eventfd(0, EFD_CLOEXEC | EFD_SEMAPHORE), "cannot wait")) {}

void GuestExecs::take(const Frame& question) {
  const std::lock_guard lock(mutex_);
  // With a number used twice, the answer to one question could be taken for another's.
  if (question.id <= std::exchange(last_id_, question.id)) throw WireError("questions are out of order");
  if (questions_.size() >= max_questions || bytes_ + question.payload.size() > max_bytes) {
    return link_->send({FrameKind::answer, question.id, EAGAIN});
  }
  bytes_ += question.payload.size();
  questions_[question.id] = {std::make_shared<const Frame>(question)};
  fresh_.push_back(question.id);
  ::eventfd_write(news_.get(), 1);
}

void GuestExecs::withdraw(std::uint32_t id) {
  const std::lock_guard lock(mutex_);
  if (const auto found = questions_.find(id); found != questions_.end()) found->second.is_withdrawn = true;
}

void GuestExecs::withdraw_all() {
  const std::lock_guard lock(mutex_);
  for (auto& [id, question] : questions_) question.is_withdrawn = true;
}

std::optional<ExecCall> GuestExecs::next(int stop) {
  std::array<pollfd, 2> watched{{{.fd = news_.get(), .events = POLLIN}, {.fd = stop, .events = POLLIN}}};
  checked(TEMP_FAILURE_RETRY(::poll(watched.data(), watched.size(), -1)), "cannot wait");
  eventfd_t one = 0;
  if (watched[1].revents != 0 || ::eventfd_read(news_.get(), &one) != 0) return std::nullopt;
  const std::lock_guard lock(mutex_);
  ExecCall call;
  call.id = fresh_.front();
  fresh_.pop_front();
  return call;
}

ExecAttempt GuestExecs::inspect(const ExecCall& call) {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<const Frame> frame = questions_.at(call.id).frame;
  lock.unlock();
  constexpr std::size_t longest_excuse = 500;
  if ((frame->number & exec_flags::is_unknown) != 0) throw std::runtime_error(frame->payload.substr(0, longest_excuse));
  return read_attempt(frame->payload);
}

bool GuestExecs::is_waiting(const ExecCall& call) {
  const std::lock_guard lock(mutex_);
  const auto found = questions_.find(call.id);
  if (found == questions_.end()) return false;
  if (!found->second.is_withdrawn) return true;
  forget(found);
  return false;
}

bool GuestExecs::tell(const ExecCall& call, std::string_view text) {
  const std::lock_guard lock(mutex_);
  const auto found = questions_.find(call.id);
  if (found == questions_.end()) return false;
  const Frame& question = *found->second.frame;
  send({FrameKind::tell, question.id, 0, std::string(text.substr(0, max_payload))});
  return (question.number & exec_flags::is_heard) != 0;
}

void GuestExecs::answer(const ExecCall& call, int error) {
  const std::lock_guard lock(mutex_);
  const auto found = questions_.find(call.id);
  if (found == questions_.end()) return;
  send({FrameKind::answer, found->second.frame->id, static_cast<std::uint32_t>(error)});
  forget(found);
}

void GuestExecs::forget(Questions::iterator question) {
  bytes_ -= question->second.frame->payload.size();
  questions_.erase(question);
}

void GuestExecs::send(Frame frame) {
  link_->post([link = link_.get(), frame = std::move(frame)] { link->send(frame); });
}

}  // namespace postern::sandbox::microvm
