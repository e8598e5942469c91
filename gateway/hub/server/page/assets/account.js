// The reader's own keys.
import {get, path, post, remove} from "./api.js";
import {carefulButton, field, form, submit} from "./controls.js";
import {box, code, heading, quiet, table, title} from "./dom.js";
import {createPasskey, renewSignIn} from "./passkey.js";
import {moment} from "./time.js";

/** @import {Session} from "./api.js" */
/** @import {Screen} from "./screen.js" */
/** @typedef {{id: number, kind: "passkey" | "ssh", key: string, added: string}} Key */

/**
 * @param {Screen} screen
 * @param {Session} session
 */
export async function showAccount(screen, session) {
  /** @type {{keys: Key[]}} */
  const {keys} = await get("me/keys");
  /** @param {() => Promise<unknown>} act */
  const change = act => renewSignIn().then(act).then(screen.reload);
  const addPasskey = async () =>
    post("me/keys/passkey", {passkey: await createPasskey(await post("me/keys/challenge"))});
  const isLastPasskey = (/** @type {Key} */ {kind}) => kind === "passkey" && session.passkeys.length === 1;

  screen.show("Your keys",
    box("row apart", box("", title("Your keys", `You are ${session.handle}, an ${session.role}.`)),
        form(() => remove("session").then(screen.reload), submit("Sign out", ""))),
    table(keys, "", {
      "Kind": ({kind}) => kind === "ssh" ? "SSH key" : "Passkey",
      "Key": ({key}) => code(`…${key.slice(-16)}`),
      "Added": ({added}) => moment(added),
      "": key => !isLastPasskey(key) && carefulButton("Remove", `the key …${key.key.slice(-8)}`,
        "The hub and its gates stop accepting it.", () => change(() => remove(path`me/keys/${key.id}`))),
    }),
    box("card", heading("Another passkey"), quiet("One on a second device lets you in if you lose the first."),
        form(() => change(addPasskey), submit("Add a passkey", ""))),
    session.role !== "auditor" && box("card", heading("An SSH key"),
      quiet("It can sign approvals. It cannot sign you in."),
      form(({key}) => change(() => post("me/keys/ssh", {key})), box("fields",
        field("The line of id_ed25519.pub", "key", {required: true, placeholder: "ssh-ed25519 AAAA…"}),
        submit("Add the SSH key", "")))));
}
