#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "gateway/gate/gate.h"

namespace postern::gateway {

// What the exec guard knows of the shell text that the gate has admitted. To approve a text is to approve the asked
// commands that stand in it, each for one start. Every method may be called from any thread.
class ApprovedText {
 public:
  struct Text {
    std::vector<std::string> shell;      // The words that start it, unless it is the run's own command.
    std::shared_ptr<const Grant> grant;  // Null if nobody was asked. Then there are no commands.
    std::vector<policy::ExecAction> commands;
  };

  std::uint64_t add(Text text);
  // Takes what `add` gave, once the text has ended.
  void remove(std::uint64_t number);

  // Whether this is the one start of a text's shell, on which the gate has already ruled.
  bool take_shell(const std::vector<policy::ExecAction>& programs);
  // Lets the ruling through if it asks about one of the commands that has not started yet.
  void apply(const Gate& gate, const Rulebook& rulebook, Ruling& ruling);

 private:
  std::mutex mutex_;
  std::map<std::uint64_t, Text> texts_;
  std::uint64_t added_ = 0;
};

}  // namespace postern::gateway
