// The history of the rules, and what each set changed.
import {get, path} from "./api.js";
import {badge, block, box, code, element, empty, facts, folded, heading, line, table, title} from "./dom.js";
import {lineDiff} from "./line_diff.js";
import {moment} from "./time.js";

/** @import {Screen} from "./screen.js" */

/** @typedef {{serial: number, published: string, by: string, note: string}} Heading */
/** @typedef {{loosens: boolean, text: string}} Change */

/**
 * @typedef {object} Contents
 * @property {{name: string, text: string}[]} sources
 * @property {Record<string, string[]>} approvers Each person's keys.
 * @property {Change[]} changes Of meaning, as `postern diff` finds them.
 */

/** @typedef {Heading & Contents} RuleSet */

/** @param {RuleSet | null} set */
const filesOf = set => new Map(set?.sources.map(({name, text}) => [name, text]));

/** @param {RuleSet | null} set */
const keysOf = set => Object.entries(set?.approvers ?? {})
  .flatMap(([handle, keys]) => keys.map(key => `${handle}: ${key.split(" ")[0]} …${key.slice(-16)}`)).join("\n");

/** @type {(name: string, before?: string, after?: string) => HTMLElement | false} */
function diffCard(name, before = "", after = "") {
  const lines = lineDiff(before, after).map(({mark, text}) =>
    element("code", {class: mark === "+" ? "good" : mark === "-" && "bad"}, `${mark} ${text}`));
  return lines.length > 0 && box("card", element("h3", {}, name), box("diff", lines));
}

/** @param {Screen} screen */
async function showRuleSet(screen) {
  const serial = Number(screen.argument);
  /** @type {[RuleSet, RuleSet | null]} */
  const [set, earlier] = await Promise.all([get(path`rulesets/${serial}`),
                                            serial > 1 ? get(path`rulesets/${serial - 1}`) : null]);
  const [before, after] = [filesOf(earlier), filesOf(set)];
  const cards = [...new Set([...after.keys(), ...before.keys()])]
    .map(name => diffCard(name, before.get(name), after.get(name)))
    .concat(diffCard("Approvers' keys", keysOf(earlier), keysOf(set)));

  screen.show(`Rule set ${serial}`, line(element("a", {href: "#/rules"}, "← Rules")),
    element("h1", {}, `Rule set ${serial}`),
    facts([["Issued", moment(set.published)], ["By", set.by], ["Note", set.note]]),
    set.changes.length > 0 && [heading("Effects"), box("card", set.changes.map(({loosens, text}) =>
      line(loosens ? badge("bad", "looser") : badge("good", "not looser"), " ", code(text))))],
    heading("Changes"), cards.some(Boolean) ? cards : empty("No line changed."),
    after.size > 0 && [heading("Files"), ...set.sources.map(({name, text}) => box("card", folded(name, block(text))))]);
}

/** @param {Screen} screen */
export async function showRules(screen) {
  if (screen.argument) return showRuleSet(screen);
  /** @param {{rulesets: Heading[]}} answer */
  const draw = ({rulesets}) => table(rulesets, "No rules are published.", {
    "Rule set": ({serial}) => [
      element("a", {"href": `#/rules/${serial}`, "data-key": String(serial)}, `Set ${serial}`), " ",
      serial === rulesets[0].serial && badge("good", "in force"),
    ],
    "Issued": ({published}) => moment(published),
    "By": ({by}) => by,
    "Note": ({note}) => note,
  });
  screen.show("Rules", title("Rules", "Each publication, and each change of people or keys, issues a signed rule set."),
              await screen.live("rulesets", 5, draw));
}
