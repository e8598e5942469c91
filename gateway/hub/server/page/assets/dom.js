// Builds elements. A string always becomes a text node, so nothing that an agent wrote can become markup.

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | Leaf[] | (Leaf | Leaf[])[]} Content */
/** @typedef {"good" | "doubt" | "bad" | ""} Tone */

/**
 * Spells out the characters that hide text or change its order, so that what is read is what was sent.
 * @param {string} text
 */
function visible(text) {
  return text.replace(/(?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu,
                      character => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}

/**
 * @param {Element} parent
 * @param {...Content} content
 */
export function fill(parent, ...content) {
  const nodes = document.createDocumentFragment();
  for (const leaf of content.flat(2)) {
    if (leaf || leaf === 0) nodes.append(leaf instanceof Node ? leaf : visible(String(leaf)));
  }
  parent.replaceChildren(nodes);
}

/**
 * @template {keyof HTMLElementTagNameMap} Name
 * @param {Name} name
 * @param {Record<string, string | boolean>} attributes One that is false is left out.
 * @param {...Content} content
 */
export function element(name, attributes, ...content) {
  const made = document.createElement(name);
  for (const [key, value] of Object.entries(attributes)) {
    if (value !== false) made.setAttribute(key, value === true ? "" : value);
  }
  fill(made, ...content);
  return made;
}

/** @param {string} id */
export const byId = id => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {(classes: string, ...content: Content[]) => HTMLElement} */
export const box = (classes, ...content) => element("div", {class: classes || false}, ...content);
/** @type {(...content: Content[]) => HTMLElement} */
export const line = (...content) => element("p", {}, ...content);
/** @type {(...content: Content[]) => HTMLElement} */
export const quiet = (...content) => element("p", {class: "quiet"}, ...content);
/** @type {(place: string, text: string) => HTMLElement} */
export const link = (place, text) => element("a", {"href": `#/${place}`, "data-key": place}, text);
/** @type {(text: string) => HTMLElement} */
export const code = text => element("code", {}, text);
/** @type {(text: string) => HTMLElement} */
export const block = text => element("pre", {tabindex: "0"}, text);
/** @type {(text: string) => HTMLElement} */
export const heading = text => element("h2", {}, text);
/** @type {(text: string, lead: string) => HTMLElement[]} */
export const title = (text, lead) => [element("h1", {}, text), element("p", {class: "lead"}, lead)];
/** @type {(tone: Tone, text: string) => HTMLElement} */
export const badge = (tone, text) => element("span", {class: `badge ${tone}`}, text);
/** @type {(tone: Tone, ...content: Content[]) => HTMLElement} */
export const notice = (tone, ...content) => box(`notice ${tone}`, ...content);
/** @type {(text: string) => HTMLElement} */
export const empty = text => box("card empty", text);
/** @type {(summary: Content, ...content: Content[]) => HTMLElement} */
export const folded = (summary, ...content) => element("details", {}, element("summary", {}, summary), ...content);

/** @param {[string, Content][]} pairs One with no value is left out. */
export const facts = pairs => element("dl", {}, pairs.filter(([, value]) => value)
  .map(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));

/**
 * @template Item
 * @param {Item[]} items
 * @param {string} ifNone
 * @param {Record<string, (item: Item) => Content>} columns Each heading, and the cell that an item has under it.
 */
export function table(items, ifNone, columns) {
  if (items.length === 0) return empty(ifNone);
  const headings = Object.keys(columns).map(name => element("th", {}, name));
  const rows = items.map(item => element("tr", {}, Object.entries(columns)
    .map(([name, cell]) => element("td", {"data-label": name}, box("", cell(item))))));
  return element("table", {}, element("thead", {}, element("tr", {}, headings)), element("tbody", {}, rows));
}

/**
 * Draws again, and leaves the keyboard on the control with the same `data-key`.
 * @param {HTMLElement} parent
 * @param {...Content} content
 */
export function redraw(parent, ...content) {
  const key = parent.contains(document.activeElement) && document.activeElement?.getAttribute("data-key");
  fill(parent, ...content);
  const same = key && parent.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (same instanceof HTMLElement) same.focus({preventScroll: true});
}
