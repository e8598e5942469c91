// Any bytes as what a gate, a hub, a witness or an approver sends, as a logged policy, or as git's configuration. Each
// reader refuses them, or reads what survives being written and read again.
#include <algorithm>
#include <optional>
#include <stdexcept>
#include <string>

#include <nlohmann/json.hpp>

#include "audit/approval/passkey_signature.h"
#include "audit/approval/ssh_signature.h"
#include "audit/encoding/as_json.h"
#include "audit/encoding/encoding.h"
#include "audit/record/moment.h"
#include "audit/record/record.h"
#include "fuzz/target.h"
#include "gateway/approvals/control/protocol.h"
#include "gateway/approvals/view/masking.h"
#include "gateway/hub/protocol/approvals.h"
#include "gateway/hub/protocol/call.h"
#include "gateway/hub/protocol/enrolling.h"
#include "gateway/hub/protocol/upload.h"
#include "gateway/hub/server/evidence/index_entry.h"
#include "gateway/hub/server/http/router.h"
#include "gateway/hub/server/people/webauthn.h"
#include "gateway/hub/server/routes.h"
#include "gateway/json/json_check.h"
#include "gateway/witness/protocol.h"
#include "policy/compile/from_canonical.h"
#include "policy/ir/canonical.h"
#include "sandbox/plan/git_config.h"

namespace {

using namespace postern;
using namespace postern::gateway;

// `rewrite` reads and writes again. It may refuse by throwing.
template <typename Rewrite>
void require_stable(std::string_view bytes, Rewrite rewrite) {
  std::string once;
  try {
    once = rewrite(std::string(bytes));
  } catch (const std::runtime_error&) {
    return;
  } catch (const nlohmann::json::exception&) {
    return;
  }
  require(rewrite(once) == once);
}

// Masking hides nothing that a shell would act on.
void as_shown_to_approver(std::string_view bytes) {
  const std::string shown = with_secrets_masked(bytes, Masked::command);
  for (const char sign : {'$', '`', ';', '|', '\n'})
    require(std::ranges::count(shown, sign) == std::ranges::count(bytes, sign));
  readable_body(bytes, bytes.size() + bytes.size() % 2, "application/x-www-form-urlencoded");
}

void as_uploaded_record(std::string_view bytes) try {
  require(!audit::read_record_time(bytes) || bytes.ends_with('Z'));
  const hub::IndexEntry entry = hub::index_entry(bytes, audit::read_record(bytes));
  require((entry.verdict + entry.host + entry.person).find('\0') == std::string::npos);
} catch (const std::runtime_error& refusal) {
  require(*refusal.what() != '\0');
}

void as_call_to_hub(std::string_view bytes) try {
  static hub::Router router;
  if (router.routes().empty()) add_all_routes(router);
  if (bytes.starts_with('/')) {
    hub::Request request{.head = {.method = "GET", .target = std::string(bytes)}};
    require(router.match(request).method == "GET");
    return;
  }
  const std::string client = R"({"type":"webauthn.create","challenge":"YQ","origin":"https://a.test"})";
  const std::string data = std::string(audit::Sha256().add("a.test").finish().view()).append(bytes);
  if (!bytes.starts_with('E')) return;  // The flags of a new passkey.
  const nlohmann::json made{{"algorithm", hub::passkey_algorithms.at(bytes.size() % 3)},
                            {"authenticator_data", audit::to_base64(data)},
                            {"client_data", audit::to_base64(client)}};
  require(audit::PasskeyKey::parse(hub::read_new_passkey(made, "https://a.test").key).has_value());
} catch (const hub::HttpError& refusal) {
  require(refusal.status() / 100 == 4);
}

void as_json_message(std::string_view bytes) {
  using Text = const std::string&;
  if (find_json_problem(bytes)) return;
  require_stable(bytes, [](Text text) { return encode_answers(hub::decode_answers(audit::as_json(text))).dump(); });
  require_stable(bytes, [](Text text) {
    hub::RunNews news = hub::decode_news(audit::as_json(text));
    news.opened.clear();  // They are written with the time that is left.
    return encode_news(news).dump();
  });
}

}  // namespace

void try_input(std::string_view input) {
  using Text = const std::string&;
  as_shown_to_approver(input);
  as_uploaded_record(input);
  as_call_to_hub(input);
  as_json_message(input);
  require(!hub::is_token(input) || input.starts_with("postern1-"));
  require_stable(input, hub::parse_hub_url);
  require_stable(input, [](Text text) { return hub::Upload::parse(text).text(); });
  require_stable(input, [](Text text) { return hub::Receipt::parse(text).json(); });
  require_stable(input, [](Text text) { return AddCheckpoint::parse(text).text(); });
  require_stable(input, [](Text text) { return encode_call(decode_call(text)); });
  require_stable(input, [](Text text) { return encode_reply(decode_reply(text)); });
  require_stable(input, [](Text text) { return policy::canonical_form(*policy::from_canonical(text)).json; });
  if (const auto gate = hub::GateCredentials::parse(input))
    require(hub::GateCredentials::parse(gate->header()).has_value());
  if (const auto key = audit::PasskeyKey::parse(input)) require(audit::PasskeyKey::parse(key->text()).has_value());
  if (const auto key = audit::ssh_public_key(input)) require(audit::ssh_public_key(*key) == key);
  audit::PasskeySignature::parse(input);
  audit::ClientData::parse(input);
  require(!audit::ssh_signer(input, "postern", "what nobody signed"));
  for (const sandbox::GitSetting& setting : sandbox::parse_git_config(input)) require(!setting.key.empty());
}
