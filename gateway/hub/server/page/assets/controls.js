// Forms and buttons that wait for the hub, and say what went wrong.
import {block, box, element, fill, heading, line, notice} from "./dom.js";

/** @import {Content} from "./dom.js" */

/** @param {unknown} error */
export const messageOf = error => error instanceof Error ? error.message : String(error);

/** @type {(label: string, name: string, attributes?: Record<string, string | boolean>) => HTMLElement} */
export const field = (label, name, attributes = {}) => element("label", {}, label,
  element("input", {name, autocomplete: "off", autocapitalize: "none", spellcheck: "false", ...attributes}));

/** @type {(label: string, name: string, values: [string, string][], chosen?: string) => HTMLElement} */
export const choice = (label, name, values, chosen) => element("label", {}, label,
  element("select", {name},
          values.map(([value, text]) => element("option", {value, selected: value === chosen}, text))));

/** @type {(label: string, classes?: string) => HTMLElement} */
export const submit = (label, classes = "primary") => element("button", {class: classes}, label);

/**
 * @param {string} label
 * @param {() => unknown} act
 * @param {Record<string, string>} attributes
 */
export function button(label, act, attributes = {}) {
  const made = element("button", {type: "button", ...attributes}, label);
  made.onclick = act;
  return made;
}

/**
 * A form that is sent once at a time. What `send` returns, or its error, appears below.
 * @param {(values: Record<string, string>, pressed: string) => Promise<Content | void>} send
 * @param {...Content} content
 */
export function form(send, ...content) {
  const outcome = element("div", {role: "status"});
  const made = element("form", {}, ...content, outcome);
  let isBusy = false;
  made.onsubmit = async event => {
    event.preventDefault();
    if (isBusy) return;
    isBusy = true;
    event.submitter?.setAttribute("aria-disabled", "true");
    const values = Object.fromEntries([...new FormData(made)].map(([name, value]) => [name, String(value).trim()]));
    try {
      fill(outcome, await send(values, event.submitter?.getAttribute("value") ?? "") ?? "");
    } catch (error) {
      fill(outcome, notice("bad", messageOf(error)));
    }
    event.submitter?.removeAttribute("aria-disabled");
    isBusy = false;
  };
  return made;
}

/**
 * A button for what cannot be undone. It asks first.
 * @param {string} verb
 * @param {string} object
 * @param {string} consequence
 * @param {() => Promise<unknown>} act
 */
export function carefulButton(verb, object, consequence, act) {
  const name = `${verb} ${object}`;
  const ask = () => {
    const dialog = element("dialog", {"aria-label": name});
    const go = () => act().then(() => dialog.close());
    fill(dialog, heading(`${name}?`), line(consequence),
         form(go, box("buttons", button("Cancel", () => dialog.close()), submit(verb, "danger"))));
    dialog.onclose = () => dialog.remove();
    document.body.append(dialog);
    dialog.showModal();
  };
  return button(verb, ask, {"class": "danger", "aria-label": name, "data-key": name});
}

/**
 * Something to pass on, which the hub will not show again.
 * @param {Content} explanation
 * @param {string} text
 */
export function secret(explanation, text) {
  const copy = button("Copy", () => navigator.clipboard.writeText(text)
    .then(() => fill(copy, "Copied"), () => fill(copy, "Select the text to copy it")));
  return notice("good", line(explanation), block(text), copy);
}
