// Any bytes give either a tree whose ranges lie in the text, or a failure that is safe to print. What parses for `sh`
// is the same tree for bash.
#include <algorithm>
#include <string>

#include "fuzz/target.h"
#include "grammar/shell/parse.h"
#include "grammar/text/text.h"
#include "tests/grammar/shell/printer.h"

namespace {

using namespace postern::grammar;

bool is_sound(const std::string& text) {
  const auto result = shell::parse(text);
  const auto portable = shell::parse(text, shell::Dialect::sh);
  const auto* portable_list = std::get_if<shell::List>(&portable);
  if (const auto* failure = std::get_if<shell::Failure>(&result)) {
    return portable_list == nullptr && failure->offset <= text.size() && !find_invalid_utf8(failure->message) &&
           failure->message.find_first_of("\x1b\r\n") == std::string::npos;
  }
  const auto& list = std::get<shell::List>(result);
  return (portable_list == nullptr || *portable_list == list) &&
         std::ranges::all_of(shell::testing::print(list).ranges,
                             [&](shell::Range range) { return range.begin <= range.end && range.end <= text.size(); });
}

}  // namespace

void try_input(std::string_view input) { require(is_sound(std::string(input))); }
