"""Enrolling gates with a hub, and shutting them out."""

import contextlib
import http.client
import json

import pytest

from support.hub import Hub, sync
from support.origin import Origin
from support.people import join
from support.proxy import Proxy, RawOrigin

ALLOW = "allow http a.test\n"


@pytest.fixture
def other_state(world):
    """The environment of a second gate."""
    return {"POSTERN_HOME": str(world.root / "other")}


def gates(hub):
    return hub.report("gates")["gates"]


def test_login_binds_the_log_key_and_pins_the_hubs(hub, each_user):
    result = each_user.postern("login", hub.url + "/", "--name", "laptop-7", input=f"\ufeff{hub.token()}\r\n")
    assert result.returncode == 0 and f"Logged in to {hub.url} as gate 1, laptop-7" in result.stdout
    [gate] = gates(hub)
    assert gate["key"] == each_user.postern("audit", "key").stdout.strip()
    assert (gate["name"], gate["owner"], gate["serial"]) == ("laptop-7", None, 1)
    assert sync(each_user)["hub_key"] == hub.key
    assert "logged in already" in each_user.postern("login", hub.url, "--token", hub.token()).stderr


def test_a_token_fixes_a_ci_gates_name_and_owner(hub, world):
    token = hub.token(name="runner-1", owner="release-team")
    result = world.postern("login", hub.url, "--name", "mine", "--json", env={"POSTERN_HUB_TOKEN": token})
    assert (json.loads(result.stdout)["name"], json.loads(result.stdout)["owner"]) == ("runner-1", "release-team")
    assert "release-team     runner-1" in hub.command("gates").stdout
    assert token.split("-")[1] not in str(hub.sql("SELECT *, encode(digest, 'escape') FROM gate_tokens"))
    for flags in (["--name", "a\x1b[2Jb"], ["--owner", "x" * 101], ["--expires", "31d"]):
        assert hub.command("token", *flags).returncode == 2


def test_of_gates_that_race_for_a_token_one_gets_it(hub, world):
    token = hub.token()
    urls = [hub.url, hub.replica().url] * 3
    racers = [world.start("login", url, "--token", token, env={"POSTERN_HOME": str(world.root / f"gate{number}")})
              for number, url in enumerate(urls)]
    assert sorted(racer.wait() for racer in racers) == [0, 2, 2, 2, 2, 2]
    assert sum("unknown, used or expired" in racer.stderr.read() for racer in racers) == 5
    assert len(gates(hub)) == 1


def test_a_bad_token_enrols_nothing(hub, world, operator, postgres):
    expired = hub.token()
    hub.sql("UPDATE gate_tokens SET expires_at = now()")
    version, _, keys = expired.split("-")
    for token, complaint in [(expired, "unknown, used or expired"),
                             (f"{version}-{'0' * 32}-{keys}", "unknown, used or expired"),
                             (expired[:-2], "not a whole token"),
                             (Hub(operator, postgres).token(), "is for another hub")]:
        result = world.postern("login", hub.url, "--token", token)
        assert result.returncode == 2 and complaint in result.stderr
    assert "only over TLS" in world.postern("login", "http://hub.test", "--token", expired).stderr
    assert gates(hub) == [] and "not logged in" in world.postern("login").stderr


def test_logout_drops_the_rules_and_a_new_token_brings_the_same_gate_back(hub, world, origin):
    hub.publish(ALLOW)
    token = hub.token(owner="ci")
    world.postern("login", hub.url, "--token", token)
    proxy = Proxy(world, "", a=origin)
    assert proxy.status("http://a.test/before") == 200

    assert world.postern("logout").returncode == 0
    assert proxy.status("http://a.test/after") == 503
    assert origin.received() == ["GET /before"]
    assert gates(hub)[0]["left"]
    assert world.postern("check", "http", "GET", "http://a.test/").returncode == 1
    assert "used or expired" in world.postern("login", hub.url, "--token", token).stderr

    assert hub.login(world) == 1 and gates(hub)[0]["left"] is None
    hub.stop()
    result = world.postern("logout")
    assert result.returncode == 0 and "the hub was not told" in result.stderr
    assert "not logged in" in world.postern("logout").stderr


def test_a_revoked_gate_refuses_everything_and_cannot_come_back(hub, world, origin, other_state):
    hub.publish(ALLOW)
    gate = hub.login(world)
    world.postern("login", hub.url, "--token", hub.token(), env=other_state)
    proxy = Proxy(world, "", a=origin)
    assert proxy.status("http://a.test/before") == 200

    assert hub.report("revoke", gate) == {"revoked": gate}
    assert sync(world)["problem"] == "an administrator has revoked this gate"
    line, body = proxy.request("GET", "http://a.test/after").response()
    assert " 503 " in line and "revoked this gate" in body
    assert world.postern("login", env=other_state).returncode == 0

    hub.stop()
    assert sync(world)["refuses_everything"]
    assert origin.received() == ["GET /before"]
    hub.start()
    world.postern("logout")
    assert "key is revoked" in world.postern("login", hub.url, "--token", hub.token()).stderr
    assert "there is no gate 9" in hub.command("revoke", 9).stderr

    proxy.stop()
    world.postern("audit", "key", "--rotate")
    assert hub.login(world) != gate


def test_revoking_a_gate_closes_its_open_tunnels(hub, world):
    hub.publish("allow connect a.test\n")
    gate = hub.login(world)
    origin = RawOrigin()
    proxy = Proxy(world, "", a=origin)
    client = proxy.tunnel("a.test:5432").send("before")
    server = origin.accept()
    assert server.read(6) == b"before"

    hub.report("revoke", gate)
    sync(world)
    with contextlib.suppress(ConnectionResetError):
        assert server.read() == b""
    client.close()
    [(_, outcome)] = proxy.stop()
    assert "revoked this gate" in outcome["error"]


def test_only_an_administrator_makes_tokens_and_revokes(hub, world):
    admin, auditor = join(hub, "ada", "administrator"), join(hub, "aud", "auditor")
    assert auditor.post("/api/v1/tokens").status_code == 403
    assert admin.post("/api/v1/tokens", {"name": 7}).status_code == 400
    token = admin.post("/api/v1/tokens", {"name": "from-the-page"}).json()["token"]
    assert world.postern("login", hub.url, "--token", token).returncode == 0

    assert auditor.post("/api/v1/gates/1/revoke").status_code == 403
    assert sync(world)["problem"] is None
    assert admin.post("/api/v1/gates/1/revoke").status_code == 200
    [gate] = auditor.get("/api/v1/gates").json()["gates"]
    assert (gate["name"], gate["revoked_by"]) == ("from-the-page", "ada")


def test_a_long_list_of_gates_is_whole(hub):
    hub.sql("INSERT INTO gates (name, log_key) SELECT 'g', n FROM generate_series(1, 2001) n")
    assert [gate["id"] for gate in gates(hub)] == list(range(1, 2002))


class Relay:
    """Stands between a gate and its hub, as a faulty proxy or cache would."""

    def __init__(self, hub):
        self.hub = hub
        self.change_request = self.change_answer = lambda unchanged: unchanged
        self.answers = []

    def __call__(self, handler, request):
        target = self.change_request(request.target)
        upstream = http.client.HTTPConnection("127.0.0.1", self.hub.port)
        upstream.request(request.method, target, request.body, dict(request.headers))
        answer = upstream.getresponse()
        signature = ("Postern-Signature", answer.getheader("postern-signature"))
        self.answers.append((answer.read(), answer.status, [signature]))
        handler.reply(*self.change_answer(self.answers[-1]))


def test_calls_and_answers_that_were_changed_on_the_way_count_for_nothing(hub, world):
    relay = Relay(hub)
    with Origin(relay) as middle:
        hub.login(world, url=middle.url)
        up_to_date = relay.answers[-1]
        serial = hub.publish("deny http a.test\n")

        for change in [lambda answer: up_to_date,
                       lambda answer: (answer[0].replace(b"deny", b"#eny"), *answer[1:]),
                       lambda answer: (answer[0], 200, []),
                       lambda answer: (b'{"error": "revoked"}', 403, answer[2])]:
            relay.change_answer = change
            state = sync(world)
            assert "not signed by the pinned key" in state["problem"]
            assert (state["serial"], state["refuses_everything"]) == (1, False)

        relay.change_answer = lambda answer: answer
        relay.change_request = lambda target: target.replace("serial=1", "serial=9")
        assert sync(world)["serial"] == 1 and relay.answers[-1][1] == 401
        relay.change_request = lambda target: target
        assert sync(world)["serial"] == serial


def test_another_hub_at_the_same_address_is_not_believed(hub, world, operator, postgres):
    hub.publish("deny http a.test\n")
    hub.login(world)
    hub.stop()
    Hub(operator, postgres, port=hub.port).publish(ALLOW, "--serial", 50)
    state = sync(world)
    assert state["serial"] == 2 and "not signed by the pinned key" in state["problem"]
