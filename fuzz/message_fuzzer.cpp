// Any bytes as what a gate, a hub, a witness or an approver sends, as a logged policy, or as git's configuration. Each
// reader refuses them, or reads what survives being written and read again.
#include <optional>
#include <stdexcept>
#include <string>

#include <nlohmann/json.hpp>

#include "audit/approval/passkey_signature.h"
#include "audit/approval/ssh_signature.h"
#include "fuzz/target.h"
#include "gateway/approvals/control/protocol.h"
#include "gateway/hub/protocol/call.h"
#include "gateway/hub/protocol/upload.h"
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

}  // namespace

void try_input(std::string_view input) {
  using Text = const std::string&;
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
