// Chooses the screen for the address, and draws the header around it.
import {showAccount} from "./account.js";
import {loadSession} from "./api.js";
import {showConfirm} from "./confirm.js";
import {button, messageOf} from "./controls.js";
import {badge, box, byId, element, fill, title} from "./dom.js";
import {showJoin, showSignIn} from "./entrance.js";
import {showEvidence} from "./evidence.js";
import {showGates} from "./gates.js";
import {showInbox} from "./inbox.js";
import {showPeople} from "./people.js";
import {showRules} from "./rules.js";
import {Screen} from "./screen.js";
import {keepCounting} from "./time.js";

/** @import {Session} from "./api.js" */

/**
 * @typedef {object} Place
 * @property {string} name
 * @property {string} [label] In the header.
 * @property {string} [role] Who sees it beside administrators, if not everybody. The hub checks each call itself.
 * @property {(screen: Screen, session: Session) => Promise<void> | void} show
 */

/** @type {Place[]} */
const places = [
  {name: "inbox", label: "Inbox", role: "approver", show: showInbox},
  {name: "evidence", label: "Evidence", role: "auditor", show: showEvidence},
  {name: "gates", label: "Gates", show: showGates},
  {name: "rules", label: "Rules", show: showRules},
  {name: "people", label: "People", role: "auditor", show: showPeople},
  {name: "confirm", label: "Confirm", show: showConfirm},
  {name: "account", show: showAccount},
];

/** @type {Screen | undefined} */
let current;

/**
 * @param {Session | null} session
 * @param {Place[]} open
 * @param {Place | undefined} here
 */
function drawHeader(session, open, here) {
  fill(byId("places"), open.map(place => place.label &&
    element("a", {"href": `#/${place.name}`, "aria-current": place === here && "page"}, place.label)));
  fill(byId("who"),
       session && element("a", {href: "#/account", class: "row"}, session.handle, badge("", session.role)));
}

/** @param {Screen} screen */
async function visit(screen) {
  const session = await loadSession();
  if (screen !== current) return;
  const open = places.filter(({role}) => session && (!role || [role, "administrator"].includes(session.role)));
  const here = screen.place ? open.find(({name}) => name === screen.place) : open[0];
  drawHeader(session, open, here);
  if (screen.place === "join") return showJoin(screen);
  if (!session) return showSignIn(screen);
  if (!here) throw new Error(`There is no such page for an ${session.role}.`);
  return here.show(screen, session);
}

function navigate() {
  current?.close();
  const screen = current = new Screen(location.hash.slice(1), navigate);
  visit(screen).catch(error => screen.show("Problem",
    box("card alone", title("That did not work", messageOf(error)), button("Try again", navigate))));
}

addEventListener("hashchange", navigate);
// A link to the present address changes nothing by itself, yet the screen may have moved on.
byId("places").onclick = ({target}) => {
  if (target instanceof HTMLAnchorElement && target.hash === location.hash) navigate();
};
keepCounting();
navigate();
