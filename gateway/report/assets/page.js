"use strict";
// Whatever comes from the log enters the page as a text node, never as markup.
const report = JSON.parse(document.getElementById("data").textContent);
const form = /** @type {HTMLFormElement} */ (document.getElementById("filters"));
const verdicts = ["allow", "ask", "deny"];
const rowsAtFirst = 200;
const rowsAtEachStep = 2000;
const rowLimits = new Map();
let isPrinting = false;

function element(name, classes, ...children) {
  const made = document.createElement(name);
  if (classes) made.className = classes;
  for (const child of children.flat(2)) if (child || child === 0) made.append(child);
  return made;
}

const fill = (id, ...children) => document.getElementById(id).replaceChildren(element("div", "", ...children));
const line = (...children) => element("p", "", ...children);
const quiet = (...children) => element("p", "quiet", ...children);
const code = text => element("code", "", text);
const badge = (tone, text) => element("span", `badge ${tone}`, text);
const number = count => count.toLocaleString("en");
const counted = (count, thing) => `${number(count)} ${thing}${count === 1 ? "" : "s"}`;
const moment = time => time.slice(0, 19).replace("T", " ");
const banner = (tone, heading, text) => element("div", `banner ${tone}`, element("h2", "", heading), line(text));
const statement = (heading, lines) =>
  element("div", "statement", element("h3", "", heading), lines.map(text => line(text)));

// Shows the first of many items, and says so. Paper gets all of them, but for the events.
function showSome(id, items, render) {
  if (items.length === 0) return fill(id, quiet("None."));
  const limit = isPrinting && id !== "events" ? Infinity : rowLimits.get(id) ?? rowsAtFirst;
  const more = element("button", "", "Show more");
  more.onclick = () => {
    rowLimits.set(id, limit + rowsAtEachStep);
    showSome(id, items, render);
  };
  fill(id, render(items.slice(0, limit)),
       items.length > limit && element("p", "more", `The first ${number(limit)} of ${number(items.length)}. `, more));
}

// Each column is [heading, class, the cell of an item].
function showTable(id, items, columns) {
  const row = item => element("tr", "", columns.map(([, classes, cell]) => element("td", classes, cell(item))));
  const head = () => element("tr", "", columns.map(([heading, classes]) => element("th", classes, heading)));
  showSome(id, items, some => element("table", "", element("thead", "", head()), element("tbody", "", some.map(row))));
}

function signatureBanner() {
  if (report.records === report.size) {
    return banner("good", "Verified", `The key signed exactly these ${counted(report.records, "record")}.`);
  }
  return banner("doubt", "Verified in part",
                `Only ${number(report.records)} of the log's ${counted(report.size, "record")} are here.`);
}

function anchorBanner() {
  if (report.anchored === 0) {
    return banner("doubt", "Not anchored", "The key's holder could have rewritten this log or cut its tail.");
  }
  const isWhole = report.anchored === report.records;
  return banner(isWhole ? "good" : "doubt", isWhole ? "Anchored" : "Anchored in part",
                `A kept checkpoint or a witness covers ${isWhole ? "all" : number(report.anchored)} of them.`);
}

function replayBanner({problem_count, derived, approved}) {
  if (problem_count > 0) return banner("bad", "Replay failed", `It found ${counted(problem_count, "problem")}.`);
  return banner("good", "Replayed",
                `${counted(derived, "verdict")} derived again, and ${counted(approved, "approved action")} checked.`);
}

function replayStatements({problems, problem_count, attested, unsettled}) {
  const found = problems.map(({seq, message}) => `Record ${seq}: ${message}`);
  if (problem_count > problems.length) found.push(`And ${number(problem_count - problems.length)} more.`);
  const open = [];
  if (attested > 0) open.push(`${counted(attested, "verdict")} on a value that was withheld from the log.`);
  if (unsettled > 0) open.push(`${counted(unsettled, "asked action")} with neither an approval nor a refusal.`);
  return [found.length > 0 && statement("Problems that replay found", found),
          open.length > 0 && statement("Replay could not check", open)];
}

function showVerification() {
  const key = report.key && statement("Key", [code(report.key), report.key_source === "flag"
    ? "Given with --key." : "The key of the machine that made this page, since no --key was given."]);
  if (!report.verified) {
    return fill("verification", element("div", "banners", banner("bad", "Not verified", report.problem)), key,
                line("No record is shown, since none can be relied on."));
  }
  fill("verification", element("div", "banners", signatureBanner(), anchorBanner(), replayBanner(report.replay)),
       element("div", "pair", replayStatements(report.replay),
               report.statements.map(({heading, lines}) => statement(heading, lines)), key,
               statement("Root of the signed tree", [code(report.root)])));
}

const emptyTally = () => ({allow: 0, ask: 0, deny: 0});
const total = tally => tally.allow + tally.ask + tally.deny;
const tallyText = tally => verdicts.map(verdict => `${number(tally[verdict])} ${verdict}`).join(", ");

function showTimeline(decisions) {
  const timed = decisions.filter(event => Number.isFinite(event.at));
  if (timed.length === 0) return fill("timeline", quiet("No decisions."));
  const first = timed.reduce((least, event) => Math.min(least, event.at), Infinity);
  const last = timed.reduce((most, event) => Math.max(most, event.at), -Infinity);
  const [second, minute, hour, day] = [1e3, 6e4, 36e5, 864e5];
  const mostColumns = 100;
  const days = Math.ceil((last - first) / mostColumns / day);
  /** @type {[number, string][]} */
  const steps = [[second, "second"], [10 * second, "10 seconds"], [minute, "minute"], [10 * minute, "10 minutes"],
                 [hour, "hour"], [6 * hour, "6 hours"], [day, "day"]];
  const [step, stepName] = steps.find(([length]) => last - first < length * mostColumns) ??
                           [days * day, counted(days, "day")];
  const start = Math.floor(first / step) * step;
  const columns = Array.from({length: Math.max(24, Math.floor((last - start) / step) + 1)}, emptyTally);
  const all = emptyTally();
  for (const event of timed) {
    ++columns[Math.floor((event.at - start) / step)][event.verdict];
    ++all[event.verdict];
  }
  const highest = Math.max(...columns.map(total));
  const timeOf = index => moment(new Date(start + index * step).toISOString());
  const chart = element("div", "chart", columns.map((tally, index) => {
    const column = element("div", "column", verdicts.filter(verdict => tally[verdict] > 0).map(verdict => {
      const bar = element("div", verdict);
      bar.style.height = `${100 * tally[verdict] / highest}%`;
      return bar;
    }));
    column.title = `${timeOf(index)}: ${tallyText(tally)}`;
    return column;
  }));
  chart.setAttribute("role", "img");
  chart.setAttribute("aria-label", `Decisions over time: ${tallyText(all)}`);
  fill("timeline", quiet(verdicts.map(verdict => [badge(verdict, `${number(all[verdict])} ${verdict}`), " "]),
                         ` A column for each ${stepName}. The highest has ${counted(highest, "decision")}.`),
       chart, element("div", "axis", element("span", "", timeOf(0)), element("span", "", timeOf(columns.length))));
}

function showTallies(id, heading, member, decisions) {
  const tallies = new Map();
  for (const event of decisions) {
    if (!event[member]) continue;
    if (!tallies.has(event[member])) tallies.set(event[member], emptyTally());
    ++tallies.get(event[member])[event.verdict];
  }
  const count = verdict => ([, tally]) => tally[verdict] > 0 && badge(verdict, number(tally[verdict]));
  showTable(id, [...tallies].sort(([, a], [, b]) => total(b) - total(a)),
            [[heading, "", ([name]) => name], ...verdicts.map(verdict => [verdict, "count", count(verdict)])]);
}

// The table of verdicts by rule has the whole path.
const ruleCell = rule => Object.assign(element("span", "", rule.split("/").at(-1)), {title: rule});
const actionCell = event => [code(event.text), (event.fields ?? []).map(field => quiet(code(field)))];

function answersCell({answers, signers, state}) {
  const said = answers.map(({answer, by, time, reason}) =>
    quiet(`${by} ${answer} at ${moment(time).slice(11)}${reason && `: ${reason}`}`));
  if (state !== "approved") return said;
  return [line(element("b", "", signers.length > 0 ? `Signed by ${signers.join(", ")}` : "The run's owner, unsigned")),
          said];
}

function showApprovals(shown) {
  const states = {approved: ["good", "approved"], denied: ["bad", "denied"], expired: ["", "expired"],
                  open: ["doubt", "still open"], unproved: ["bad", "used, NOT PROVED"]};
  showTable("approvals", report.approvals.filter(({events}) => events.some(event => shown.has(event))), [
    ["Record", "tight", ({decision}) => decision],
    ["Time", "tight", ({events}) => moment(events[0].time)],
    ["Action", "action", ({events}) => actionCell(events[0])],
    ["Rule", "name", ({events, needs}) => [ruleCell(events[0].rule ?? ""), needs.map(need => quiet(need))]],
    ["Asked by", "", ({requester, events}) => [requester, quiet(events[0].agent)]],
    ["Answers", "", answersCell],
    ["Result", "", ({state, events}) =>
      [badge(...states[state]), events.length > 1 && quiet(events.at(-1).result)]],
  ]);
}

function changeCard(change) {
  const {result, added, removed, effects, problem} = report.policies.comparisons[change.comparison];
  const results = {first: ["", "first policy"], loosened: ["bad", "loosened"], not_loosened: ["good", "not loosened"],
                   undecided: ["doubt", "may be looser"]};
  const who = [change.agent && `agent ${change.agent}`, change.user && `user ${change.user}`].filter(Boolean);
  return element("div", "change",
    element("h3", "", `${moment(change.time)}, record ${change.seq} `, badge(...results[result])),
    quiet([`${change.during_run ? "During" : "With"} run ${change.run}`, ...who].join(", "), ". Policy ",
          change.from && [code(change.from.slice(0, 12)), " to "], code(change.to.slice(0, 12)), "."),
    problem && line(`It could not be compared: ${problem}`),
    effects.map(({loosens, from, to, subject}) =>
      line(element("b", "", loosens ? "Looser: " : "Not looser: "), code(subject), ` from ${from} to ${to}`)),
    removed.map(text => element("div", "line bad", code(`- ${text}`))),
    added.map(text => element("div", change.from ? "line good" : "line", code(`+ ${text}`))));
}

function showEvents(events) {
  showTable("events", events, [
    ["Record", "tight", ({seq}) => seq],
    ["Time", "tight", ({time}) => moment(time)],
    ["Run", "name", ({run, agent}) => [code(run.slice(0, 8)), quiet(agent)]],
    ["Event", "tight", ({verdict, type}) => badge(verdicts.includes(verdict) ? verdict : "", verdict ?? type)],
    ["What", "action", actionCell],
    ["Rule", "name", ({rule}) => rule && ruleCell(rule)],
    ["Outcome", "", ({result}) => result],
  ]);
}

function showFindings() {
  const wanted = Object.fromEntries(new FormData(form));
  const words = String(wanted.text).toLowerCase().split(/\s+/);
  const events = report.events.filter(event =>
    ["verdict", "rule", "host", "agent"].every(name => !wanted[name] || event[name] === wanted[name]) &&
    event.time >= wanted.since && (!wanted.until || event.time.slice(0, 10) <= wanted.until) &&
    words.every(word => event.words.includes(word)));
  const labels = {text: "search", since: "first day", until: "last day"};
  const chosen = Object.entries(wanted).filter(([, value]) => value)
    .map(([name, value]) => `${labels[name] ?? name} ${value}`);
  fill("showing", `Showing ${number(events.length)} of ${counted(report.events.length, "event")}`,
       chosen.length > 0 && element("b", "", `, filtered by ${chosen.join(", ")}`), ".",
       report.filter && [" The report holds only the events for ", code(report.filter), "."]);
  const decisions = events.filter(event => verdicts.includes(event.verdict));
  showTimeline(decisions);
  showTallies("by-rule", "Rule", "rule", decisions);
  showTallies("by-host", "Host", "host", decisions);
  showApprovals(new Set(events));
  showSome("policies", report.policies.changes, changes => changes.map(changeCard));
  showEvents(events);
}

function prepareFindings() {
  const bySeq = new Map(report.events.map(event => [event.seq, event]));
  for (const event of report.events) {
    event.at = Date.parse(event.time);
    event.words = Object.values(event).join(" ").toLowerCase();
  }
  for (const approval of report.approvals) {
    approval.events = [approval.decision, ...approval.covers].map(seq => bySeq.get(seq)).filter(Boolean);
    const words = [approval.id, approval.requester, approval.signers, approval.answers.map(Object.values)];
    for (const event of approval.events) event.words += ` ${words}`.toLowerCase();
  }
  for (const select of form.querySelectorAll("select")) {
    select.append(new Option("All", ""));
    const values = new Set(report.events.map(event => event[select.name]).filter(Boolean));
    for (const value of [...values].sort()) select.append(new Option(value, value));
  }
  form.oninput = showFindings;
  form.onsubmit = event => event.preventDefault();
  document.getElementById("clear").onclick = () => {
    form.reset();
    showFindings();
  };
  window.onbeforeprint = window.onafterprint = event => {
    isPrinting = event.type === "beforeprint";
    showFindings();
  };
  document.getElementById("findings").hidden = false;
}

document.getElementById("source").textContent = `From ${report.source}, made on ${moment(report.made)} UTC`;
document.getElementById("print").onclick = () => window.print();
showVerification();
if (report.verified) {
  prepareFindings();
  showFindings();
}
