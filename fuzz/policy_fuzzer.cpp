// Any bytes, as a policy that also includes itself as a list's file, give either a policy that can be used or an
// error that is safe to print.
#include <string>

#include "fuzz/target.h"
#include "grammar/text/text.h"
#include "policy/compile/compile.h"
#include "policy/decide/explain.h"
#include "policy/format/format.h"
#include "policy/ir/canonical.h"
#include "policy/query/query.h"

namespace {

using namespace postern;

void use(const policy::Policy& policy) {
  require(!canonical_form(policy).json.empty());
  const policy::Surroundings here{policy::empty_file_system(), {"/work", "/home/u"}};
  for (const char* query : {"connect a.com:443", "http POST https://a.com/x//y/?q=1", "push a.com/r main",
                            "write x/.env", "exec git -C . push -uf", "tool Bash"}) {
    const auto words = grammar::split(query, " ");
    const policy::Answer answer = policy::answer(policy, policy::parse_query({words.begin(), words.end()}), here);
    require(!explain(answer.action, answer.decision).cause.empty());
  }
}

}  // namespace

void try_input(std::string_view input) {
  const std::string text(input);
  const policy::FileReader read = [&](const std::filesystem::path& /*path*/, std::size_t /*limit*/) {
    return policy::FileContent{"input", text};
  };
  grammar::Diagnostics diagnostics;
  const auto compiled = policy::compile({gather(policy::Layer::user, {"input"}, read, diagnostics)}, diagnostics);

  const std::string messages = render(diagnostics);
  require(!grammar::find_invalid_utf8(messages) && messages.find_first_of("\x1b\r") == std::string::npos);
  require((compiled == nullptr) == diagnostics.has_errors());
  if (compiled) {
    use(*compiled);
    const std::string formatted = policy::format_policy(text);
    require(policy::format_policy(formatted) == formatted);
  }
}
