// Searching the records of all gates, and taking a gate's log away.
import {address, get, path} from "./api.js";
import {choice, field, form, submit} from "./controls.js";
import {badge, block, box, code, element, fill, folded, heading, line, link, quiet, table, title} from "./dom.js";
import {moment, relative} from "./time.js";

/** @import {Content, Tone} from "./dom.js" */
/** @import {Screen} from "./screen.js" */

/**
 * @typedef {object} Found
 * @property {string} gate_name
 * @property {number} seq
 * @property {string} time
 * @property {string} event The verdict, or else the record's type.
 * @property {string} detail
 * @property {string} record
 */

/** @typedef {{gate: number, gate_name: string, key: string, records: number, uploaded_at: string | null}} Log */

/** @type {Map<string, Tone>} */
const tones = new Map([["allow", "good"], ["ask", "doubt"], ["deny", "bad"]]);

/** @type {(names: string[]) => [string, string][]} */
const anyOf = names => [["", "Any"], ...names.map(name => /** @type {[string, string]} */ ([name, name]))];

/**
 * A list that the hub gives a page at a time.
 * @template Item
 * @param {string} target
 * @param {URLSearchParams} query
 * @param {string} member Of the answer.
 * @param {(items: Item[]) => Content} draw
 */
async function paged(target, query, member, draw) {
  const list = box("");
  const asked = new URLSearchParams(query);
  /** @type {Item[]} */
  const items = [];
  const extend = async () => {
    const answer = await get(`${target}?${asked}`);
    items.push(...answer[member]);
    asked.set("after", answer.next);
    more.hidden = answer.next === null;
    fill(list, draw(items));
  };
  const more = form(extend, submit("Show more", ""));
  await extend();
  return [list, more];
}

/** @param {Found[]} records */
const recordTable = records => table(records, "No record matches.", {
  "Time": ({time}) => moment(time),
  "Gate": ({gate_name, seq}) => [gate_name, quiet(`record ${seq}`)],
  "Event": ({event}) => badge(tones.get(event) ?? "", event),
  "What": ({detail, record}) => folded(code(detail), block(record)),
});

/** @param {Log[]} logs */
const logTable = logs => table(logs, "No gate has uploaded yet.", {
  "Gate": ({gate_name}) => gate_name,
  "Records": ({records}) => records.toLocaleString(),
  "Uploaded": ({uploaded_at}) => uploaded_at && relative(uploaded_at),
  "Log key": ({key}) => code(key),
  "": ({gate, gate_name}) => element("a", {"class": "button", "href": address(path`evidence/logs/${gate}/export`),
                                           "download": true, "aria-label": `Export ${gate_name}`}, "Export"),
});

/**
 * @param {Screen} screen
 * @param {(query: URLSearchParams) => Promise<void>} search
 */
async function searchForm(screen, search) {
  /** @type {{gates: {id: number, name: string}[]}} */
  const {gates} = await get("gates");
  const given = (/** @type {string} */ name) => screen.query.get(name) ?? "";
  // The address may name a gate that is past the first page of them.
  const names = new Map([[given("gate"), `Gate ${given("gate")}`], ["", "Any"]]);
  for (const {id, name} of gates) names.set(String(id), name);
  /** @type {(label: string, name: string, type?: string) => HTMLElement} */
  const filter = (label, name, type = "text") => field(label, name, {type, value: given(name)});
  const made = form(values => search(new URLSearchParams(Object.entries(values).filter(([, value]) => value))),
    box("fields", filter("Text", "text", "search"), choice("Gate", "gate", [...names], given("gate")),
        choice("Verdict", "verdict", anyOf([...tones.keys()]), given("verdict")),
        choice("Type", "type", anyOf(["start", "decision", "approval", "outcome", "end"]), given("type")),
        filter("Host", "host"), filter("Started by", "person"), filter("Run", "run"),
        filter("From (UTC)", "since", "date"), filter("Before (UTC)", "until", "date"), submit("Search")));
  made.setAttribute("role", "search");
  return made;
}

/** @param {Screen} screen */
async function showExports(screen) {
  const [logs, keys] = await Promise.all([paged("evidence/logs", new URLSearchParams(), "logs", logTable),
                                             get("keys")]);
  screen.show("Exports", line(link("evidence", "← Evidence")),
    title("Exports", "Each holds one gate's whole log, and can be checked on any machine."), logs,
    box("card", heading("Checking one"),
        quiet("Unpack it. Take the log's key from the gate's owner if you do not want to rely on this hub for it."),
        block(`postern audit verify FOLDER --key LOG_KEY --witness ${keys.witness_key}`)));
}

/** @param {Screen} screen */
export async function showEvidence(screen) {
  if (screen.argument === "exports") return showExports(screen);
  const results = box("");
  /** @param {URLSearchParams} query */
  const search = async query => {
    fill(results);  // A search that fails must not leave another's records under its filters.
    screen.remember(query);
    fill(results, await paged("evidence/records", query, "records", recordTable));
  };
  const filters = await searchForm(screen, search);
  screen.show("Evidence",
    box("row apart", box("", title("Evidence", "The records of all gates, newest first.")),
        element("a", {class: "button", href: "#/evidence/exports"}, "Exports")),
    box("card", filters), results);
  filters.requestSubmit();
}
