// The hub's layer. Its text comes out of a rule set, not from this machine's files, and is named as in
// `hub:/main.gate`.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>

#include "policy/compile/gather.h"

namespace postern::policy {

struct HubText {
  std::string entry;   // The file that is loaded, if there is one.
  std::string roster;  // The `approver` statements for the hub's people.
  // Gives a file by its path from the entry's folder. Like a FileReader, it throws grammar::BadValue.
  std::function<std::string(const std::string& name, std::size_t limit)> read;
};

LayerText gather_hub(const HubText& text, grammar::Diagnostics& diagnostics);

// Where a logged-in gate gets its rule set. It may be used from any thread.
class HubSource {
 public:
  virtual ~HubSource() = default;

  // It changes when the rule set does.
  virtual std::filesystem::path file() const = 0;
  // Throws std::runtime_error unless the rule set is there, and signed.
  virtual HubText read() const = 0;
  // Of the rule set that `read` gave last.
  virtual std::uint64_t last_serial() const = 0;
};

}  // namespace postern::policy
