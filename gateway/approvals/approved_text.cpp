#include "gateway/approvals/approved_text.h"

#include <algorithm>

namespace postern::gateway {

std::uint64_t ApprovedText::add(Text text) {
  const std::lock_guard lock(mutex_);
  texts_.emplace(++added_, std::move(text));
  return added_;
}

void ApprovedText::remove(std::uint64_t number) {
  const std::lock_guard lock(mutex_);
  texts_.erase(number);
}

bool ApprovedText::take_shell(const std::vector<policy::ExecAction>& programs) {
  if (programs.size() != 1) return false;
  const std::lock_guard lock(mutex_);
  for (auto& [number, text] : texts_) {
    if (text.shell.empty() || text.shell != programs.front().words) continue;
    text.shell.clear();
    return true;
  }
  return false;
}

void ApprovedText::apply(const Gate& gate, const Rulebook& rulebook, Ruling& ruling) {
  if (!needs_approval(ruling)) return;
  const auto& words = std::get<policy::ExecAction>(ruling.action.subject).words;
  const std::lock_guard lock(mutex_);
  for (auto& [number, text] : texts_) {
    const auto command = std::ranges::find(text.commands, words, &policy::ExecAction::words);
    if (command == text.commands.end()) continue;
    gate.apply(*text.grant, rulebook, ruling);
    if (!ruling.approval) continue;
    text.commands.erase(command);
    return;
  }
}

}  // namespace postern::gateway
