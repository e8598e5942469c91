// Joining by invitation, and signing in.
import {post} from "./api.js";
import {form, submit} from "./controls.js";
import {box, facts, quiet, title} from "./dom.js";
import {createPasskey, signIn} from "./passkey.js";

/** @import {Screen} from "./screen.js" */

/** @param {Screen} screen */
export function showSignIn(screen) {
  const enter = submit("Sign in with a passkey");
  enter.autofocus = true;
  screen.show("Sign in", box("card alone",
    title("Sign in", "Use the passkey that you made when you joined. To join, ask an administrator for an invitation."),
    form(() => signIn().then(screen.reload), box("buttons", enter))));
}

/** @param {Screen} screen */
export async function showJoin(screen) {
  const invitation = screen.argument;
  const {handle, role} = await post("join/challenge", {invitation});
  const join = async () => {
    // The first challenge may have run out while the page stood open.
    const passkey = await createPasskey(await post("join/challenge", {invitation}));
    await post("join", {invitation, passkey});
    location.replace("#/");
  };
  screen.show("Join", box("card alone",
    title("Join this hub", "You will sign in, and sign what you approve, with a passkey. There is no password."),
    facts([["Your name", handle], ["Your role", role]]),
    quiet("The invitation works once."),
    form(join, box("buttons", submit("Create a passkey")))));
}
