"""On a gate of a hub, every run belongs to a person."""

import json
import os
import signal

import pytest

from support.simulated_gate import SimulatedGate
from support.hub_approvals import await_request, confirm, shown_code
from support.people import Person, join
from support.waiting import wait_until
from support.world import DEADLINE, World


@pytest.fixture
def ann(hub, world):
    """An auditor, since anybody may confirm. The gate has no owner."""
    person = join(hub, "ann", "auditor")
    hub.login(world, name="laptop", owner=None)
    return person


def start(world, *words):
    return world.start("run", "--", *(words or ["touch", "ran"]))


def has_run(world):
    return (world.workspace / "ran").exists()


def starts(world):
    return [record for record in world.records() if record["type"] == "start"]


def test_the_first_run_waits_for_a_person_and_later_ones_need_no_hub(hub, world, ann):
    run = start(world, "touch", "--", "ran", "--password=hunter2", "\x1b[2J")
    link, code = shown_code(run)
    assert link == f"{hub.public_url}/#/confirm/{code}"
    asked = ann.post("/api/v1/confirmations/lookup", {"code": code.lower().replace("-", " ")}).json()
    assert (asked["gate_name"], asked["uid"], asked["hours"]) == ("laptop", os.getuid(), 12)
    assert asked["command"].startswith("touch -- ran ")
    assert "hunter2" not in asked["command"] and "\x1b" not in asked["command"]
    assert confirm(Person(hub.url), code).status_code == 401
    assert run.poll() is None and not has_run(world)

    assert confirm(ann, code).ok
    assert "confirmed by ann" in run.communicate(timeout=DEADLINE)[1] and run.returncode == 0 and has_run(world)
    assert confirm(ann, code).status_code == 404

    [[serial]] = hub.sql("SELECT max(serial) FROM rule_sets")
    hub.stop()
    later = world.postern("run", "--", "true")
    assert later.returncode == 0 and "confirm" not in later.stderr
    first, second = starts(world)
    assert first["hub"] == second["hub"] and first["requester"] == {"name": "ann"}
    assert (first["hub"]["confirmed_by"], first["hub"]["gate"], first["hub"]["rules"]) == ("ann", "laptop", int(serial))
    assert (second["user"]["uid"], second["command"]) == (os.getuid(), ["true"]) and second["policy"]


@pytest.mark.parametrize("age, asks_again", [("11 hours 50 minutes", False), ("12 hours 1 second", True)])
def test_a_confirmation_lasts_twelve_hours(hub, world, ann, age, asks_again):
    run = start(world, "true")
    shown_code(run)
    hub.sql(f"UPDATE confirmations SET person = 'ann', confirmed_at = now() - interval '{age}'")
    assert run.wait(DEADLINE) == 0
    hub.stop()
    later = world.postern("run", "--", "touch", "ran")
    assert (later.returncode, has_run(world)) == ((125, False) if asks_again else (0, True))
    assert ("a person must confirm this run at the hub, which cannot be reached" in later.stderr) == asks_again


def test_a_confirmation_is_for_one_user_on_one_gate_and_cannot_be_edited(hub, world, ann):
    runs = [start(world, "true"), start(world, "true")]
    codes = [shown_code(run)[1] for run in runs]
    assert confirm(ann, codes[0]).ok and [run.wait(DEADLINE) for run in runs] == [0, 0]
    kept = world.state / f"hub/confirmation-{os.getuid()}"
    note = kept.read_text()

    other = World(world.binary, world.mkdir(world.root / "other"), os.getuid())
    hub.login(other, name="other", owner=None)
    hub.stop()
    (other.state / "hub" / kept.name).write_text(note)
    assert other.postern("run", "--", "true").returncode == 125

    # In a user namespace, Postern is another Linux user with the same files.
    kept.with_name("confirmation-4711").write_text(note)
    stranger = world.host("unshare", "--map-user=4711", world.binary, "run", "--", "touch", "ran")
    assert stranger.returncode == 125 and "a person must confirm" in stranger.stderr

    kept.write_text(note.replace("person ann", "person bob"))
    assert world.postern("run", "--", "touch", "ran").returncode == 125 and not has_run(world)
    kept.write_text(note)
    assert world.postern("run", "--", "touch", "ran").returncode == 0


def test_a_code_ends_and_cannot_be_guessed(hub, world, ann):
    run = start(world)
    code = shown_code(run)[1]
    statuses = [confirm(ann, guess).status_code for guess in ["", "\0", "' OR true --"] + ["BBBB-BBBB"] * 18]
    assert statuses == [404] * 20 + [429] and confirm(ann, code).status_code == 429
    hub.sql("UPDATE confirmations SET asked_at = now() - interval '10 minutes'")
    assert confirm(join(hub, "bob", "approver"), code).status_code == 404
    assert "nobody confirmed the run" in run.communicate(timeout=DEADLINE)[1]
    assert run.returncode == 125 and not has_run(world)


def test_a_gate_gets_a_hundred_codes_in_ten_minutes(hub, world, ann):
    def ask(number):
        question = {"v": 1, "id": f"{number:032x}", "uid": 1, "user": "dev", "command": "true"}
        return gate.call("POST", "/api/v1/gate/confirmations", json.dumps(question).encode()).status_code

    gate = SimulatedGate.beside(hub, world)
    assert [ask(number) for number in range(101)] == [200] * 100 + [429] and ask(0) == 200


@pytest.mark.parametrize("words, command", [(["run", "-c", "touch ran"], "touch ran"), (["mcp"], "postern mcp"),
                                            (["proxy", "--listen", "127.0.0.1:0"], "postern proxy")])
def test_every_kind_of_run_waits_and_its_wait_can_be_ended(hub, world, ann, words, command):
    run = world.start(*words, "--quiet")
    shown_code(run)
    run.send_signal(signal.SIGTERM)
    assert run.communicate(timeout=DEADLINE)[0] == "" and run.returncode != 0
    assert not has_run(world) and not starts(world)

    assert confirm(ann, shown_code(world.start(*words))[1]).json()["command"] == command
    [record] = wait_until(lambda: starts(world))
    assert (record["hub"]["confirmed_by"], record["user"]["uid"]) == ("ann", os.getuid())
    assert command in " ".join(record["command"])


def test_rules_that_are_published_during_the_wait_hold_from_the_start(hub, world, ann):
    world.write("open", "for all\n")
    world.write("plans", "for few\n")
    run = start(world, "cat", "open", "plans")
    code = shown_code(run)[1]
    serial = hub.publish("deny read plans")
    assert confirm(ann, code).ok
    assert run.communicate(timeout=DEADLINE)[0] == "for all\n"
    [record] = starts(world)
    assert record["hub"]["rules"] == serial
    assert world.postern("audit", "export", "evidence").returncode == 0
    assert "plans" in (world.workspace / f"evidence/policies/{record['policy']}.json").read_text()


def test_the_hub_is_not_sent_a_credential_in_the_command(world, ann):
    run = world.start("run", "--credential", "PAY@a.test", "--", "echo", "with plain-value-1", world.home,
                      env={"PAY": "plain-value-1"})
    assert confirm(ann, shown_code(run)[1]).json()["command"] == f"echo with $PAY {world.home}"
    assert run.wait(DEADLINE) == 0


def test_a_revoked_gate_gets_no_confirmation(hub, world, ann):
    run = start(world)
    code = shown_code(run)[1]
    hub.sql("UPDATE gates SET revoked_at = now()")
    assert confirm(ann, code).status_code == 404
    assert "revoked this gate" in run.communicate(timeout=DEADLINE)[1]
    assert run.returncode == 125 and not has_run(world)


def test_whoever_confirmed_is_shown_as_the_starter_and_cannot_approve(hub, world):
    bob = join(hub, "bob", "approver")
    hub.publish("ask exec touch")
    hub.login(world, owner=None)
    assert confirm(bob, shown_code(start(world))[1]).ok
    request = await_request(bob)
    assert request["started_by"] == "bob" and "You started this run" in request["cannot_approve"]


def test_the_runs_of_a_gate_with_an_owner_start_at_once(hub, world):
    hub.login(world, name="ci-7", owner="ann")
    assert world.postern("run", "--", "true").returncode == 0
    [record] = starts(world)
    assert (record["requester"]["name"], record["hub"]["owner"]) == ("ann", "ann")
    assert "confirmed_by" not in record["hub"] and "started by ann]" in world.postern("audit", "list").stdout
    claimed = world.postern("run", "--as", "bob", "--", "true")
    assert claimed.returncode == 125 and "the hub says whose run this is" in claimed.stderr
