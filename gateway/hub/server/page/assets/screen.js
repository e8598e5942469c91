// What one address shows, for as long as the reader stays there.
import {get, hasStatus} from "./api.js";
import {messageOf} from "./controls.js";
import {box, byId, element, fill, redraw} from "./dom.js";

/** @import {Content} from "./dom.js" */

export class Screen {
  #isOpen = true;

  /**
   * @param {string} address What follows the `#`: `/PLACE[/ARGUMENT][?QUERY]`.
   * @param {() => void} reload
   */
  constructor(address, reload) {
    const [, place = "", argument = "", query = ""] = /^\/?([^/?]*)\/?([^?]*)\??(.*)$/s.exec(address) ?? [];
    this.place = place;
    // Every id, code and token that an address can hold is this plain.
    this.argument = /^\w[\w.-]*$/.test(argument) ? argument : "";
    this.query = new URLSearchParams(query);
    this.reload = reload;
  }

  close() {
    this.#isOpen = false;
    byId("offline").hidden = true;
    document.querySelector("dialog")?.close();
  }

  /**
   * Puts `query` in the address, so that it can be passed on.
   * @param {URLSearchParams} query
   */
  remember(query) {
    if (this.#isOpen) history.replaceState(null, "", `#/${this.place}?${query}`);
  }

  /** @param {string} name */
  setTitle(name) {
    if (this.#isOpen) document.title = `${name} · Postern`;
  }

  /**
   * @param {string} name
   * @param {...Content} content
   */
  show(name, ...content) {
    if (!this.#isOpen) return;
    this.setTitle(name);
    const view = byId("view");
    fill(view, ...content);
    const first = view.querySelector("[autofocus]");
    (first instanceof HTMLElement ? first : view).focus({preventScroll: true});
    scrollTo(0, 0);
  }

  /**
   * For a list that the hub gives a page at a time: the page that this address names.
   * @param {string} target
   */
  pageOf(target) {
    const after = this.query.get("after");
    return after ? `${target}?${new URLSearchParams({after})}` : target;
  }

  /** @param {number | null} next */
  linkToPage(next) {
    return next !== null && element("a", {class: "button", href: `#/${this.place}?after=${next}`}, "Next page");
  }

  /**
   * A part of the screen that follows what the hub says at `target`. It is drawn only when that changes.
   * @param {string} target
   * @param {number} seconds Between two looks.
   * @param {(answer: any, refresh: () => Promise<void>) => Content} draw
   */
  async live(target, seconds, draw) {
    const part = box("");
    let drawn = "";
    let latest = 0;
    const refresh = async () => {
      const turn = ++latest;
      const answer = await get(target);
      const text = JSON.stringify(answer, (name, value) => name === "seconds_left" ? undefined : value);
      if (turn !== latest || text === drawn) return;
      drawn = text;
      redraw(part, draw(answer, refresh));
    };
    await refresh();
    this.#repeat(seconds, refresh);
    return part;
  }

  /**
   * @param {number} seconds
   * @param {() => Promise<void>} refresh
   */
  async #repeat(seconds, refresh) {
    const warning = byId("offline");
    for (;;) {
      await new Promise(resolve => setTimeout(resolve, seconds * 1000));
      if (!this.#isOpen) return;
      const error = await refresh().catch(caught => caught);
      if (!this.#isOpen) return;
      if (hasStatus(error, 401)) return this.reload();
      if (error && warning.hidden) {
        fill(warning, `What you see may be out of date. ${messageOf(error)}`);
      }
      warning.hidden = !error;
    }
  }
}
