// `postern lsp`, driven by VS Code's protocol library. Its TextDocument counts the positions and applies the edits.
const assert = require("node:assert/strict");
const { execFileSync, spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const path = require("node:path");
const test = require("node:test");
const { pathToFileURL } = require("node:url");
const lsp = require("vscode-languageserver-protocol/node");
const { TextDocument } = require("vscode-languageserver-textdocument");

const POSTERN = process.env.POSTERN;
const KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB";

class Editor {
  constructor(flags) {
    this.folder = fs.mkdtempSync(path.resolve("é #% "));
    this.process = spawn(POSTERN, ["lsp", "--stdio", ...flags],
                         { cwd: this.folder, stdio: ["pipe", "pipe", "inherit"] });
    this.connection = lsp.createProtocolConnection(this.process.stdout, this.process.stdin);
    this.shown = new Map();
    this.waiting = new Map();
    this.version = 0;
    this.connection.onNotification(lsp.PublishDiagnosticsNotification.type, ({ uri, version, diagnostics }) => {
      this.shown.set(uri, diagnostics);
      this.waiting.get(`${uri} ${version}`)?.();
    });
    this.connection.listen();
  }

  uri(name) {
    return name.startsWith("untitled:") ? name : pathToFileURL(path.join(this.folder, name)).href;
  }

  write(name, text) {
    fs.mkdirSync(path.dirname(path.join(this.folder, name)), { recursive: true });
    fs.writeFileSync(path.join(this.folder, name), text);
  }

  // Sends a notification, and waits for the diagnostics of that version.
  async notify(type, params, { uri, version }) {
    const published = new Promise((resolve) => this.waiting.set(`${uri} ${version}`, resolve));
    await this.connection.sendNotification(type, params);
    await published;
  }

  async open(name, text, languageId = "gate") {
    const textDocument = { uri: this.uri(name), languageId, version: ++this.version, text };
    await this.notify(lsp.DidOpenTextDocumentNotification.type, { textDocument }, textDocument);
    return TextDocument.create(textDocument.uri, languageId, textDocument.version, text);
  }

  async change(document, text) {
    const textDocument = { uri: document.uri, version: ++this.version };
    TextDocument.update(document, [{ text }], textDocument.version);
    const params = { textDocument, contentChanges: [{ text }] };
    await this.notify(lsp.DidChangeTextDocumentNotification.type, params, textDocument);
  }

  close({ uri }) {
    return this.notify(lsp.DidCloseTextDocumentNotification.type, { textDocument: { uri } }, { uri });
  }

  ask(request, { uri }, params) {
    return this.connection.sendRequest(request.type, { textDocument: { uri }, ...params });
  }

  // At the second character of the last `word`.
  at(request, document, word) {
    return this.ask(request, document, { position: document.positionAt(document.getText().lastIndexOf(word) + 1) });
  }

  // Any answer comes after the whole round of diagnostics that was being sent.
  async problems(document) {
    await assert.rejects(this.connection.sendRequest("no/such"), { code: lsp.ErrorCodes.MethodNotFound });
    return this.shown.get(document.uri);
  }

  async marked(document) {
    return (await this.problems(document)).map(({ range }) => document.getText(range));
  }

  // `|` marks the cursor.
  async complete(document, text) {
    await this.change(document, text.replace("|", ""));
    return this.ask(lsp.CompletionRequest, document, { position: document.positionAt(text.indexOf("|")) });
  }

  fixes(document, only) {
    const range = { start: document.positionAt(0), end: document.positionAt(Infinity) };
    return this.ask(lsp.CodeActionRequest, document, { range, context: { diagnostics: [], only } });
  }
}

function session(name, body, flags = []) {
  test(name, async () => {
    const editor = new Editor(flags);
    try {
      const hello = { processId: null, rootUri: null, capabilities: {} };
      const { capabilities } = await editor.connection.sendRequest(lsp.InitializeRequest.type, hello);
      assert.equal(capabilities.textDocumentSync.change, lsp.TextDocumentSyncKind.Full);
      await editor.connection.sendNotification(lsp.InitializedNotification.type, {});
      await body(editor);
      await editor.connection.sendRequest(lsp.ShutdownRequest.type);
      const ended = once(editor.process, "exit");
      await editor.connection.sendNotification(lsp.ExitNotification.type);
      assert.deepEqual(await ended, [0, null]);
    } finally {
      editor.process.kill();
    }
  });
}

session("diagnostics follow the buffer and not the disk", async (editor) => {
  editor.write("p.gate", "deny read a\n");
  const file = await editor.open("p.gate", "deny raed a\n");
  const [problem] = await editor.problems(file);
  assert.deepEqual([file.getText(problem.range), problem.severity, problem.code], ["raed", 1, "invalid"]);
  await editor.change(file, "deny read b\n");
  assert.deepEqual(await editor.problems(file), []);
  await editor.change(file, "deny read @none\n");
  assert.deepEqual(await editor.marked(file), ["@none"]);
  await editor.close(file);
  assert.deepEqual(await editor.problems(file), []);
  assert.deepEqual(await editor.marked(await editor.open("untitled:Untitled-1", "deny raed a")), ["raed"]);
});

session("positions hold with wide characters, CRLF and a byte-order mark", async (editor) => {
  const file = await editor.open("p.gate", "");
  for (const start of ["", "\ufeff", "# 😀\n", "\ufeff# é\r\n\r\n"]) {
    for (const filler of ["a", "é€", "😀😀é😀"]) {
      await editor.change(file, `${start}deny read ${filler}, @kyes\r\n`);
      assert.deepEqual(await editor.marked(file), ["@kyes"]);
      await editor.change(file, `${start}list keys = [a]\r\ndeny read ${filler},@keys,b\r\n`);
      assert.equal(file.getText((await editor.at(lsp.HoverRequest, file, "@keys")).range), "@keys");
      assert.equal(file.getText((await editor.at(lsp.DefinitionRequest, file, "@keys")).range), "keys");
    }
  }
  assert.equal(await editor.ask(lsp.HoverRequest, file, { position: { line: 2 ** 31 - 1, character: 9 } }), null);
  await editor.change(file, "deny read a\rdeny read b\n");
  assert.match((await editor.problems(file))[0].message, /carriage return/);
});

session("an include is read from its buffer, and its errors show where it is named", async (editor) => {
  editor.write("parts/one.gate", 'include "two.gate"\n');
  editor.write("parts/two.gate", "\ndeny raed a\n");
  const top = await editor.open("top.gate", 'include "parts/one.gate"\ndeny read b\n');
  const [problem] = await editor.problems(top);
  assert.equal(top.getText(problem.range), '"parts/one.gate"');
  const { location } = problem.relatedInformation[0];
  assert.deepEqual([location.uri, location.range.start], [editor.uri("parts/two.gate"), { line: 1, character: 5 }]);

  const two = await editor.open("parts/two.gate", "deny read a\n");
  assert.deepEqual(await editor.problems(top), []);
  await editor.close(two);
  assert.equal((await editor.problems(top)).length, 1);
  editor.write("parts/two.gate", "deny read a\n");
  await editor.notify(lsp.DidSaveTextDocumentNotification.type, { textDocument: { uri: top.uri } }, top);
  assert.deepEqual(await editor.problems(top), []);
  await editor.change(top, 'include "top.gate"\n');
  assert.match((await editor.problems(top))[0].message, /cycle/);
});

session("a part is checked within the policy that includes it", async (editor) => {
  editor.write("policy.gate", 'include "names.gate"\ninclude "parts/rules.gate"\n');
  editor.write("names.gate", "list keys = [a]\n");
  const part = await editor.open("parts/rules.gate", "deny read @keys\n");
  assert.deepEqual(await editor.problems(part), []);
  assert.equal((await editor.at(lsp.DefinitionRequest, part, "@keys")).uri, editor.uri("names.gate"));
  assert.deepEqual(await editor.marked(await editor.open("parts/stray.gate", "deny read @keys\n")), ["@keys"]);
});

session("a managed layer lends its names, and can itself be edited", async (editor) => {
  editor.write("company/policy.gate", "list keys = [a]\ndeny read @keys\n");
  assert.deepEqual(await editor.problems(await editor.open("team.gate", "deny tool @keys\n")), []);
  assert.deepEqual(
    await editor.problems(await editor.open("company/policy.gate", "list keys = [b]\ndeny read @keys\n")), []);
}, ["--layer", "managed=company"]);

session("completion offers what fits the place", async (editor) => {
  const file = await editor.open("p.gate", "");
  const names = `list hosts = [a.test]\napprover ann = "${KEY}"\nmine: deny read a\n`;
  for (const [text, wanted, unwanted] of [
    ["|", ["allow", "set", "waive"], ["because"]],
    ["de|", ["deny"], ["read"]],
    ["name: |", ["ask"], ["set"]],
    ["deny |", ["http", "exec"], ["shell", "allow"]],
    ["expect deny |", ["shell"], []],
    ["allow http GET, |", ["POST", "@hosts"], ["because"]],
    ["allow http GET @|", ["@hosts"], ["POST", "ann"]],
    ["allow http a.test |", ["when", "until", "private"], ["by", "with", "@hosts"]],
    ["deny exec git\n  |", ["with", "because"], ["until", "private", "deny"]],
    ["deny exec git because x |", ["record"], ["with", "except"]],
    ["ask http a.test when |", ["body.", "agent"], ["@hosts"]],
    ["ask http a.test when agent |", ["=", "present"], ["because"]],
    ["ask http a.test when agent present |", ["and", "by"], ["when"]],
    ["ask tool x by 1 of |", ["ann", "@hosts"], ["mine"]],
    ["list more = [\n|\n]", ["@hosts"], ["allow", "file"]],
    ["credential T for a.test |", ["in", "only"], ["because"]],
    ["waive |", ["mine", "std:credentials"], ["ann"]],
    ["expect deny read a rule |", ["mine"], ["@hosts"]],
    ['include "std|', ['"std:anthropic"'], ['"std:credentials"']],
    ["set inspect = |", ["auto", "all"], ["deny"]],
    ["deny read a#b |", ["because"], []],
    ["deny read a # |", [], ["because"]],
    ["# de|", [], ["deny"]],
  ]) {
    const labels = (await editor.complete(file, names + text)).map(({ label }) => label);
    assert.deepEqual([...wanted, ...unwanted].filter((word) => labels.includes(word)), wanted, text);
  }
  const items = await editor.complete(file, "set default.n|x = deny\n");
  const { textEdit } = items.find(({ label }) => label === "default.network");
  assert.equal(TextDocument.applyEdits(file, [textEdit]), "set default.network = deny\n");
});

session("each setting of the manual is completed and described", async (editor) => {
  const file = await editor.open("p.gate", "");
  const manual = fs.readFileSync(path.join(__dirname, "../../docs/layers.md"), "utf8");
  const items = await editor.complete(file, "set |");
  assert.ok(items.length > 20);
  for (const { label, documentation } of items) {
    assert.ok(manual.includes(`\`${label}\``), label);
    await editor.change(file, `set ${label} =`);
    assert.equal((await editor.at(lsp.HoverRequest, file, ` ${label}`)).contents.value, documentation);
  }
  assert.match(items.find(({ label }) => label === "hold").documentation, /waits for an approval[^]*Default: 60s/);
});

session("hover and definitions", async (editor) => {
  editor.write("hosts.txt", "a.test\n");
  editor.write("people.gate", `\ufeffapprover ann = "${KEY}"\n`);
  const file = await editor.open("p.gate", `include "people.gate"\ninclude "std:openai"\nlist hosts = file "hosts.txt"
pay: ask http @hosts when body.amount > 5 by 1 of ann\ndeny read a, until\nexpect ask connect a.test:1 rule pay\n`);
  const hover = async (word) => (await editor.at(lsp.HoverRequest, file, word))?.contents;
  assert.deepEqual((await hover("@hosts")).kind, "plaintext");
  assert.match((await hover("@hosts")).value, /^list hosts = file "hosts.txt"\n.*p.gate:3$/);
  assert.match((await hover("body.")).value, /JSON or form/);
  assert.match((await hover("deny")).value, /Refuses/);
  assert.match((await hover("std:")).value, /api.openai.com/);
  assert.equal(await hover("until"), undefined);
  for (const [word, name, line, character] of [
    ["ann", "people.gate", 0, 9], ["people", "people.gate", 0, 0], ["hosts.txt", "hosts.txt", 0, 0],
    ["@hosts", "p.gate", 2, 5], ["pay", "p.gate", 3, 0],
  ]) {
    const { uri, range } = await editor.at(lsp.DefinitionRequest, file, word);
    assert.deepEqual([uri, range.start], [editor.uri(name), { line, character }], word);
  }
  assert.equal(await editor.at(lsp.DefinitionRequest, file, "std:"), null);
});

session("a half-typed statement always gets an answer", async (editor) => {
  const text = 'x: ask http GET [::1]:80, "😀\\"" when body.a >= 1 by 1 of @p # c\r\nlist l = [a,\n]\nset sealed = ]';
  const characters = [...text];
  const file = await editor.open("p.gate", "");
  for (let length = 0; length <= characters.length; ++length) {
    for (const { textEdit } of await editor.complete(file, characters.slice(0, length).join("") + "|")) {
      assert.equal(textEdit.range.start.line, textEdit.range.end.line);
      assert.equal(file.getText().slice(file.offsetAt(textEdit.range.end)).trim(), "");
    }
  }
});

session("formatting gives the bytes of postern fmt, and leaves a broken file alone", async (editor) => {
  const options = { options: { tabSize: 8, insertSpaces: false } };
  for (const [name, text, broken] of [
    ["p.gate", "\ufeffdeny   read a,b # why\r\n\r\n\r\ndeny read 😀😀", "deny raed"],
    ["settings.json", '\ufeff{"permissions":{"deny":["Read(😀)"]}}', "{"],
  ]) {
    const file = await editor.open(name, text);
    editor.write(name, text);
    execFileSync(POSTERN, ["fmt", name], { cwd: editor.folder });
    const tidy = TextDocument.applyEdits(file, await editor.ask(lsp.DocumentFormattingRequest, file, options));
    assert.equal(tidy, fs.readFileSync(path.join(editor.folder, name), "utf8"));
    await editor.change(file, tidy);
    assert.deepEqual(await editor.ask(lsp.DocumentFormattingRequest, file, options), []);
    await editor.change(file, broken);
    assert.equal(await editor.ask(lsp.DocumentFormattingRequest, file, options), null);
    assert.equal((await editor.problems(file)).length, 1);
  }
});

async function checkFixes(editor, cases) {
  for (const [name, before, after] of cases) {
    const file = await editor.open(name, before);
    assert.deepEqual(await editor.fixes(file, ["refactor"]), []);
    const fixes = await editor.fixes(file);
    assert.equal(fixes.length, 1, before);
    await editor.change(file, TextDocument.applyEdits(file, fixes[0].edit.changes[file.uri]));
    assert.equal(file.getText(), after);
    assert.deepEqual(await editor.problems(file), []);
  }
}

session("a quick fix mends a slip of the keys", (editor) => checkFixes(editor, [
  ["a.gate", "\ufeffdeny raed a\r\n", "\ufeffdeny read a\r\n"],
  ["b.gate", "list keys = [a]\ndeny read 😀, @kyes\n", "list keys = [a]\ndeny read 😀, @keys\n"],
  ["c.gate", "set hlod = 5s\n", "set hold = 5s\n"],
  ["d.gate", 'include "std:opnai"\n', 'include "std:openai"\n'],
  ["e.json", '{"permissions": {"dney": ["Read(a)"]}}', '{"permissions": {"deny": ["Read(a)"]}}'],
]));

session("the linter's fixes apply", (editor) => checkFixes(editor, [
  ["a.gate", "\ufefflist idle = [\r\n  a]\r\ndeny read b\r\n", "\ufeffdeny read b\r\n"],
  ["b.gate", "deny read a\nallow connect a.test until 2001-01-01", "deny read a\n"],
  ["c.gate", "deny tool 😀* except other\r\n", "deny tool 😀*\r\n"],
  ["d.json", '{"permissions": {"deny": ["Read(😀)", "Bash(git)"]}}',
   '{"permissions": {"deny": ["Read(😀)", "Bash(git *)"]}}'],
]));

for (const flags of [[], ["--trusted"]]) {
  session(`the findings are those of postern lint ${flags}`, async (editor) => {
    const text = "set sandbox.files = false\ndeny read x\nallow connect *.co.uk\n" +
                 "# lint-ignore unused-list: soon\nlist a = [b]\n";
    editor.write(".postern/policy.gate", text);
    const words = ["lint", "--json", ...flags, ".postern/policy.gate"];
    const { findings } = JSON.parse(execFileSync(POSTERN, words, { cwd: editor.folder }));
    const shown = await editor.problems(await editor.open(".postern/policy.gate", text));
    assert.deepEqual(shown.map(({ code, severity, range }) => [code, severity, range.start.line + 1]),
      findings.map(({ code, line }) => [code, lsp.DiagnosticSeverity.Warning, line]));
    assert.ok(shown.some(({ code }) => code === "unenforceable"));
  }, flags);
}
