"""People on a hub: invitations, passkeys, sessions, keys, and who may call what."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.approvals import make_key
from support.hub import Hub, sync
from support.passkey import EDDSA, ES256, PRESENT, RS256, VERIFIED, Passkey
from support.people import Person, invite, join

ROLES = ["administrator", "approver", "auditor"]
SPOILED = [{"flags": PRESENT}, {"flags": VERIFIED}, {"site": "example.com"}, {"origin": "http://localhost:1"},
           {"crossOrigin": True}, {"type": "payment.get"}]


def stranger(hub, handle=None):
    return Person(hub.url, handle)


def is_signed_in(person):
    status = person.get("/api/v1/session").status_code
    assert status in (200, 401)
    return status == 200


def approvers(person):
    """Of the rule set in force."""
    serial = person.get("/api/v1/rulesets").json()["rulesets"][0]["serial"]
    return person.get(f"/api/v1/rulesets/{serial}").json()["approvers"]


def refusal(response):
    return response.status_code, response.json()["error"]


@pytest.mark.parametrize("algorithm", [ES256, EDDSA, RS256])
def test_a_person_joins_signs_out_and_signs_in(hub, algorithm):
    alice = join(hub, "alice", "approver", algorithm)
    assert approvers(alice) == {"alice": [alice.passkey.key]}
    assert alice.delete("/api/v1/session").ok
    assert not is_signed_in(alice)
    cookie = alice.sign_in().headers["Set-Cookie"]
    assert "; HttpOnly; SameSite=Strict" in cookie
    assert alice.get("/api/v1/session").json()["handle"] == "alice"
    assert cookie.partition("=")[2][:64] not in str(hub.sql("SELECT sessions::text FROM sessions"))


def test_an_invitation_works_once_even_if_two_race_for_it(hub):
    link = invite(hub, "alice", "approver")
    with ThreadPoolExecutor(4) as pool:
        statuses = sorted(pool.map(lambda _: stranger(hub).accept(link).status_code, range(4)))
    assert statuses == [200, 404, 404, 404]
    again = hub.command("invite", "alice", "--role", "administrator")
    assert again.returncode == 2 and "alice has joined already" in again.stderr


def test_an_invitation_that_is_replaced_withdrawn_or_expired_is_dead(hub):
    root = join(hub, "root", "administrator")
    replaced, withdrawn, expired, good = (root.post("/api/v1/invitations", {"handle": name, "role": "auditor"})
                                          .json()["link"] for name in ("a", "b", "c", "a"))
    assert root.delete("/api/v1/invitations/b").ok
    hub.sql("UPDATE invitations SET expires_at = now() WHERE handle = 'c'")
    assert [each["handle"] for each in root.get("/api/v1/people").json()["invitations"]] == ["a"]
    assert [stranger(hub).accept(link).status_code for link in (replaced, withdrawn, expired)] == [404] * 3
    assert stranger(hub).accept(good).ok


def test_the_first_administrator_is_invited_only_while_there_is_none(hub):
    words = "invite", "root", "--role", "administrator", "--if-first"
    [link] = re.findall(r"http\S+", hub.command(*words).stdout)
    assert stranger(hub).accept(link).ok
    assert hub.report(*words) == {"invited": False}


def test_names_are_plain_and_roles_are_known(hub):
    root = join(hub, "root", "administrator")
    for handle in ("", "Alice", "аlice", "1a", "a b", "a\n", "a\0", "a'; DROP TABLE people; --", "a" * 65, 7):
        assert root.post("/api/v1/invitations", {"handle": handle, "role": "approver"}).status_code == 400, handle
    assert root.post("/api/v1/invitations", {"handle": "a", "role": "owner"}).status_code == 400
    assert root.post("/api/v1/invitations", {"handle": "a" * 59 + ".b_-1", "role": "approver"}).ok


def test_a_passkey_made_in_the_wrong_circumstances_does_not_join(hub):
    link, alice = invite(hub, "alice", "approver"), stranger(hub)
    assert [alice.accept(link, **spoiled).status_code for spoiled in SPOILED] == [400] * len(SPOILED)

    def send(passkey):
        return alice.post("/api/v1/join", {"invitation": link.rpartition("/")[2], "passkey": passkey}).status_code

    def challenge(of):
        return alice.post("/api/v1/join/challenge", {"invitation": of.rpartition("/")[2]}).json()["challenge"]

    assert send(alice.passkey.create(challenge(invite(hub, "bob", "approver")))) == 403
    made = alice.passkey.create(challenge(link))
    for change in ({"algorithm": RS256}, {"algorithm": 1}, {"authenticator_data": made["authenticator_data"][:120]},
                   {"authenticator_data": ""}, {"client_data": "?"}):
        assert send({**made, **change}) == 400, change
    assert send(made) == 200


def test_a_sign_in_needs_the_right_key_page_and_challenge(hub):
    alice, bob = join(hub, "alice", "approver"), join(hub, "bob", "approver")
    assert [alice.sign_in(**spoiled).status_code for spoiled in SPOILED] == [403] * len(SPOILED)

    def send(proof):
        return stranger(hub).post("/api/v1/session", proof).status_code

    assert send(stranger(hub).proof()) == 403
    assert send({**bob.proof(), "passkey": alice.proof()["passkey"]}) == 403
    assert send({**alice.proof(), "challenge": alice.proof()["challenge"]}) == 403
    late = alice.proof()
    hub.sql("UPDATE challenges SET expires_at = now()")
    assert send(late) == 403
    proof = alice.proof()
    assert [send(proof), send(proof)] == [200, 403]


def test_a_counter_that_goes_back_is_refused(hub):
    alice = join(hub, "alice", "approver")
    assert [alice.sign_in(counter=count).ok for count in (0, 0, 5, 5, 0, 6)] == [True, True, True, False, False, True]


def test_a_session_ages_and_ends(hub):
    root = join(hub, "root", "administrator")
    join(hub, "bob", "approver")

    def changes():
        return [root.post("/api/v1/me/keys/challenge"), root.delete("/api/v1/people/bob"),
                root.post("/api/v1/invitations", {"handle": "carol", "role": "approver"})]

    hub.sql("UPDATE sessions SET started_at = now() - interval '11 minutes'")
    assert is_signed_in(root)
    for response in (*changes(), root.add_ssh_key("x"), root.delete("/api/v1/me/keys/1"),
                     root.post("/api/v1/me/keys/passkey")):
        assert refusal(response) == (403, "this needs a sign-in within the last 10m; sign in again")
    root.sign_in()
    assert all(response.ok for response in changes())
    hub.sql("UPDATE sessions SET expires_at = expires_at - interval '12 hours'")
    assert not is_signed_in(root)


def test_removal_ends_sessions_keys_invitations_and_tokens(hub, world):
    root, bob = join(hub, "root", "administrator"), join(hub, "bob", "administrator")
    join(hub, "carol", "auditor")
    link = bob.post("/api/v1/invitations", {"handle": "dave", "role": "administrator"}).json()["link"]
    tokens = [person.post("/api/v1/tokens").json()["token"] for person in (bob, root)]
    assert approvers(root) == {"root": [root.passkey.key], "bob": [bob.passkey.key], "carol": []}
    assert root.delete("/api/v1/people/root").status_code == 409
    assert [root.delete("/api/v1/people/bob").status_code for _ in range(2)] == [200, 404]
    assert not is_signed_in(bob) and bob.sign_in().status_code == 403 and stranger(hub).accept(link).status_code == 404
    assert approvers(root)["bob"] == []
    assert [world.postern("login", hub.url, "--token", token).returncode for token in tokens] == [2, 0]

    hub.report("remove", "root")
    assert not is_signed_in(root)
    returned = join(hub, "root", "approver")
    assert approvers(returned)["root"] == [returned.passkey.key] and root.sign_in().status_code == 403


def test_keys_are_added_and_removed_and_belong_to_one_person(hub, world):
    alice, bob = join(hub, "alice", "approver"), join(hub, "bob", "approver")
    key, first, second = make_key(world, world.home / "key"), alice.passkey, Passkey(hub.url)
    for bad in ("", key[:-4], "ssh-rsa " + key.split()[1], first.key, (world.home / "key").read_text()):
        assert alice.add_ssh_key(bad).status_code == 400, bad
    assert alice.add_ssh_key(f'{key} a comment"\r\n').ok
    assert refusal(bob.add_ssh_key(key)) == (409, "this key is already in use on this hub")

    first_id = alice.get("/api/v1/me/keys").json()["keys"][0]["id"]
    assert [person.delete(f"/api/v1/me/keys/{first_id}").status_code for person in (bob, alice)] == [404, 409]

    def add(person, passkey):
        made = passkey.create(person.post("/api/v1/me/keys/challenge").json()["challenge"])
        return person.post("/api/v1/me/keys/passkey", {"passkey": made}).status_code

    assert [add(alice, second), add(bob, second)] == [200, 409]
    assert alice.delete(f"/api/v1/me/keys/{first_id}").ok
    assert not is_signed_in(alice) and alice.sign_in().status_code == 403
    alice.passkey = second
    assert alice.sign_in().ok and approvers(alice)["alice"] == [key, second.key]
    assert [add(bob, Passkey(hub.url)) for _ in range(10)] == [200] * 9 + [409]


def test_a_person_changes_keys_at_most_sixty_times_an_hour(hub):
    alice = join(hub, "alice", "approver")
    assert [alice.post("/api/v1/me/keys/challenge").status_code for _ in range(61)] == [200] * 60 + [429]


def test_replicas_share_sessions_and_the_limit_on_attempts(hub):
    alice, other = join(hub, "alice", "approver"), hub.replica()
    assert is_signed_in(alice.at(other.url))
    proof = alice.proof()
    statuses = [stranger((hub, other)[turn % 2]).post("/api/v1/session/challenge").status_code for turn in range(100)]
    assert statuses == [200] * 99 + [429]
    status, message = refusal(alice.post("/api/v1/session", proof))
    assert status == 429 and message.startswith("too many attempts to sign in; try again in ")
    hub.sql("UPDATE attempts SET expires_at = now()")
    assert alice.sign_in().ok

    guesses = [stranger(hub).accept(f"/{guess}").status_code for guess in range(101)]
    assert guesses == [404] * 100 + [429]


def test_behind_a_proxy_the_cookie_needs_tls_and_each_network_has_its_own_limit(operator, postgres):
    hub = Hub(operator, postgres, "--behind-proxy", "127.0.0.1", "--url", "https://hub.example.com")
    alice = stranger(hub)
    alice.passkey = Passkey(hub.public_url)
    cookie = alice.accept(invite(hub, "alice", "approver")).headers["Set-Cookie"]
    assert cookie.startswith("__Host-") and cookie.endswith("; Secure") and is_signed_in(alice)

    def attempt(client):
        return alice.post("/api/v1/session/challenge", headers={"X-Forwarded-For": client}).status_code

    assert [attempt("2001:db8::1"), attempt("192.0.2.1")] == [200, 200]
    hub.sql("UPDATE attempts SET count = 100")
    clients = "2001:db8::2", "2001:db8:0:1::1", "192.0.2.1", "192.0.2.2", "192.0.2.3, 192.0.2.1"
    assert [attempt(client) for client in clients] == [429, 200, 429, 200, 429]


def test_a_gate_follows_each_change_of_people_whatever_their_names(hub, world):
    hub.login(world)
    people = [join(hub, name, "approver", algorithm) for name, algorithm in (("of", ES256), ("a.b-c_", RS256))]
    hub.publish("postern 1\nask exec rm by 2 of of, a.b-c_\n")

    def keys_at_gate():
        sync(world)
        shown = world.postern("show", "--json")
        assert shown.returncode == 0, shown.stderr
        return [person.passkey.key in shown.stdout for person in people]

    assert keys_at_gate() == [True, True]
    hub.report("remove", "of")
    assert keys_at_gate() == [False, True]


def operations(hub):
    paths = stranger(hub).get("/api/v1/openapi.json").json()["paths"]
    return [(method.upper(), path, operation["x-postern-access"])
            for path, methods in paths.items() for method, operation in methods.items()]


def test_every_route_admits_whom_it_says_and_nobody_else(hub):
    admitted = {"anyone": {*ROLES, "stranger", "removed"}, "gate": set(), "person": set(ROLES),
                **{role: {role, "administrator"} for role in ROLES}}
    callers = {"stranger": stranger(hub), "removed": join(hub, "removed", "administrator"),
               **{role: join(hub, role, role) for role in ROLES}}
    hub.report("remove", "removed")
    signing_out_last = sorted(operations(hub), key=lambda route: route[:2] == ("DELETE", "/api/v1/session"))
    for method, path, access in signing_out_last:
        for name, caller in callers.items():
            status = caller.call(method, re.sub(r"{\w+}", "999", path)).status_code
            if name in admitted[access]:
                # A route for anyone may want a proof of its own.
                assert status < 500 and (access == "anyone" or status not in (401, 403)), (method, path, name, status)
            else:
                assert status == (403 if name in ROLES and access != "gate" else 401), (method, path, name)


def test_each_route_asks_for_the_role_that_is_meant(hub):
    """So that opening a route to more people takes a change here too."""
    found = {}
    for method, path, access in operations(hub):
        found.setdefault(access, set()).add(f"{method} {path.removeprefix('/api/v1/')}")
    del found["gate"]
    assert found == {
        "anyone": {"GET /", "GET /assets/{name}", "GET /healthz", "GET /metrics", "GET openapi.json", "GET keys",
                   "POST gate/login", "POST evidence/handovers/{gate}", "POST join", "POST join/challenge",
                   "POST session", "POST session/challenge"},
        "person": {"GET session", "DELETE session", "GET me/keys", "POST me/keys/challenge", "POST me/keys/passkey",
                   "DELETE me/keys/{id}", "GET gates", "GET alarms", "GET rulesets", "GET rulesets/{serial}",
                   "POST confirmations/lookup", "POST confirmations/confirm"},
        "approver": {"GET approvals", "GET approvals/{id}", "POST approvals/{id}/answer", "POST me/keys/ssh"},
        "auditor": {"GET people", "GET evidence/records", "GET evidence/logs", "GET evidence/logs/{gate}/export"},
        "administrator": {"POST invitations", "DELETE invitations/{handle}", "DELETE people/{handle}", "POST tokens",
                          "POST gates/{id}/revoke", "POST alarms/{id}/close"}}


def test_no_route_changes_anything_for_a_forged_request(hub):
    root, other = join(hub, "root", "administrator"), join(hub, "other", "administrator")
    forgeries = [{"X-Postern-CSRF": None}, {"X-Postern-CSRF": other.headers["X-Postern-CSRF"]},
                 {"Origin": "http://localhost:1"}, {"Origin": "null"}]
    changing = [route for route in operations(hub) if route[0] != "GET" and route[2] not in ("anyone", "gate")]
    assert len(changing) > 10
    for method, path, _ in changing:
        for headers in forgeries:
            status, message = refusal(root.call(method, re.sub(r"{\w+}", "other", path), headers=headers))
            assert status == 403 and re.search("CSRF|its own page", message), (method, path, headers)
    assert root.post("/api/v1/session", root.proof(), headers={"Origin": "http://localhost:1"}).status_code == 403
    assert root.delete("/api/v1/people/other", headers={"Origin": hub.url}).ok
