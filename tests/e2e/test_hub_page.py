"""The hub's page, in Chromium, with a virtual authenticator. $POSTERN_SCREENSHOTS names a folder for pictures."""

import os
import re
import shlex
import tarfile
from urllib.parse import quote

import pytest

from support.approvals import events, make_key
from support.people import Person, invite, join
from support.playwright import DESKTOP, PHONE, Browser
from support.world import DEADLINE

HOSTILE = "<img src=x onerror=alert(1)><script>alert(2)</script><a href=javascript:alert(3)>"
RULES = """postern 1

# Payments
allow http api.stripe.com
refunds: ask http POST api.stripe.com/v1/refunds
  because "A person checks each refund"
"""


@pytest.fixture(scope="module")
def browser():
    browser = Browser()
    yield browser
    browser.close()


@pytest.fixture
def enter(browser, hub):
    """Opens an invitation in a new browser, and joins. No page may have met an error or broken its policy."""
    pages = []

    def enter(link, device=DESKTOP):
        page = browser.open(device)
        pages.append(page)
        page.goto(link)
        page.get_by_text("Join this hub").wait_for()
        if len(pages) == 1:
            look(page, "join")
        press(page, "Create a passkey")
        page.get_by_role("navigation").get_by_text("Gates").wait_for()
        return page

    yield enter
    problems = [problem for page in pages for problem in page.problems()]
    for page in pages:
        page.close()
    assert problems == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def go(page, place):
    page.get_by_role("navigation").get_by_text(place).click()
    page.get_by_role("heading", name=place, level=1).wait_for()


def sees(page, text):
    page.get_by_text(text).first().wait_for()


def tab_to(page, text):
    for _ in range(30):
        if page.locator("a:focus, button:focus").filter(has_text=text).count():
            return
        page.keyboard.press("Tab")
    pytest.fail(f"the keyboard does not reach {text}")


def look(page, name):
    """At both sizes, nothing is wider than the screen. Nothing that an agent wrote became an element."""
    own = page.viewport_size()
    for size in sorted((DESKTOP["viewport"], PHONE["viewport"]), key=lambda size: size == own):
        page.set_viewport_size(size)
        if folder := os.environ.get("POSTERN_SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{name}-{size['width']}.png", full_page=True, scale="css")
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]
        assert page.evaluate("document.querySelector('nav').scrollWidth") <= size["width"]
    assert page.locator("main img, main script, main a[href^=javascript]").count() == 0


def test_people_join_sign_in_and_are_removed(hub, enter, world):
    root = enter(invite(hub, "root", "administrator"))
    go(root, "People")
    root.get_by_label("Name").fill("Carol")
    press(root, "Invite")
    sees(root, "A name starts with a small letter")
    hub.sql("UPDATE sessions SET started_at = now() - interval '1 hour'")  # So the page must sign in again.
    root.get_by_label("Name").fill("carol")
    root.get_by_label("Role").select_option("auditor")
    press(root, "Invite")
    link = root.locator("pre").inner_text()
    look(root, "people")

    carol = enter(link, PHONE)
    assert carol.locator("nav a").all_inner_texts() == ["Evidence", "Gates", "Rules", "People", "Confirm"]
    go(carol, "People")
    assert carol.get_by_role("button").count() == 0
    look(carol, "people")
    carol.goto(link)
    sees(carol, "This invitation is unknown, used or expired")

    root.locator("#who a").click()
    root.get_by_label("id_ed25519.pub").fill(make_key(world, world.home / "key"))
    press(root, "Add the SSH key")
    root.get_by_role("cell", name="SSH key").wait_for()
    press(root, "Add a passkey")
    sees(root, "This device has a passkey of yours already")
    look(root, "account")
    press(root, "Sign out")
    root.set_verified(False)
    press(root, "Sign in with a passkey")
    sees(root, "No passkey was used")
    look(root, "sign-in")
    root.set_verified(True)
    root.keyboard.press("Enter")
    sees(root, "You are root")

    carol.goto(f"{hub.url}/#/people")
    sees(carol, "SSH key")
    go(root, "People")
    press(root, "Remove carol")
    look(root, "remove")
    press(root, "Remove")
    invite(hub, "dave", "approver")
    press(root, "Withdraw the invitation of dave")
    press(root, "Withdraw")
    root.get_by_role("heading", name="Invited").wait_for(state="detached")
    assert hub.sql("SELECT handle FROM invitations") == []
    press(carol, "Sign in with a passkey")
    sees(carol, "This hub does not accept that passkey")


def test_a_run_is_confirmed_and_its_requests_are_answered(hub, enter, world, origin):
    alice, bob = enter(invite(hub, "alice", "approver")), enter(invite(hub, "bob", "approver"), PHONE)
    hub.publish(RULES)
    hub.login(world, name="laptop-7", owner=None)
    sees(bob, "Nothing waits for an answer")
    body = f"amount=9000&note={quote(HOSTILE)}"
    refund = shlex.join(["curl", "-s", "-d", body, "http://api.stripe.com/v1/refunds"])
    script = f": {shlex.quote(HOSTILE)}; {refund}; {refund} -g --data-raw {shlex.quote(HOSTILE + chr(0x202e))}"
    run = world.start("run", "--hold", "10m", "--map", f"api.stripe.com={origin.url}", "--", "bash", "-c", script)
    link = next(match for line in run.stderr if (match := re.search(r"http\S+/#/confirm/(\S+)", line)))

    go(bob, "Confirm")
    bob.keyboard.type("BBBB-BBBB\n")
    sees(bob, "No run waits with this code")
    bob.get_by_label("Code").fill(link[1].lower())
    press(bob, "Continue")
    sees(bob, "Did you start this run?")
    go(bob, "Confirm")
    go(bob, "Inbox")

    alice.locator("#who a").click()
    press(alice, "Sign out")
    sees(alice, "Sign in with a passkey")
    alice.goto(link[0])
    alice.reload()
    press(alice, "Sign in with a passkey")
    sees(alice, HOSTILE)
    look(alice, "confirm")
    press(alice, "Confirm")
    sees(alice, "The run goes on")

    sees(bob, "Started by alice on laptop-7")
    assert bob.title() == "(1) Inbox · Postern"
    look(bob, "inbox")
    tab_to(bob, "Started by alice")
    bob.keyboard.press("Enter")
    sees(bob, "A person checks each refund")
    alice.goto(bob.url())
    sees(alice, "What you sign")
    assert alice.get_by_role("button").all_inner_texts() == ["Deny"]
    look(alice, "own-request")

    look(bob, "request")
    bob.get_by_label("Reason").fill("Checked")
    bob.keyboard.press("Enter")
    tab_to(bob, "Approve")
    assert origin.requests == []
    bob.keyboard.press("Enter")
    sees(alice, "approved and used")

    go(bob, "Inbox")
    bob.get_by_role("link", name="waiting").click()
    sees(bob, HOSTILE)
    assert "\u202e" not in bob.locator("main").inner_text()
    bob.get_by_label("Reason").fill(HOSTILE)
    press(bob, "Deny")
    sees(bob, "bob denied")
    look(bob, "denied")
    assert "bob" in run.communicate(timeout=DEADLINE)[0]
    assert [request.body for request in origin.requests] == [body.encode()]
    assert events(world) == ["requested", "approved", "used", "requested", "denied"]
    go(alice, "Inbox")
    alice.get_by_role("link", name="Show past requests too").click()
    sees(alice, "denied")
    assert alice.locator("main .badge").all_inner_texts() == ["denied", "approved and used"]


def test_gates_rules_and_evidence(hub, enter, world):
    root = enter(invite(hub, "root", "administrator"))
    hub.publish(RULES + "deny exec rm\n")
    hub.publish(RULES + f"# {HOSTILE}\u200b\ndeny exec touch\n")
    go(root, "Rules")
    look(root, "rules")
    root.get_by_role("row").filter(has_text="in force").get_by_role("link").click()
    sees(root, "Effects")
    assert root.locator(".diff .bad").all_inner_texts() == ["- deny exec rm"]
    assert root.locator(".diff .good").all_inner_texts() == [f"+ # {HOSTILE}\\u{{200b}}", "+ deny exec touch"]
    assert root.locator("main .badge").all_inner_texts() == ["looser"]
    look(root, "rule-set")

    go(root, "Gates")
    root.get_by_label("Name").fill("ci-1")
    root.get_by_label("Owner").fill("root")
    press(root, "Make a token")
    assert world.postern(*root.locator("pre").inner_text().split()[1:]).returncode == 0
    assert world.postern("run", "--", "touch", HOSTILE).returncode == 126
    assert world.postern("audit", "upload").returncode == 0

    go(root, "Evidence")
    root.get_by_role("cell", name="start", exact=True).wait_for()
    look(root, "evidence")
    root.get_by_label("Verdict").select_option("deny")
    root.get_by_label("Text").fill("onerror")
    press(root, "Search")
    root.reload()
    sees(root, HOSTILE)
    assert root.locator("main .badge").all_inner_texts() == ["deny"]
    root.get_by_role("link", name="Exports").click()
    root.save_download("Export ci-1", str(world.root / "export.tar"))
    look(root, "exports")
    with tarfile.open(world.root / "export.tar") as archive:
        archive.extractall(world.root / "export")
    [folder] = (world.root / "export").iterdir()
    values = {"FOLDER": folder, "LOG_KEY": root.locator("td code").inner_text()}
    verified = world.postern(*(values.get(word, word) for word in root.locator("pre").inner_text().split()[1:]))
    assert verified.returncode == 0, verified.stdout + verified.stderr

    go(root, "Gates")
    hub.sql(f"INSERT INTO alarms (gate_id, kind, detail) SELECT id, 'fork', '{HOSTILE}' FROM gates")
    sees(root, HOSTILE)
    look(root, "gates")
    root.get_by_role("button", name="Close alarm").click()
    press(root, "Close")
    root.get_by_text("Forked log").wait_for(state="detached")
    world.shell("for name in {1..50}; do /usr/bin/touch $name; done")
    assert world.postern("audit", "upload").returncode == 0
    root.get_by_role("link", name="ci-1").click()
    press(root, "Show more")
    sees(root, "record 0")
    assert root.locator("tbody tr").count() == len(world.records())
    assert root.locator("[name=gate] :checked").inner_text() == "ci-1"
    root.goto(f"{hub.url}/#/evidence?gate=1001")
    sees(root, "No record matches")

    go(root, "Gates")
    press(root, "Revoke ci-1")
    press(root, "Revoke")
    sees(root, "revoked")


def test_the_page_says_when_it_is_cut_off_and_recovers(hub, enter):
    page = enter(invite(hub, "alice", "approver"))
    sees(page, "Nothing waits for an answer")
    hub.stop()
    sees(page, "The hub cannot be reached")
    hub.start()
    page.get_by_role("alert").wait_for(state="hidden")


def test_the_page_is_small_and_loads_nothing_from_elsewhere(hub, browser):
    page = browser.open(DESKTOP)
    page.goto(hub.url)
    sees(page, "Sign in with a passkey")
    loaded = page.evaluate("performance.getEntriesByType('resource').map(each => [each.name, each.decodedBodySize])")
    page.close()
    assert all(name.startswith(hub.url + "/") for name, _ in loaded)
    assert 0 < sum(size for _, size in loaded) < 100_000


def test_the_policy_stops_markup_even_from_the_pages_own_script(hub, browser):
    page = browser.open(DESKTOP)
    page.goto(hub.url)
    with pytest.raises(AssertionError, match="TrustedHTML"):
        page.evaluate("document.body.innerHTML = '<b>'")
    page.close()


def test_a_diff_of_lines_gives_both_texts_back(hub, browser):
    page = browser.open(DESKTOP)
    page.goto(hub.url)
    wrong = page.evaluate(r"""import("/assets/line_diff.js").then(({lineDiff}) => {
        const texts = [[]];
        for (const text of texts) if (text.length < 4) texts.push(...[..."abc"].map(line => [...text, line]));
        const without = (lines, mark) => lines.filter(line => line.mark !== mark).map(line => line.text).join();
        return texts.flatMap(before => texts.filter(after => {
            const lines = lineDiff(before.join("\r\n"), after.join("\n"));
            if (before === after) return lines.length > 0;
            if (lines.some(line => line.mark === "…")) return false;
            return without(lines, "+") !== before.join() || without(lines, "-") !== after.join();
        }).map(after => [before, after]));
    })""")
    page.close()
    assert wrong == []


def test_files_come_with_a_strict_policy_and_can_be_cached(hub):
    visitor = Person(hub.url)
    index = visitor.get("/")
    policy = index.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
    assert index.headers["X-Content-Type-Options"] == "nosniff" and index.headers["Cache-Control"] == "no-cache"
    assert visitor.get("/", headers={"If-None-Match": index.headers["ETag"]}).status_code == 304
    assert visitor.get("/assets/..%2Fpage.cpp").status_code == 404
    assert join(hub, "alice", "auditor").get("/api/v1/session").headers["Cache-Control"] == "no-store"
