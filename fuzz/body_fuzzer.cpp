// A line each for the Content-Type, the Content-Encoding and the query, then a body. Reading them never throws, gives
// only what was asked for, and says why whenever something stands for every value. The same bytes are also read as a
// push.
#include <algorithm>

#include "fuzz/target.h"
#include "gateway/inspect/push.h"
#include "gateway/inspect/readings.h"
#include "grammar/text/diagnostic.h"

namespace {

using namespace postern::gateway::inspect;

// Once a start of the bytes gives refs, the whole gives the same ones.
void as_push(std::string_view input) {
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

void as_request(std::string_view input) {
  static const std::vector<std::string> wanted{"body.0.a",          "body.a",   "body.a.b", "body.a.1", "graphql.field",
                                               "graphql.operation", "mcp.tool", "query.a"};
  std::string_view rest = input;
  const auto line = [&] {
    const std::string_view taken = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(taken.size() + 1, rest.size()));
    return std::string(taken);
  };
  const std::string type = line();
  const std::string coding = line();
  const std::string query = line();
  const Readings readings =
      read_fields({type.empty() ? "GET" : "POST", query, Body{rest, type, coding, 65536}}, wanted);

  require(!readings.fields.empty() && readings.fields.size() <= max_readings);
  const bool is_graphql = type.find('/') != std::string::npos && type.find_first_of("qQ") != std::string::npos;
  for (const postern::policy::Fields& fields : readings.fields) {
    require(fields.unreadable.empty() || !readings.doubt.empty() || is_graphql);
    for (const auto& [name, values] : fields.values) {
      require(!values.empty() && std::ranges::find(wanted, name) != wanted.end());
    }
  }
}

}  // namespace

void try_input(std::string_view input) {
  as_request(input);
  as_push(input);
}
