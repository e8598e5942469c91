// Who has joined, and who is invited.
import {path, post, remove} from "./api.js";
import {carefulButton, choice, field, form, secret, submit} from "./controls.js";
import {badge, box, heading, table, title} from "./dom.js";
import {renewSignIn} from "./passkey.js";
import {moment, relative} from "./time.js";

/** @import {Session} from "./api.js" */
/** @import {Screen} from "./screen.js" */
/** @typedef {{handle: string, role: string, joined: string, passkeys: number, ssh_keys: number}} Person */
/** @typedef {{handle: string, role: string, invited_by: string | null, expires: string}} Invitation */

/** @type {(count: number, thing: string) => string} */
const counted = (count, thing) => `${count} ${thing}${count === 1 ? "" : "s"}`;

/** @param {() => Promise<void>} refresh */
function invitationForm(refresh) {
  /** @param {Record<string, string>} values */
  const invite = async ({handle, role}) => {
    await renewSignIn();
    const {link, expires} = await post("invitations", {handle, role});
    await refresh();
    return secret([`Send this link to ${handle} alone. It works once, and expires `, relative(expires), "."], link);
  };
  /** @type {[string, string][]} */
  const roles = [["approver", "Approver"], ["auditor", "Auditor"], ["administrator", "Administrator"]];
  return box("card", heading("Invite a person"), form(invite, box("fields",
    field("Name, as rules spell it", "handle", {required: true, maxlength: "64"}), choice("Role", "role", roles),
    submit("Invite"))));
}

/**
 * @param {Screen} screen
 * @param {Session} session
 */
export async function showPeople(screen, session) {
  const manages = session.role === "administrator";
  let refresh = async () => {};
  /** @param {string} target */
  const drop = target => renewSignIn().then(() => remove(target)).then(refresh);

  /** @param {{people: Person[], invitations: Invitation[]}} answer */
  const draw = ({people, invitations}) => [
    table(people, "Nobody has joined.", {
      "Name": ({handle}) => handle,
      "Role": ({role}) => badge("", role),
      "Keys": person => [counted(person.passkeys, "passkey"),
                         person.ssh_keys > 0 && `, ${counted(person.ssh_keys, "SSH key")}`],
      "Joined": ({joined}) => moment(joined),
      "": ({handle}) => manages && handle !== session.handle && carefulButton("Remove", handle,
        "They are signed out, and gates stop accepting their keys. What they signed before stays in the evidence.",
        () => drop(path`people/${handle}`)),
    }),
    invitations.length > 0 && [heading("Invited"), table(invitations, "", {
      "Name": ({handle}) => handle,
      "Role": ({role}) => badge("", role),
      "Invited by": ({invited_by}) => invited_by ?? "An operator",
      "Expires": ({expires}) => relative(expires),
      "": ({handle}) => manages && carefulButton("Withdraw", `the invitation of ${handle}`, "Its link stops working.",
                                                 () => drop(path`invitations/${handle}`)),
    })],
  ];
  const lists = await screen.live("people", 5, (answer, again) => {
    refresh = again;
    return draw(answer);
  });
  const roles = "Approvers answer requests, auditors read the evidence, and administrators do both and run the hub.";
  screen.show("People", title("People", roles), manages && invitationForm(refresh), lists);
}
