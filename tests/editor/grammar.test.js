// The TextMate grammar, under VS Code's own tokenizer.
const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const test = require("node:test");
const oniguruma = require("vscode-oniguruma");
const textmate = require("vscode-textmate");

const read = (...names) => fs.readFileSync(path.join(__dirname, "../..", ...names), "utf8");
const [entry] = JSON.parse(read("editors/vscode/package.json")).contributes.grammars;
const loading = new textmate.Registry({
  onigLib: oniguruma.loadWASM(fs.readFileSync(require.resolve("vscode-oniguruma/release/onig.wasm")))
    .then(() => oniguruma),
  loadGrammar: async () => JSON.parse(read("editors/vscode", entry.path)),
}).loadGrammar(entry.scopeName);

// The text with each coloured part as <scope part>. Of a scope, only the first name is shown.
async function coloured(text) {
  const grammar = await loading;
  let state = textmate.INITIAL;
  return text.split("\n").map((line) => {
    const { tokens, ruleStack } = grammar.tokenizeLine(line, state);
    state = ruleStack;
    return tokens.map(({ startIndex, endIndex, scopes }) => {
      const part = line.slice(startIndex, endIndex);
      return scopes.length > 1 ? `<${scopes.at(-1).split(".")[0]} ${part}>` : part;
    }).join("").replaceAll(/<string ([^>]*)>(?:<string ([^>]*)>)?(?:<string ([^>]*)>)?/g, "<string $1$2$3>");
  }).join("\n");
}

for (const [text, expected] of [
  ["x: ask http GET @a # b", "<entity x>: <keyword ask> <storage http> <support GET> <variable @a> <comment # b>"],
  ["  when body.n > 5 until 2030-01-01",
   "  <keyword when> <variable body.n> <keyword >> <constant 5> <keyword until> <constant 2030-01-01>"],
  ["deny read a#b, to, to.do, x/by", "<keyword deny> <storage read> a#b, to, to.do, x/by"],
  ["set hold = 90s", "<keyword set> <support hold> <keyword => <constant 90s>"],
  ["list a = [\nallow, # b\nby]\n  by",
   "<keyword list> <entity a> <keyword => [\nallow, <comment # b>\nby]\n  <keyword by>"],
  ["[a,\ndeny read b", "[a,\n<keyword deny> <storage read> b"],
  ["allow connect [::1]:80 private", "<keyword allow> <storage connect> [::1]:80 <keyword private>"],
  ['  because "a # b\\"\\n"', '  <keyword because> <string "a # b><constant \\"><invalid \\n><string ">'],
  ['include "open\ndeny', '<keyword include> <string "open>\n<keyword deny>'],
  ["expect deny shell x rule y", "<keyword expect> <keyword deny> <storage shell> x <keyword rule> y"],
]) {
  test(text, async () => assert.equal(await coloured(text), expected));
}

test("each keyword of the parser's grammar is coloured", async () => {
  const keywords = [...read("grammar/gate/Gate.g4").matchAll(/[A-Z_]+ : '([a-z]+)' ;/g)].map((match) => match[1]);
  assert.ok(keywords.length > 30);
  for (const word of keywords) {
    assert.match(await coloured(`${word}\ndeny ${word}`), new RegExp(`<(keyword|storage) ${word}>`));
  }
});
