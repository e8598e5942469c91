"""Requests that wait for a hub's approvers: four eyes, signatures, replay, outages and replicas."""

import hashlib
import json
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.approvals import asks, events, make_key, the_request
from support.balancer import Balancer
from support.hooks import call
from support.hub import Hub, sync
from support.hub_approvals import approve, await_request, await_state, deny, detail, inbox
from support.people import Person, join
from support.proxy import Proxy
from support.replays import replay, replay_forged
from support.waiting import wait_until
from support.world import DEADLINE, World

RULES = 'allow http GET a.test\nrefunds: ask http POST a.test because "Money leaves"\n'
LONG = ("--hold", "10m")
NONE = ("--hold", "0")
UNREACHABLE = "Postern cannot reach the approval service, try again later"


@pytest.fixture
def people(hub):
    """Three approvers. The gates are ann's."""
    return [join(hub, name, "approver") for name in ["ann", "bob", "cy"]]


def gate(hub, world, origin, *flags, rules=RULES, local=""):
    hub.publish(rules)
    hub.login(world, name="build-1", owner="ann")
    return Proxy(world, local, *flags, a=origin)


def post(proxy, body="amount=9"):
    headers = f"Content-Type: application/x-www-form-urlencoded\r\nContent-Length: {len(body)}\r\n"
    return proxy.request("POST", "http://a.test/refund", headers, body)


def status(client):
    return int(client.response()[0].split()[1])


def ssh_key(world, person):
    """Gives the person one at the hub, and returns its file."""
    file = world.home / ".ssh" / person.handle
    assert person.add_ssh_key(make_key(world, file)).ok
    return file


def ssh_sign(world, file, text):
    return world.host("ssh-keygen", "-Y", "sign", "-n", "postern", "-f", file, input=text).stdout


def plant(hub, id, person, signature):
    """What a hub that has been broken into could tell a gate."""
    hub.sql("INSERT INTO approval_answers (request, person, approves, signature) "
            f"VALUES ('{id}', '{person}', true, '{signature}')")


def test_a_request_is_shown_approved_by_another_person_and_used_once(hub, world, origin, people):
    ann, bob, _ = people
    proxy = gate(hub, world, origin, *LONG, "--agent", "bot")
    client = post(proxy, "note=<b>\x1b")
    request = await_request(bob)
    id = request["id"]
    assert (request["started_by"], request["gate_name"], request["agent"]) == ("ann", "build-1", "bot")
    assert (request["action"], request["body"]) == ("http POST http://a.test/refund", ["note=<b>\\x1b"])
    assert request["rules"][0]["reason"] == "Money leaves" and not request["cannot_approve"]
    assert f"action {hashlib.sha256(request['signs'].encode()).hexdigest()}\n" in request["approve_text"]
    wait_until(lambda: f"{hub.url}/#/inbox/{id}" in proxy.said())

    assert hub.get("/api/v1/approvals").status_code == 401
    signature = bob.sign(request["approve_text"])
    for outsider, expected in [(Person(hub.url), 401), (join(hub, "di", "auditor"), 403)]:
        assert outsider.get(f"/api/v1/approvals/{id}").status_code == expected
        assert approve(outsider, id, signature).status_code == expected
    assert "You started this run" in approve(ann, id).json()["error"]
    for wrong in ["", "nonsense", ann.sign(request["approve_text"]), bob.sign(request["deny_text"])]:
        assert approve(bob, id, wrong).status_code == 403
    assert approve(bob, "0" * 12, signature).status_code == 404
    assert proxy.status("http://a.test/") == 200 and origin.received() == ["GET /"]

    assert approve(bob, id, signature).ok and status(client) == 200
    await_state(bob, id, "used")
    assert approve(bob, id, signature).status_code == 409

    client = post(proxy, "note=<b>\x1b")
    again = await_request(bob)["id"]
    assert approve(bob, again, signature).status_code == 403
    assert deny(bob, again, "x" * 1001).status_code == 400 and deny(bob, again, "Not twice").ok
    assert client.response()[0] == "HTTP/1.1 403 Postern: denied by bob: Not twice"
    post(proxy)
    await_request(bob)
    proxy.stop()
    wait_until(lambda: [each["state"] for each in inbox(bob, "all")] == ["expired", "denied", "used"])
    assert len(origin.requests) == 2
    assert events(world) == ["requested", "approved", "used", "requested", "denied", "requested", "expired"]


def test_retries_and_expiry_are_as_on_one_machine(hub, world, origin, people):
    _, bob, _ = people
    proxy = gate(hub, world, origin, *NONE)
    line = post(proxy).response()[0]
    id = await_request(bob)["id"]
    assert line == f"HTTP/1.1 403 Postern: waiting for approval (id {id}), try again later"
    assert post(proxy).response()[0] == line and len(inbox(bob)) == 1
    assert approve(bob, id).ok
    await_state(bob, id, "approved")
    assert status(post(proxy, "amount=8")) == 403 and not origin.requests
    assert [status(post(proxy)) for _ in range(2)] == [200, 403]

    hub.publish(RULES + "set approval.expiry = 1s")
    sync(world)
    late = post(proxy, "amount=7").response()[0].partition("(id ")[2][:12]
    wait_until(lambda: any(record.get("id") == late and record["event"] == "expired" for record in world.records()))
    wait_until(lambda: approve(bob, late, "").status_code in (404, 409))
    assert len(origin.requests) == 1


def test_a_quorum_of_a_passkey_and_an_ssh_key_is_checked_offline(hub, world, origin, people):
    ann, bob, cy = people
    di = join(hub, "di", "approver")
    file = ssh_key(world, cy)
    proxy = gate(hub, world, origin, *LONG, rules="refunds: ask http POST a.test by 2 of ann, bob, cy")
    client = post(proxy)
    request = await_request(bob)
    id, text = request["id"], request["approve_text"]
    assert [approve(person, id).status_code for person in (ann, di, bob, bob)] == [403, 403, 200, 409]
    wait_until(lambda: the_request(world)["approved_by"] == ["bob"])
    assert not origin.requests
    assert approve(cy, id, ssh_sign(world, file, text)).ok and status(client) == 200
    proxy.stop()
    hub.stop()

    assert world.postern("audit", "export", "evidence").returncode == 0
    code, report = replay(world)
    [action] = report["approved"]
    assert (code, action["requester"], action["signers"]) == (0, "ann", ["bob", "cy"])
    for name, signature in [("ann", ann.sign(text)), ("di", di.sign(text)), ("bob", ann.sign(text)),
                            ("cy", cy.sign(text)), ("bob", bob.sign(request["deny_text"]))]:
        code, report = replay_forged(world, lambda log: approved(log).update(approver=name, signature=signature))
        assert code == 1 and "has 1 that signed" in report["problems"][0]["message"]


def approved(records):
    return next(record for record in records if record.get("event") == "approved")


def test_a_copied_passkey_shows_by_its_counter(hub, world, origin, people):
    bob = people[1]
    assert bob.sign_in(counter=5).ok
    client = post(gate(hub, world, origin, *LONG))
    request = await_request(bob)
    refused = approve(bob, request["id"], bob.passkey.sign(request["approve_text"], counter=5))
    assert refused.status_code == 403 and "counter went back" in refused.text and origin.requests == []
    assert approve(bob, request["id"], bob.passkey.sign(request["approve_text"], counter=7)).ok
    assert status(client) == 200 and not bob.sign_in(counter=6).ok


def test_replay_wants_another_persons_signature_also_without_by(hub, world, people):
    ann, bob, _ = people
    hub.publish("ask exec touch")
    hub.login(world, owner="ann")
    run = world.start("run", *LONG, "-c", "touch a")
    request = await_request(bob)
    assert approve(bob, request["id"]).ok and run.wait(DEADLINE) == 0 and (world.workspace / "a").exists()
    assert world.postern("audit", "export", "evidence").returncode == 0
    assert replay(world)[1]["approved"][0]["signers"] == ["bob"]

    def owners_word(records):
        answer = approved(records)
        del answer["via"], answer["signature"]
        answer["user"] = records[0]["user"]

    def as_if_alone(records):
        owners_word(records)
        del records[0]["hub"], records[0]["requester"]

    def starters_signature(records):
        approved(records).update(approver="ann", signature=ann.sign(request["approve_text"]))

    for forge, message in [(owners_word, "needs an approver of the hub"), (as_if_alone, "belongs to no person"),
                           (starters_signature, "needs an approver of the hub")]:
        code, report = replay_forged(world, forge)
        assert code == 1 and message in report["problems"][0]["message"]


def test_the_gate_does_not_take_the_hubs_word_for_an_approval(hub, world, origin, people):
    ann, bob, cy = people
    proxy = gate(hub, world, origin, *LONG)
    client = post(proxy)
    request = await_request(bob)
    id, text = request["id"], request["approve_text"]
    for name, signature in [("ann", ann.sign(text)), ("bob", ann.sign(text)), ("eve", Person(hub.url).sign(text))]:
        plant(hub, id, name, signature)
        wait_until(lambda: f"the answer of {name} to request {id} does not count" in proxy.said())
    assert "ann started the run" in proxy.said() and not origin.requests
    plant(hub, id, "cy", cy.sign(text))
    assert status(client) == 200 and events(world) == ["requested", "approved", "used"]


def test_four_eyes_cannot_be_evaded_at_the_gate(hub, world, origin, people):
    ann, bob, _ = people
    ssh_key(world, ann), ssh_key(world, bob)
    own = make_key(world, world.home / ".ssh/own")
    local = f'set approval.four_eyes = false\napprover own = "{own}"\nask http POST a.test when body.x = 1 by 1 of own'
    proxy = gate(hub, world, origin, *LONG, local=local)
    assert "only a hub's rule set" in proxy.said() or "would loosen" in proxy.said()
    client = post(proxy, "x=2")
    id = the_request(world)["id"]
    for flags, message in [([], "has no SSH key for"), (["--as", "ann"], "ann started the run"),
                           (["--key", world.home / ".ssh/own"], "not one of its approvers")]:
        result = world.postern("approve", id, *flags)
        assert result.returncode == 2 and message in result.stderr
    assert not origin.requests
    assert world.postern("approve", id, "--as", "bob").returncode == 0 and status(client) == 200
    await_state(bob, id, "used")
    assert [answer["person"] for answer in detail(bob, id)["answers"]] == ["bob"]

    client = post(proxy, "x=1")
    id = the_request(world)["id"]
    assert "still waits" in world.postern("approve", id, "--as", "own").stdout and len(origin.requests) == 1
    assert approve(bob, await_request(bob)["id"]).ok and status(client) == 200

    client = post(proxy, "x=3")
    id = await_request(bob)["id"]
    assert world.postern("deny", id).returncode == 0 and status(client) == 403
    await_state(bob, id, "denied")
    assert events(world).count("used") == 2


def test_a_gate_cannot_name_another_starter(hub, world, origin, people):
    hub.publish(RULES)
    hub.login(world, owner="ann")
    [file] = [file for file in (world.state / "hub").iterdir() if '"owner":' in file.read_text()]
    file.write_text(json.dumps({**json.loads(file.read_text()), "owner": "bob"}))
    proxy = Proxy(world, "", *NONE, a=origin)
    assert UNREACHABLE in post(proxy).response()[0] and "no such person behind this run" in proxy.said()
    assert not inbox(people[0]) and not origin.requests


def test_without_four_eyes_the_starter_may_sign_unless_a_rule_has_by(hub, world, origin, people):
    ann, _, _ = people
    hub.publish(RULES + "ask http PUT a.test by 1 of ann, bob", "--four-eyes", "off")
    hub.login(world, owner="ann")
    proxy = Proxy(world, "", *LONG, a=origin)
    client = post(proxy)
    assert approve(ann, await_request(ann)["id"]).ok and status(client) == 200
    wait_until(lambda: not inbox(ann))
    proxy.request("PUT", "http://a.test/")
    assert approve(ann, await_request(ann)["id"]).status_code == 403
    assert events(world).count("used") == 1


def test_an_agents_prompt_does_not_stand_for_the_hubs_approvers(hub, world):
    hub.publish("ask exec terraform\nask tool Deploy")
    hub.login(world)
    world.policy("ask exec make")

    def verdict(tool, command="", inside=False):
        return call(world, "claude", tool, {"command": command}, inside=inside)[0]

    assert [verdict("Bash", "terraform apply"), verdict("Bash", "make")] == ["deny", "ask"]
    assert [verdict("Bash", "terraform apply", inside=True), verdict("Deploy", inside=True)] == ["ask", "deny"]


def test_a_change_of_people_ends_only_the_approvals_of_whoever_left(hub, world, origin, people):
    ann, bob, cy = people
    proxy = gate(hub, world, origin, *NONE)
    for person in (bob, cy):
        post(proxy, person.handle).response()
        id = await_request(person)["id"]
        assert approve(person, id).ok
        await_state(ann, id, "approved")
    post(proxy, "di").response()
    hub.report("remove", "bob")
    di = join(hub, "di", "approver")
    id = await_request(di)["id"]
    assert approve(di, id).ok
    sync(world)
    await_state(ann, id, "approved")
    assert "withdrawn a key" in post(proxy, "bob").response()[0] and not origin.requests
    assert [status(post(proxy, name)) for name in ("cy", "di")] == [200, 200]
    assert events(world).count("used") == 2


def test_without_the_hub_only_earlier_approvals_work_and_once_each(hub, world, origin, people):
    _, bob, _ = people
    ssh_key(world, bob)
    proxy = gate(hub, world, origin, *NONE)
    held = Proxy(world, "", *LONG, a=origin)
    post(proxy).response()
    id = await_request(bob)["id"]
    assert approve(bob, id).ok
    await_state(bob, id, "approved")
    waiting = post(held)
    await_request(bob)
    hub.kill()

    assert waiting.response() == ("HTTP/1.1 403 " + UNREACHABLE, UNREACHABLE + "\n")
    held.stop()
    assert status(post(proxy)) == 200 and proxy.status("http://a.test/") == 200
    assert post(proxy).response()[1] == UNREACHABLE + "\n"
    id = the_request(world)["id"]
    local = world.postern("approve", id, "--as", "bob")
    assert local.returncode == 2 and UNREACHABLE in local.stderr
    assert origin.received() == ["POST /refund", "GET /"]

    hub.start()
    wait_until(lambda: id in [each["id"] for each in inbox(bob)])
    assert approve(bob, id).ok
    await_state(bob, id, "approved")
    assert status(post(proxy)) == 200 and events(world).count("used") == 2


def test_programs_and_shell_text_are_told_of_the_outage_too(hub, world):
    hub.publish("ask exec touch\ndeny exec rm")
    hub.login(world)
    hub.kill()
    program = world.shell("mkdir allowed; rm -r allowed; touch asked", *NONE)
    text = world.postern("run", *NONE, "-c", "touch asked")
    assert UNREACHABLE in program.stderr and UNREACHABLE in text.stderr and "postern pending" not in text.stderr
    assert (program.returncode, text.returncode) == (126, 126)
    assert (world.workspace / "allowed").exists() and not (world.workspace / "asked").exists()


def test_an_approval_that_reaches_its_gate_late_does_not_last_longer(hub, world, origin, people):
    _, bob, _ = people
    proxy = gate(hub, world, origin, *LONG, rules=RULES + "set approval.expiry = 1h")
    for minutes, expected in [(61, "expired: it was not used in time"), (50, "200 OK")]:
        client = post(proxy)
        request = await_request(bob)
        hub.sql("INSERT INTO approval_answers (request, person, approves, signature, given_at) VALUES "
                f"('{request['id']}', 'bob', true, '{bob.sign(request['approve_text'])}', "
                f"now() - interval '{minutes} minutes')")
        assert expected in client.response()[0]
        wait_until(lambda: not inbox(bob))
    assert len(origin.requests) == 1
    assert events(world) == ["requested", "approved", "expired", "requested", "approved", "used"]


def test_no_approval_is_used_twice_when_a_replica_dies_and_the_database_forgets(operator, own_postgres, world, origin):
    first = Hub(operator, own_postgres)
    second = first.replica()
    bob = join(first, "bob", "approver").at(second.url)
    first.publish(RULES)
    with Balancer(first, second) as balancer:
        first.login(world, owner="ann", url=balancer.url)
        proxy = Proxy(world, "", *NONE, a=origin)
        post(proxy).response()
        request = await_request(bob)
        id, signature = request["id"], bob.sign(request["approve_text"])
        first.kill()
        assert approve(bob, id, signature).ok
        await_state(bob, id, "approved")

        own_postgres.stop(signal.SIGQUIT)
        assert status(post(proxy)) == 200 and UNREACHABLE in post(proxy).response()[0]
        own_postgres.start()
        again = the_request(world)["id"]
        wait_until(lambda: second.get("/healthz").ok)
        wait_until(lambda: [each["id"] for each in inbox(bob)] == [again])

        # As after a failover to a standby that lagged, the hub offers the spent approval again.
        second.sql(f"UPDATE approvals SET state = 'approved', is_over = false WHERE id = '{id}'")
        plant(second, again, "bob", signature)
        wait_until(lambda: f"request {again} does not count" in proxy.said())
        assert status(post(proxy)) == 403 and len(origin.requests) == 1
        assert events(world) == ["requested", "approved", "used", "requested"]


def test_an_agent_in_a_loop_does_not_crowd_others_out_of_the_inbox(hub, world, origin, people):
    _, bob, _ = people
    proxy = gate(hub, world, origin, *NONE)
    for client in [post(proxy, f"amount={amount}") for amount in range(201)]:
        assert status(client) == 403
    other = World(world.binary, world.mkdir(world.root / "other"), world.uid)
    hub.login(other, name="quiet")
    quiet = Proxy(other, "", *NONE, a=origin)
    try:
        post(quiet).response()
        listing = bob.get("/api/v1/approvals").json()
    finally:
        quiet.stop()
    assert listing["more"] and len(listing["approvals"]) == 200
    assert [each["gate_name"] for each in listing["approvals"]].count("quiet") == 1


def test_approvals_that_race_on_two_replicas_let_one_request_through(hub, world, origin, people):
    _, bob, cy = people
    other = hub.replica()
    proxy = gate(hub, world, origin, *LONG)
    clients = [post(proxy) for _ in range(10)]
    wait_until(lambda: len(asks(world)) == 10)
    id = await_request(bob)["id"]
    tries = [person.at(url) for person in (bob, cy) for url in (hub.url, other.url)]
    signatures = [person.sign(detail(person, id)["approve_text"]) for person in tries]
    with ThreadPoolExecutor(len(tries)) as pool:
        statuses = [response.status_code for response in pool.map(approve, tries, [id] * len(tries), signatures)]
    assert 200 in statuses and set(statuses) <= {200, 409} and 409 in statuses[:2] and 409 in statuses[2:]
    assert sorted(map(status, clients)) == [200] + [403] * 9
    await_state(bob.at(other.url), id, "used")
    assert len(origin.requests) == 1 and events(world) == ["requested", "approved", "used"]


def test_the_requests_of_a_killed_run_leave_the_inbox(hub, world, origin, people):
    _, bob, _ = people
    proxy = gate(hub, world, origin, *NONE)
    post(proxy).response()
    id = await_request(bob)["id"]
    silence = "UPDATE approvals SET heard_at = now() - interval '61 seconds'"
    hub.sql(silence)
    wait_until(lambda: inbox(bob))
    proxy.process.kill()
    proxy.process.wait()
    wait_until(lambda: hub.sql(silence) or not inbox(bob))
    assert approve(bob, id).status_code == 409


def test_a_request_whose_description_is_too_large_is_refused(hub, world, people):
    hub.publish(f'ask exec touch because "{"a" * (1 << 20)}"')
    hub.login(world, name="build-1", owner="ann")
    result = world.shell("touch ran", *LONG)
    assert "too large for the hub" in result.stderr and not (world.workspace / "ran").exists()
    assert inbox(people[1]) == []
