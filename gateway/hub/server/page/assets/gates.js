// The machines that follow this hub's rules, and the alarms about them.
import {path, post} from "./api.js";
import {carefulButton, field, form, secret, submit} from "./controls.js";
import {badge, box, element, heading, line, link, notice, quiet, table, title} from "./dom.js";
import {moment, relative} from "./time.js";

/** @import {Session} from "./api.js" */
/** @import {Content} from "./dom.js" */
/** @import {Screen} from "./screen.js" */

/**
 * @typedef {object} Gate
 * @property {number} id
 * @property {string} name
 * @property {string | null} owner
 * @property {string} enrolled
 * @property {string | null} last_seen
 * @property {number | null} serial Of the rule set that it last had.
 * @property {string | null} left
 * @property {string | null} revoked
 */

/** @typedef {{id: number, gate_name: string, kind: string, detail: string, raised_at: string}} Alarm */

const alarmNames = new Map([["fork", "Forked log"], ["rollback", "Log rolled back"], ["damage", "Damaged upload"],
                            ["gap", "Missing records"], ["silent", "Silent"]]);

/** @type {(alarm: Alarm, close: Content) => HTMLElement} */
const alarmNotice = ({gate_name, kind, detail, raised_at}, close) => notice(kind === "silent" ? "doubt" : "bad",
  box("row apart",
      box("", line(element("b", {}, `${alarmNames.get(kind) ?? kind}: ${gate_name}`), ", ", relative(raised_at)),
          line(detail)),
      close));

function enrolmentForm() {
  /** @param {Record<string, string>} values */
  const enrol = async ({name, owner}) => {
    const {token, expires} = await post("tokens", {name: name || undefined, owner: owner || undefined});
    return secret(["Run this on the machine. It works once, and expires ", relative(expires), "."],
                  `postern login ${location.origin} --token ${token}`);
  };
  return box("card", heading("Enrol a gate"),
    quiet("Give a CI gate an owner. On any other gate, a person confirms that the runs are theirs."),
    form(enrol, box("fields", field("Name (optional)", "name"), field("Owner (optional)", "owner"),
                    submit("Make a token"))));
}

/**
 * @param {Screen} screen
 * @param {Session} session
 */
export async function showGates(screen, session) {
  const manages = session.role === "administrator";

  /** @type {(answer: {alarms: Alarm[], next: unknown}, refresh: () => Promise<void>) => Content} */
  const drawAlarms = ({alarms, next}, refresh) => [
    alarms.map(alarm => alarmNotice(alarm, manages && carefulButton("Close", `alarm ${alarm.id}`,
      "It leaves this page. The hub keeps it, with your name.",
      () => post(path`alarms/${alarm.id}/close`).then(refresh)))),
    next !== null && quiet("Older alarms are open too. They appear as these are closed."),
  ];

  /** @type {(answer: {gates: Gate[], next: number | null}, refresh: () => Promise<void>) => Content} */
  const drawGates = ({gates, next}, refresh) => [table(gates, "No gate is enrolled.", {
    "Gate": ({id, name, left, revoked}) => [
      session.role === "approver" ? name : link(`evidence?gate=${id}`, name), " ",
      revoked ? badge("bad", "revoked") : left && badge("", "logged out"),
    ],
    "Owner": ({owner}) => owner,
    "Last seen": ({last_seen}) => last_seen ? relative(last_seen) : "Never",
    "Rules": ({serial}) => serial ? link(`rules/${serial}`, `Set ${serial}`) : "",
    "Enrolled": ({enrolled}) => moment(enrolled),
    "": ({id, name, revoked}) => manages && !revoked && carefulButton("Revoke", name,
      "The hub refuses it from now on. Its evidence stays.", () => post(path`gates/${id}/revoke`).then(refresh)),
  }), screen.linkToPage(next)];

  const [alarms, gates] = await Promise.all([screen.live("alarms?state=open", 5, drawAlarms),
                                             screen.live(screen.pageOf("gates"), 5, drawGates)]);
  screen.show("Gates", title("Gates", "The machines that follow this hub's rules."),
              alarms, manages && enrolmentForm(), gates);
}
