// Times in the reader's zone, and spans that keep counting.
import {element, fill} from "./dom.js";

const format = new Intl.DateTimeFormat(undefined, {dateStyle: "medium", timeStyle: "medium"});

/** @param {number} milliseconds */
function relativeText(milliseconds) {
  const seconds = Math.round(Math.abs(milliseconds - Date.now()) / 1000);
  /** @type {[number, string][]} */
  const units = [[86400, "days"], [3600, "h"], [60, "min"]];
  const [length, unit] = units.find(([each]) => seconds >= 2 * each) ?? [1, "s"];
  const span = `${Math.round(seconds / length)} ${unit}`;
  return milliseconds > Date.now() ? `in ${span}` : `${span} ago`;
}

/** @param {string | number} when A gate may have sent anything. */
export function moment(when) {
  const date = new Date(when);
  if (Number.isNaN(date.getTime())) return String(when);
  return element("time", {datetime: date.toISOString(), title: date.toISOString()}, format.format(date));
}

/** @param {string | number} when */
export function relative(when) {
  const date = new Date(when);
  if (Number.isNaN(date.getTime())) return String(when);
  return element("time", {class: "relative", datetime: date.toISOString(), title: format.format(date)},
                 relativeText(date.getTime()));
}

export function keepCounting() {
  setInterval(() => {
    for (const time of document.querySelectorAll("time.relative")) {
      const text = relativeText(Date.parse(time.getAttribute("datetime") ?? ""));
      if (text !== time.textContent) fill(time, text);
    }
  }, 1000);
}
