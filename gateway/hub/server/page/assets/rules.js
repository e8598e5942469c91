// The history of the rules, and what each set changed.
import {get, path} from "./api.js";
import {badge, block, box, element, empty, facts, folded, heading, line, link, table, title} from "./dom.js";
import {lineDiff} from "./line_diff.js";
import {moment} from "./time.js";

/** @import {Screen} from "./screen.js" */

/** @typedef {{serial: number, published: string, by: string, note: string}} Heading */

/**
 * @typedef {object} Contents
 * @property {{name: string, text: string}[]} sources
 * @property {Record<string, string[]>} approvers Each person's keys.
 * @property {boolean} four_eyes
 * @property {number | null} previous
 * @property {{loosens: boolean}[]} changes Of meaning, as `postern diff` finds them.
 * @property {unknown[]} undecided
 * @property {string} diff The same in words.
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

/** @param {RuleSet} set */
function effectBadge({changes, undecided}) {
  if (changes.some(({loosens}) => loosens)) return badge("bad", "looser");
  return undecided.length === 0 ? badge("good", "not looser") : badge("doubt", "may be looser");
}

/** @param {Screen} screen */
async function showRuleSet(screen) {
  /** @type {RuleSet} */
  const set = await get(path`rulesets/${screen.argument}`);
  /** @type {RuleSet | null} */
  const earlier = set.previous === null ? null : await get(path`rulesets/${set.previous}`);
  const [before, after] = [filesOf(earlier), filesOf(set)];
  const cards = [...new Set([...after.keys(), ...before.keys()])]
    .map(name => diffCard(name, before.get(name), after.get(name)))
    .concat(diffCard("Approvers' keys", keysOf(earlier), keysOf(set)));

  screen.show(`Rule set ${set.serial}`, line(link("rules", "← Rules")),
    element("h1", {}, `Rule set ${set.serial}`),
    facts([["Issued", moment(set.published)], ["By", set.by], ["Note", set.note],
           ["Four eyes", set.four_eyes ? "On" : "Off: people may approve requests of their own runs"]]),
    set.diff && [heading("Effects"), box("card", line(effectBadge(set)), block(set.diff))],
    heading("Changes"), cards.some(Boolean) ? cards : empty("No line changed."),
    after.size > 0 && [heading("Files"), ...set.sources.map(({name, text}) => box("card", folded(name, block(text))))]);
}

/** @param {Screen} screen */
export async function showRules(screen) {
  if (screen.argument) return showRuleSet(screen);
  /** @param {{rulesets: Heading[], next: number | null}} answer */
  const draw = ({rulesets, next}) => [table(rulesets, "No rules are published.", {
    "Rule set": ({serial}) => [
      link(`rules/${serial}`, `Set ${serial}`), " ",
      serial === rulesets[0].serial && !screen.query.has("after") && badge("good", "in force"),
    ],
    "Issued": ({published}) => moment(published),
    "By": ({by}) => by,
    "Note": ({note}) => note,
  }), screen.linkToPage(next)];
  screen.show("Rules", title("Rules", "Each publication, and each change of people or keys, issues a signed rule set."),
              await screen.live(screen.pageOf("rulesets"), 5, draw));
}
