// Any bytes as the body of a push: once a start of them gives refs, the whole gives the same ones.
#include <algorithm>

#include "fuzz/target.h"
#include "gateway/inspect/push.h"
#include "grammar/text/diagnostic.h"

void try_input(std::string_view input) {
  using namespace postern::gateway::inspect;
  const std::string coding = input.starts_with('\x1f') ? "gzip" : "";
  std::optional<Push> early;
  std::optional<Push> whole;
  try {
    early = read_push({.bytes = input.substr(0, input.size() - input.size() / 4),
                       .coding = coding,
                       .limit = 65536,
                       .is_whole = false});
    whole = read_push({.bytes = input, .coding = coding, .limit = 65536});
  } catch (const postern::grammar::BadValue&) {
    return require(!early);
  }
  require(whole &&
          (!early || std::ranges::equal(early->updates, whole->updates, {}, &RefUpdate::ref, &RefUpdate::ref)));
  require(rejection_report(*whole, std::vector<std::string>(whole->updates.size(), "no"), "").ends_with("0000"));
}
