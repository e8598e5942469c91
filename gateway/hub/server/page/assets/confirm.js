// Taking responsibility for the runs of one user on one gate.
import {post} from "./api.js";
import {field, form, submit} from "./controls.js";
import {block, box, code, element, facts, notice, quiet, title} from "./dom.js";

/** @import {Session} from "./api.js" */
/** @import {Screen} from "./screen.js" */
/** @typedef {{code: string, gate_name: string, user: string, command: string, hours: number}} Confirmation */

/**
 * @param {Screen} screen
 * @param {Session} session
 * @param {Confirmation} asked
 */
function showQuestion(screen, session, asked) {
  const confirm = async () => {
    await post("confirmations/confirm", {code: asked.code});
    screen.show("Confirmed", box("card alone", title("Confirmed",
      `The run goes on. For ${asked.hours} hours, ${asked.user} starts agents on ${asked.gate_name} in your name.`)));
  };
  screen.show("Confirm a run", box("card alone",
    title("Did you start this run?", `For ${asked.hours} hours, each run of this user on this gate will be ` +
                                     `recorded as started by ${session.handle}. It approves nothing.`),
    facts([["Code", code(asked.code)], ["Gate", asked.gate_name], ["Linux user", asked.user]]),
    quiet("Command"), block(asked.command),
    notice("doubt", "Confirm only if your own terminal shows this code. If somebody sent you the link, do not."),
    form(confirm, box("buttons", element("a", {class: "button", href: "#/"}, "Cancel"), submit("Confirm")))));
}

/**
 * @param {Screen} screen
 * @param {Session} session
 */
export async function showConfirm(screen, session) {
  /** @param {Record<string, string>} typed */
  const lookUp = async typed => showQuestion(screen, session, await post("confirmations/lookup", typed));
  if (screen.argument) return lookUp({code: screen.argument});
  screen.show("Confirm a run", box("card alone", title("Confirm a run", "Type the code that your terminal shows."),
    form(lookUp, field("Code", "code", {required: true, autofocus: true, maxlength: "20"}),
         box("buttons", submit("Continue")))));
}
