// Any bytes, as a policy that also includes itself as a list's file, give either a policy that can be used or an
// error that is safe to print. They are also read as a hub's roster, a flag, a query and URLs to learn from.
#include <string>

#include "fuzz/target.h"
#include "grammar/text/text.h"
#include "policy/compile/compile.h"
#include "policy/compile/compile_text.h"
#include "policy/compile/from_canonical.h"
#include "policy/decide/explain.h"
#include "policy/diff/diff.h"
#include "policy/diff/render.h"
#include "policy/format/format.h"
#include "policy/ir/canonical.h"
#include "policy/learn/learner.h"
#include "policy/load/credential_flags.h"
#include "policy/load/hub_layer.h"
#include "policy/net/url.h"
#include "policy/query/query.h"

namespace {

using namespace postern;

void use(const policy::Policy& policy) {
  const std::string logged = canonical_form(policy).json;
  require(canonical_form(*policy::from_canonical(logged)).json == logged);
  const policy::Surroundings here{policy::empty_file_system(), {"/work", "/home/u"}};
  for (const char* query : {"connect a.com:443", "http POST https://a.com/x//y/?q=1", "push a.com/r main",
                            "write x/.env", "exec git -C . push -uf", "tool Bash"}) {
    const auto words = grammar::split(query, " ");
    const policy::Answer answer = policy::answer(policy, policy::parse_query({words.begin(), words.end()}), here);
    require(!explain(answer.action, answer.decision).cause.empty());
  }
}

void compare_with_nothing(const policy::Policy& policy) {
  static const auto nothing = policy::compile_text("");
  const policy::diff::Report report = policy::diff::compare(*nothing, policy, {}, 20'000);
  require((as_text(report) + as_markdown(report)).find_first_of("\x1b\r") == npos);
}

void as_flag(std::string_view text) try {
  require(!policy::parse_credential_flag(text).name.empty());
} catch (const grammar::BadValue& refusal) {
  require(*refusal.what() != '\0');
}

void as_query(std::string_view text) try {
  const auto words = grammar::split(text, " ");
  policy::check_query(policy::parse_query({words.begin(), words.end()}));
} catch (const grammar::BadValue& refusal) {
  require(*refusal.what() != '\0');
}

// What is learnt must load.
void as_requests(std::string_view text) try {
  policy::learn::Learner learner;
  for (const std::string_view line : grammar::split(text, "\n")) {
    const bool is_refused = line.starts_with('!');
    const policy::Url url = policy::Url::parse(line.substr(is_refused ? 1 : 0));
    policy::NetworkAction action{
        url.endpoint, {}, policy::HttpRequest{url.scheme, url.query ? "POST" : "GET", url.path}};
    if (is_refused) learner.add_refused(action);
    if (!is_refused) learner.add_allowed(action);
  }
  require(policy::compile_text(learner.rules()) != nullptr);
} catch (const grammar::BadValue& refusal) {
  require(*refusal.what() != '\0');
}

void as_roster(const std::string& text) {
  grammar::Diagnostics diagnostics;
  const policy::HubText hub{"main.gate", text,
                            [&](const std::string& /*name*/, std::size_t /*limit*/) { return text; }};
  require((policy::compile({gather_hub(hub, diagnostics)}, diagnostics) == nullptr) == diagnostics.has_errors());
}

}  // namespace

void try_input(std::string_view input) {
  const std::string text(input);
  as_flag(text);
  as_query(text);
  if (text.starts_with("http")) return as_requests(text);
  if (text.starts_with("approver")) as_roster(text);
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
    if (text.size() % 8 == 0) compare_with_nothing(*compiled);
    const std::string formatted = policy::format_policy(text);
    require(policy::format_policy(formatted) == formatted);
  }
}
