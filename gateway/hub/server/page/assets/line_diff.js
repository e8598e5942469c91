// The difference between two texts, by lines.

/** @typedef {{mark: "+" | "-" | " " | "…", text: string}} DiffLine */

const contextLines = 3;
// Beyond this many pairs of lines, the changed stretch is shown as removed and then added.
const mostPairs = 4_000_000;

/** @param {string} text */
const linesOf = text => text ? text.replace(/^\uFEFF|\r?\n$/g, "").split(/\r?\n/) : [];
/** @type {(mark: DiffLine["mark"], lines: string[]) => DiffLine[]} */
const marked = (mark, lines) => lines.map(text => ({mark, text}));

/**
 * Keeps a longest common subsequence.
 * @param {string[]} before
 * @param {string[]} after
 */
function align(before, after) {
  if (before.length * after.length > mostPairs) return [...marked("-", before), ...marked("+", after)];
  const width = after.length + 1;
  const common = new Uint32Array((before.length + 1) * width);
  for (let i = before.length - 1; i >= 0; --i) {
    for (let j = after.length - 1; j >= 0; --j) {
      const at = i * width + j;
      common[at] = before[i] === after[j] ? common[at + width + 1] + 1 : Math.max(common[at + width], common[at + 1]);
    }
  }
  /** @type {DiffLine[]} */
  const lines = [];
  let [i, j] = [0, 0];
  while (i < before.length && j < after.length) {
    if (before[i] === after[j]) {
      lines.push({mark: " ", text: before[i++]});
      ++j;
    } else if (common[(i + 1) * width + j] >= common[i * width + j + 1]) {
      lines.push({mark: "-", text: before[i++]});
    } else {
      lines.push({mark: "+", text: after[j++]});
    }
  }
  return [...lines, ...marked("-", before.slice(i)), ...marked("+", after.slice(j))];
}

/**
 * The changed lines with a few around them, and a `…` for each stretch that is left out. Empty if none changed.
 * @param {string} oldText
 * @param {string} newText
 * @returns {DiffLine[]}
 */
export function lineDiff(oldText, newText) {
  const [before, after] = [linesOf(oldText), linesOf(newText)];
  const shorter = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < shorter && before[head] === after[head]) ++head;
  while (head + tail < shorter && before.at(-1 - tail) === after.at(-1 - tail)) ++tail;
  const middle = align(before.slice(head, before.length - tail), after.slice(head, after.length - tail));
  if (middle.length === 0) return [];

  const all = [...marked(" ", before.slice(0, head)), ...middle, ...marked(" ", before.slice(before.length - tail))];
  const isShown = all.map((_, index) =>
    all.slice(Math.max(0, index - contextLines), index + contextLines + 1).some(({mark}) => mark !== " "));
  return all.flatMap((line, index) => {
    if (isShown[index]) return [line];
    return index === 0 || isShown[index - 1] ? marked("…", [""]) : [];
  });
}
