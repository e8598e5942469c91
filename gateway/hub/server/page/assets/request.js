// One request for approval, and the reader's answer to it.
import {path, post} from "./api.js";
import {field, form} from "./controls.js";
import {badge, block, box, code, element, facts, fill, heading, line, link, notice, quiet} from "./dom.js";
import {sign} from "./passkey.js";
import {moment, relative} from "./time.js";

/** @import {Session} from "./api.js" */
/** @import {Content, Tone} from "./dom.js" */
/** @import {Screen} from "./screen.js" */

/**
 * @typedef {object} Summary
 * @property {string} id
 * @property {string} gate_name
 * @property {string} started_by
 * @property {"waiting" | "approved" | "denied" | "used" | "expired"} state
 * @property {string} action
 * @property {string} cause
 * @property {string} agent
 * @property {string} user
 * @property {string} requested
 * @property {string} expires
 * @property {{count: number, of: {name: string}[]}[]} needs
 * @property {boolean} open_to_all Whether it needs one approver of the hub, whoever that is.
 * @property {{person: string, answer: "approve" | "deny", reason: string, at: string}[]} answers
 * @property {string} cannot_approve Why the reader cannot, if so.
 */

/**
 * @typedef {object} Particulars
 * @property {string} run
 * @property {{name: string, value: string}[]} details
 * @property {string[]} body
 * @property {string} signs The action as it is recorded.
 * @property {string} action_digest
 * @property {string} approve_text
 */

/** @typedef {Summary & Particulars} Detail */

/** @type {Record<Summary["state"], [Tone, string]>} */
const states = {waiting: ["doubt", "waiting"], approved: ["good", "approved"], used: ["good", "approved and used"],
                denied: ["bad", "denied"], expired: ["", "expired"]};

/** @param {Summary} request */
export const stateBadge = ({state}) => badge(...states[state]);

/** @param {Summary} request */
export const needsText = ({needs, open_to_all}) => needs
  .map(({count, of}) => `${count} of ${of.map(({name}) => name).join(", ")}`)
  .concat(open_to_all ? ["any one approver"] : []).join(" and ");

/** @param {Detail} request */
function particulars(request) {
  /** @type {[string, Content][]} */
  const details = request.details.map(({name, value}) => [name, code(value)]);
  return [
    box("card", element("code", {class: "action"}, request.action), details.length > 0 && facts(details),
        request.body.length > 0 && [element("h3", {}, "Body"), block(request.body.join("\n"))]),
    box("card", facts([["Started by", element("b", {}, request.started_by)], ["Gate", request.gate_name],
                       ["Linux user", request.user], ["Agent", request.agent], ["Rule", request.cause],
                       ["Asked", moment(request.requested)], ["Run", code(request.run)]])),
    box("card", heading("What you sign"), quiet("An approval covers this recorded action, once."), block(request.signs),
        quiet("SHA-256 ", code(request.action_digest))),
  ];
}

/** @param {Summary} request */
const progress = request => [
  box("row apart", stateBadge(request),
      ["waiting", "approved"].includes(request.state) && box("quiet", "Expires ", relative(request.expires))),
  request.state === "waiting" && line(`Needs ${needsText(request)}.`),
  request.answers.map(({person, answer, reason, at}) => notice(answer === "approve" ? "good" : "bad",
    line(element("b", {}, person), answer === "approve" ? " approved " : " denied ", relative(at)),
    reason && quiet(reason))),
];

/**
 * @param {Detail} request
 * @param {Session} session
 * @param {() => Promise<void>} refresh
 */
function answerForm(request, session, refresh) {
  /** @type {(values: Record<string, string>, answer: string) => Promise<void>} */
  const send = async ({reason}, answer) => {
    const signature = answer === "approve" ? (await sign(request.approve_text, session)).signature : "";
    await post(path`approvals/${request.id}/answer`, {answer, reason, signature});
    await refresh();
  };
  const made = form(send, request.cannot_approve && notice("doubt", request.cannot_approve),
    field("Reason (optional)", "reason", {maxlength: "300", autocapitalize: "sentences", spellcheck: "true"}),
    box("buttons", element("button", {class: "danger", value: "deny"}, "Deny"),
        !request.cannot_approve && element("button", {class: "primary", value: "approve"}, "Approve")));
  // Enter in the reason must not choose an answer.
  made.onkeydown = event => {
    if (event.key === "Enter" && event.target instanceof HTMLInputElement) event.preventDefault();
  };
  return made;
}

/**
 * The action is drawn once, and the form with it, so what is signed is what was first shown.
 * @param {Screen} screen
 * @param {Session} session
 */
export async function showRequest(screen, session) {
  const [action, answer] = [box(""), box("")];
  /** @type {(request: Detail, refresh: () => Promise<void>) => Content} */
  const draw = (request, refresh) => {
    if (!action.hasChildNodes()) {
      fill(action, particulars(request));
      fill(answer, answerForm(request, session, refresh));
    }
    // An approval that has not been used yet can still be denied.
    answer.hidden = !["waiting", "approved"].includes(request.state) ||
      request.answers.some(({person}) => person === session.handle);
    return progress(request);
  };
  const state = await screen.live(path`approvals/${screen.argument}`, 1, draw);
  state.setAttribute("aria-label", "State of the request");
  state.setAttribute("role", "region");
  screen.show("Request", line(link("inbox", "← Inbox")),
              element("h1", {}, `Request ${screen.argument}`),
              box("split", action, box("card", state, answer)));
}
