// Signatures as `ssh-keygen -Y sign` makes them with an Ed25519 key (OpenSSH's PROTOCOL.sshsig).
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace postern::audit {

// The key that signed `message` for `name_space`, as "ssh-ed25519 BASE64". Nothing if `armoured` is anything but such a
// signature. Whose key it is, is for the caller to find out.
std::optional<std::string> ssh_signer(std::string_view armoured, std::string_view name_space, std::string_view message);

// The key in a line of id_ed25519.pub, in that same form, without its comment. Nothing if it is any other text.
std::optional<std::string> ssh_public_key(std::string_view line);

}  // namespace postern::audit
