// The requests that wait for a person.
import {badge, box, element, empty, link, quiet, title} from "./dom.js";
import {needsText, showRequest, stateBadge} from "./request.js";
import {relative} from "./time.js";

/** @import {Session} from "./api.js" */
/** @import {Summary} from "./request.js" */
/** @import {Screen} from "./screen.js" */

/** @param {Summary} request */
function card(request) {
  const isWaiting = request.state === "waiting";
  return element("a", {"class": "card", "href": `#/inbox/${encodeURIComponent(request.id)}`, "data-key": request.id},
    box("row apart",
        box("row", stateBadge(request), isWaiting && request.cannot_approve && badge("", "not for you to approve")),
        box("quiet", isWaiting ? ["Expires ", relative(request.expires)] : relative(request.requested))),
    element("p", {class: "clamped"}, element("code", {class: "action"}, request.action)),
    element("p", {}, "Started by ", element("b", {}, request.started_by), ` on ${request.gate_name}`),
    element("p", {class: "quiet clamped"}, `Rule ${request.cause}`),
    isWaiting && request.needs.length > 0 && quiet(`Needs ${needsText(request)}`));
}

/**
 * @param {Screen} screen
 * @param {Session} session
 */
export async function showInbox(screen, session) {
  if (screen.argument) return showRequest(screen, session);
  const showsAll = screen.query.has("all");
  let name = "Inbox";

  /** @param {{approvals: Summary[], more: boolean}} answer */
  const draw = ({approvals, more}) => {
    const waiting = approvals.filter(({state}) => state === "waiting").length;
    name = waiting > 0 ? `(${waiting}) Inbox` : "Inbox";
    screen.setTitle(name);
    if (approvals.length === 0) return empty(showsAll ? "No agent has asked yet." : "Nothing waits for an answer.");
    return [approvals.map(card), more && quiet(`There are more than these ${approvals.length}.`)];
  };
  const list = await screen.live(showsAll ? "approvals?state=all" : "approvals", 1, draw);
  screen.show(name,
    box("row apart", box("", title("Inbox", "What agents ask to do. New requests appear by themselves.")),
        showsAll ? link("inbox", "Show open requests") : link("inbox?all", "Show past requests too")),
    list);
}
