// Signatures by passkeys (WebAuthn assertions), and their public keys, each as one line of text.
//
// A passkey signs a message by answering the challenge that is the message's SHA-256.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace postern::audit {

// As text: `passkey SITE BASE64`.
struct PasskeyKey {
  std::string site;  // The host that the passkey was made for: WebAuthn's relying party id.
  std::string der;   // A SubjectPublicKeyInfo: P-256, Ed25519 or RSA.

  static std::optional<PasskeyKey> parse(std::string_view text);
  std::string text() const;
};

// As text: `passkey-signature-1`, then the three members in base64, with a space before each.
struct PasskeySignature {
  std::string authenticator_data;
  std::string client_data;
  std::string signature;

  static std::optional<PasskeySignature> parse(std::string_view text);
};

// What the browser says that it was asked for, and by which page.
struct ClientData {
  std::string type;
  std::string challenge;  // Its bytes.
  std::string origin;

  // Nothing if it is malformed, or if the page was inside another site's frame.
  static std::optional<ClientData> parse(std::string_view json);
};

// Whether a page at `origin` is the site's own: on any port, and with TLS unless it is localhost.
bool is_origin_of(std::string_view origin, std::string_view site);

bool is_passkey_signature(std::string_view signature);

// Whether the holder of `key` signed `message` on a page of the key's site, present and verified by PIN or biometrics.
bool passkey_signed(std::string_view key, std::string_view signature, std::string_view message);

}  // namespace postern::audit
