// WebAuthn, in the forms that audit/approval/passkey_signature.h reads.
import {loadSession, post} from "./api.js";

/**
 * @typedef {object} Registration
 * @property {string} handle
 * @property {string} site
 * @property {string} challenge In base64, as are the ids.
 * @property {string} user_id
 * @property {number[]} algorithms
 * @property {string[]} passkeys Those that the person has already.
 */

/** @param {ArrayBuffer} bytes */
const toBase64 = bytes => btoa(String.fromCharCode(...new Uint8Array(bytes)));
/** @param {string} text */
const fromBase64 = text => Uint8Array.from(atob(text), character => character.charCodeAt(0));
/** @type {(ids: string[]) => PublicKeyCredentialDescriptor[]} */
const descriptors = ids => ids.map(id => ({type: "public-key", id: fromBase64(id)}));

/**
 * @param {string} site
 * @param {() => Promise<Credential | null>} ceremony
 */
async function perform(site, ceremony) {
  if (location.hostname !== site) throw new Error(`This hub's passkeys work only at ${site}. Open the page there.`);
  if (!window.PublicKeyCredential) throw new Error("This browser has no passkeys here. They need HTTPS.");
  try {
    return /** @type {PublicKeyCredential} */ (await ceremony());
  } catch (error) {
    const name = error instanceof DOMException && error.name;
    if (name === "NotAllowedError") throw new Error("No passkey was used. Try again.", {cause: error});
    if (name === "InvalidStateError") throw new Error("This device has a passkey of yours already.", {cause: error});
    throw error;
  }
}

/** @param {Registration} registration */
export async function createPasskey({handle, site, challenge, user_id, algorithms, passkeys}) {
  const made = await perform(site, () => navigator.credentials.create({publicKey: {
    rp: {id: site, name: "Postern"},
    user: {id: fromBase64(user_id), name: handle, displayName: handle},
    challenge: fromBase64(challenge),
    pubKeyCredParams: algorithms.map(alg => ({type: "public-key", alg})),
    excludeCredentials: descriptors(passkeys),
    authenticatorSelection: {residentKey: "required", requireResidentKey: true, userVerification: "required"},
  }}));
  const response = /** @type {AuthenticatorAttestationResponse} */ (made.response);
  return {
    algorithm: response.getPublicKeyAlgorithm(),
    authenticator_data: toBase64(response.getAuthenticatorData()),
    client_data: toBase64(response.clientDataJSON),
  };
}

/**
 * @param {string} text
 * @param {{site: string, passkeys: string[]}} signer With no passkeys named, the person chooses one.
 */
export async function sign(text, {site, passkeys}) {
  const used = await perform(site, async () => navigator.credentials.get({publicKey: {
    rpId: site,
    challenge: await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text)),
    allowCredentials: descriptors(passkeys),
    userVerification: "required",
  }}));
  const {authenticatorData, clientDataJSON, signature} = /** @type {AuthenticatorAssertionResponse} */ (used.response);
  const parts = [authenticatorData, clientDataJSON, signature].map(toBase64);
  return {passkey: toBase64(used.rawId), signature: `passkey-signature-1 ${parts.join(" ")}`};
}

/** @param {string[]} passkeys */
export async function signIn(passkeys = []) {
  const {challenge, text, site} = await post("session/challenge");
  await post("session", {challenge, ...await sign(text, {site, passkeys})});
  await loadSession();
}

/** The hub changes people and keys only soon after a sign-in. */
export async function renewSignIn() {
  const session = await loadSession();
  if (session && !session.recent) await signIn(session.passkeys);
}
