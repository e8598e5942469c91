"""Publishing rules, how they reach gates, and what gates do while the hub is away."""

import fcntl
import json
import os
import socket
from datetime import datetime, timedelta, timezone

import pytest

from support import hooks
from support.hub import sync
from support.people import join
from support.proxy import Proxy
from support.waiting import wait_until

OPEN = "allow http a.test\n"
NO_ADMIN = OPEN + 'no-admin: deny http a.test/admin/**\n  because "Only for people"\n'


def check(world, url="http://a.test/admin/x"):
    result = world.postern("check", "--json", "http", "GET", url)
    assert result.stdout, result.stderr
    return json.loads(result.stdout)


def age(world, **ago):
    """Moves the gate's last sync into the past."""
    file = world.state / "hub/contact.json"
    then = (datetime.now(timezone.utc) - timedelta(**ago)).strftime("%Y-%m-%dT%H:%M:%SZ")
    folder = os.open(file.parent, os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_EX)  # As a sync does.
    aged = {**json.loads(file.read_text()), "tried": then, "answered": then}
    world.write(world.root / "contact", json.dumps(aged)).replace(file)
    os.close(folder)


def test_publish_tests_the_rules_and_shows_what_changes(hub, operator):
    hub.publish(OPEN)
    file = operator.write("fleet.gate", NO_ADMIN + "expect deny http GET http://a.test/admin/x\n")
    trial = hub.command("publish", file, "--dry-run").stdout
    assert "1 passed" in trial and "a.test/admin" in trial and "Nothing was published" in trial
    assert "Published rule set 3." in hub.command("publish", file).stdout
    assert "in force already, as rule set 3" in hub.command("publish", file).stdout

    report = hub.report("publish", operator.write("fleet.gate", OPEN))
    assert report["serial"] == 4
    assert {(change["from"], change["to"], change["loosens"]) for change in report["changes"]} == {
        ("deny", "allow", True)}


def test_rules_that_fail_are_not_published(hub, operator):
    for name, text, status, complaint in [
        ("a.gate", OPEN + "expect deny http GET http://a.test/\n", 1, "1 of 1 expectations failed"),
        ("a.gate", "alow http a.test\n", 2, "hub:/a.gate:1"),
        ("a.gate", 'include "missing.gate"\n', 2, "cannot read"),
        ("a.gate", "ask http a.test by 1 of nobody\n", 2, "nobody"),
        ("a.gate", b"# \xff\n", 2, "UTF-8"),
        ("a.gate", f"# {'.' * 1000}\n" * 16_760, 2, "over the limit of 16 MiB"),
        ("settings.json", "{}", 2, "postern import"),
    ]:
        result = hub.command("publish", operator.write(name, text))
        assert result.returncode == status and complaint in result.stderr
    assert hub.sql("SELECT max(serial) FROM rule_sets") == [["1"]]


def test_includes_and_lists_travel_with_the_rules(hub, operator, world):
    operator.write("common/blocked.txt", "\ufeffbad.test\r\n")
    operator.write("common/base.gate", 'list blocked = file "blocked.txt"\r\ndeny connect @blocked\r\n')
    hub.report("publish", operator.write("fleet/main.gate", 'include "../common/base.gate"\ninclude "std:anthropic"\n'))
    (operator.workspace / "common/blocked.txt").unlink()
    hub.login(world)
    world.policy("allow http bad.test, good.test\n")
    [rule] = check(world, "http://bad.test/")["rules"]
    assert (rule["file"], rule["line"]) == ("hub:/../common/base.gate", 2)
    assert check(world, "http://good.test/")["verdict"] == "allow"


def test_a_sealed_rule_set_leaves_lower_layers_only_tightening(hub, world):
    hub.publish(OPEN + "set sealed = true\n")
    hub.login(world)
    world.policy("allow http b.test\ndeny http a.test/mine\n")
    assert [check(world, f"http://{place}")["verdict"] for place in ("a.test/", "a.test/mine", "b.test/")] == [
        "allow", "deny", "deny"]


def test_the_history_has_each_rule_set_with_its_diff(hub):
    hub.publish(OPEN)
    alice = join(hub, "alice", "approver")
    serial = hub.publish(NO_ADMIN + "ask http POST a.test by 1 of alice\n", "--four-eyes", "off")
    history = alice.get("/api/v1/rulesets").json()["rulesets"]
    assert [entry["serial"] for entry in history] == list(range(serial, 0, -1))
    newest = alice.get(f"/api/v1/rulesets/{serial}").json()
    assert newest["sources"][0]["text"].startswith(NO_ADMIN) and "a.test/admin" in newest["diff"]
    assert ("allow", "deny") in {(change["from"], change["to"]) for change in newest["changes"]}
    assert (newest["four_eyes"], list(newest["approvers"])) == (False, ["alice"])
    assert alice.get("/api/v1/rulesets/99").status_code == 404


def test_a_logged_in_gate_refuses_the_policy_flag(hub, world):
    file = world.write("mine.gate", OPEN)
    assert world.postern("check", "--policy", file, "connect", "a.test:80").returncode == 0
    hub.login(world)
    for words, status in [(["check", "--policy", file, "connect", "a.test:80"], 2),
                          (["run", "--policy", file, "--", "touch", "ran"], 125),
                          (["proxy", "--rules", file, "--listen", "127.0.0.1:0"], 2)]:
        result = world.postern(*words)
        assert result.returncode == status and "--policy is refused" in result.stderr
    verdict, reason = hooks.call(world, "claude", "Bash", {"command": "ls"}, "--policy", file)
    assert verdict == "block" and "--policy is refused" in reason
    assert not (world.workspace / "ran").exists()


def test_new_rules_reach_a_running_agent_unasked_and_a_change_of_mounts_is_reported(hub, world, origin):
    hub.publish(OPEN)
    hub.login(world)
    hook = world.write("call.json", hooks.message(world, "claude", "Bash", {"command": "terraform apply"}))
    script = (f"while read -r _; do echo $(curl -so /dev/null -w '%{{http_code}}' http://a.test/admin/x)"
              f" $({world.binary} hook claude < {hook} | grep -c deny) $(ls {world.state}/hub 2>/dev/null); done")
    said = world.root / "said"
    with said.open("w") as stderr:
        run = world.start("run", "--map", f"a.test={origin.url}", "--", "bash", "-c", script, stderr=stderr)

    def attempt():
        print(file=run.stdin, flush=True)
        return run.stdout.readline().split()
    assert attempt() == ["200", "0"], said.read_text()

    hub.publish(NO_ADMIN + 'deny exec "terraform apply"\ndeny read secrets/**\n')
    wait_until(lambda: "this run keeps those it began with" in said.read_text())
    assert "with the hub's rule set 3" in said.read_text()
    assert attempt() == ["403", "1"]
    assert origin.received() == ["GET /admin/x"]

    hub.publish(OPEN)
    sync(world)
    assert attempt() == ["200", "0"]


def test_a_hook_outside_a_run_syncs_when_that_is_due(hub, world):
    hub.login(world)
    assert hooks.call(world, "claude", "Bash", {"command": "terraform apply"})[0] == "allow"
    hub.publish('deny exec "terraform apply"\n')
    age(world, seconds=10)
    assert hooks.call(world, "claude", "Bash", {"command": "terraform apply"})[0] == "deny"
    assert hub.report("gates")["gates"][0]["serial"] == 2


@pytest.mark.parametrize("mine, more", [("not a policy\n", ""), ("", "set sealed = true\n")])
def test_trouble_on_the_gate_does_not_keep_new_denies_out(hub, world, origin, mine, more):
    hub.publish(OPEN)
    hub.login(world)
    proxy = Proxy(world, "", a=origin)
    world.policy(mine)
    assert proxy.status("http://a.test/admin/before") == 200
    hub.publish(NO_ADMIN + more)
    sync(world)
    assert (proxy.status("http://a.test/admin/after"), proxy.status("http://a.test/")) == (403, 200)
    assert origin.received() == ["GET /admin/before", "GET /"]
    assert "must also be allowed by the hub's rule set 3 alone" in proxy.said()


def test_an_older_or_unsigned_rule_set_is_refused(hub, world):
    hub.publish(OPEN)
    hub.publish(NO_ADMIN)
    hub.login(world)

    def refusal():
        state = sync(world)
        assert state["serial"] == 3 and check(world)["verdict"] == "deny"
        return state["problem"]

    hub.sql("INSERT INTO rule_sets (serial, issued_at, issuer, digest, signed, note) SELECT 4, now(), '', '', "
            """replace(signed, '"serial":2', '"serial":4'), '' FROM rule_sets WHERE serial = 2""")
    assert "is not signed by the hub's key" in refusal()
    hub.sql("DELETE FROM rule_sets WHERE serial > 2")
    assert "rule set 2 is refused: it is older than this gate's, 3" in refusal()
    hub.publish(OPEN + "# Again.\n")
    assert "another with that serial" in refusal()

    assert hub.publish(OPEN, "--serial", 100) == 100
    assert sync(world)["problem"] is None and check(world)["verdict"] == "allow"


def test_stored_rules_that_were_edited_or_put_back_are_not_used(hub, world):
    hub.publish(OPEN)
    hub.login(world)
    file = world.state / "hub/rules"
    older = file.read_text()
    hub.publish(NO_ADMIN)
    sync(world)
    for text, complaint in [(file.read_text().replace("deny", "#eny"), "is not signed"), (older, "has had 3")]:
        hub.stop()
        file.write_text(text)
        result = world.postern("run", "--", "true")
        assert result.returncode == 125 and complaint in result.stderr
        hub.start()
        assert sync(world)["problem"] is None and check(world)["verdict"] == "deny"


def test_without_the_hub_the_last_rules_hold_for_a_day(hub, world, origin):
    hub.publish(NO_ADMIN)
    hub.login(world)
    hub.kill()
    age(world, hours=23, minutes=50)
    proxy = Proxy(world, "", a=origin)
    assert (proxy.status("http://a.test/admin/x"), proxy.status("http://a.test/early")) == (403, 200)
    wait_until(lambda: "the last rules hold until" in proxy.said())
    assert hooks.call(world, "claude", "Bash", {"command": "ls"})[0] == "allow"

    for hours in (-1, 24):
        age(world, hours=hours)
        line, body = proxy.request("GET", "http://a.test/late").response()
        assert " 503 " in line and "its rules last 24 hours" in body
    assert proxy.status("http://a.test/admin/x") == 503
    verdict, reason = hooks.call(world, "claude", "Bash", {"command": "ls"})
    assert verdict == "block" and "its rules last 24 hours" in reason

    hub.start()
    sync(world)
    assert proxy.status("http://a.test/again") == 200
    assert origin.received() == ["GET /early", "GET /again"]
    refused = [outcome["error"] for _, outcome in proxy.stop() if outcome and "error" in outcome]
    assert refused and all("its rules last 24 hours" in error for error in refused)
    assert world.postern("audit", "replay").returncode == 0


def test_a_run_that_starts_without_the_hub_has_the_last_rules(hub, world, origin):
    hub.publish(NO_ADMIN)
    hub.login(world)
    hub.kill()
    script = "curl -so /dev/null -o /dev/null -w '%{http_code} ' http://a.test/admin/x http://a.test/open"
    age(world, hours=23)
    assert world.shell(script, "--map", f"a.test={origin.url}").stdout == "403 200 "
    age(world, hours=24)
    late = world.shell(script, "--map", f"a.test={origin.url}")
    assert (late.returncode, late.stdout) == (126, "") and "its rules last 24 hours" in late.stderr
    assert origin.received() == ["GET /open"]


def test_a_hub_that_never_answers_does_not_hold_a_run_up(hub, world):
    hub.publish(OPEN)
    hub.login(world)
    hub.kill()
    with socket.create_server(("127.0.0.1", hub.port)):
        age(world, minutes=5)
        result = world.postern("run", "--", "echo", "ran")
    assert (result.returncode, result.stdout) == (0, "ran\n")
    assert "no answer in time" in json.loads((world.state / "hub/contact.json").read_text())["problem"]
