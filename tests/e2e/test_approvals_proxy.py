"""Requests and connections that wait for a person."""

import json
import os
import subprocess

import pytest

from support.approvals import approve, asks, events, pending, the_request
from support.origin import Origin
from support.proxy import Proxy, RawOrigin, tls_origin
from support.waiting import wait_until

POLICY = 'allow http GET a.test\nrefunds: ask http POST a.test because "Money leaves"\n'
LONG = ("--hold", "10m")
NONE = ("--hold", "0")


def post(proxy, body="amount=9", path="/refund", headers=""):
    return proxy.request("POST", "http://a.test" + path, f"{headers}Content-Length: {len(body.encode())}\r\n", body)


def test_a_request_waits_while_others_flow_and_goes_on_once(world, origin):
    proxy = Proxy(world, POLICY, *LONG, "--agent", "bot", a=origin)
    client = post(proxy)
    request = the_request(world)
    assert request["action"] == "http POST http://a.test/refund"
    assert (request["body"], request["agent"]) == (["amount=9"], "bot")
    assert (request["rules"][0]["name"], request["rules"][0]["reason"]) == ("refunds", "Money leaves")
    assert proxy.status("http://a.test/") == 200 and origin.received() == ["GET /"]
    assert world.postern("approve", request["id"][:4]).returncode == 0
    assert " 200 " in client.response()[0] and origin.requests[-1].body == b"amount=9"
    assert world.postern("approve", request["id"]).returncode == 2

    client = post(proxy)
    assert world.postern("deny", the_request(world)["id"], "--reason", "Not\r\ntwice").returncode == 0
    line, body = client.response()
    assert line.startswith("HTTP/1.1 403 Postern: denied by ") and "Not\\x0d\\ntwice" in body
    post(proxy)
    the_request(world)
    proxy.stop()
    assert len(origin.requests) == 2 and request["id"] in proxy.said()
    assert events(world) == ["requested", "approved", "used", "requested", "denied", "requested", "expired"]


def test_a_retry_joins_and_uses_only_the_very_same_request(world, origin):
    policy = POLICY + "ask http POST a.test when header.x-request-id = judged"
    proxy = Proxy(world, policy, *NONE, a=origin)
    headers = "Idempotency-Key: {0}\r\nDate: {0}\r\nTraceparent: {0}\r\nStripe-Account: ours\r\n".format
    line, body = post(proxy, headers=headers(1)).response()
    request = the_request(world)
    message = f"Postern: waiting for approval (id {request['id']}), try again later"
    assert line == "HTTP/1.1 403 " + message and body.startswith(message)
    assert message in post(proxy, headers=headers(2)).response()[0]
    approve(world)
    for other in [dict(body="amount=8"), dict(path="/refund?x"), dict(headers=headers(1) + "X-More: 1\r\n"),
                  dict(headers=headers(1).replace("ours", "theirs")), dict(headers=headers(1) + "X-Request-Id: 1\r\n")]:
        assert " 403 " in post(proxy, **{"headers": headers(1), **other}).response()[0]
    assert " 403 " in post(Proxy(world, policy, *NONE, a=origin), headers=headers(1)).response()[0]
    assert not origin.requests and len(pending(world)) == 6
    assert " 200 " in post(proxy, headers=headers(3)).response()[0]
    assert " 403 " in post(proxy, headers=headers(3)).response()[0]
    assert len(origin.requests) == 1 and events(world).count("used") == 1


def test_a_retry_hears_of_a_denial(world, origin):
    proxy = Proxy(world, POLICY, *NONE, a=origin)
    post(proxy).response()
    assert world.postern("deny", the_request(world)["id"], "--reason", "Too much").returncode == 0
    assert "Too much" in post(proxy).response()[0] and not pending(world) and not origin.requests


CLIENTS = {
    "curl": "curl -fs --retry 200 --retry-all-errors --retry-delay 1 -d amount=9 https://a.test/refund",
    "urllib": """until python3 -c "import urllib.request as u; u.urlopen('https://a.test/refund', b'amount=9')"
                 do sleep 0.1; done 2>/dev/null""",
    "pip's urllib3": """/usr/bin/python3 -c "import glob, os, sys
sys.path += glob.glob('/usr/share/python-wheels/pip-*.whl')
from pip._vendor import urllib3
retry = urllib3.Retry(999, status_forcelist=[403], allowed_methods=None, backoff_factor=0.01)
pool = urllib3.ProxyManager(os.environ['https_proxy'])
pool.request('POST', 'https://a.test/refund', body='amount=9', retries=retry)" """,
}


@pytest.mark.parametrize("client", CLIENTS)
def test_real_clients_retry_into_their_approval_over_https(world, origin, client):
    world.policy(POLICY)
    run = world.start("run", *NONE, "--map", f"a.test={origin.url}", "--", "bash", "-c", CLIENTS[client])
    wait_until(lambda: run.poll() is not None or len(asks(world)) > 1)
    assert run.poll() is None and not origin.requests, run.communicate()
    approve(world)
    assert run.wait(120) == 0 and [request.body for request in origin.requests] == [b"amount=9"]
    assert events(world) == ["requested", "approved", "used"]


def test_of_fifty_racing_requests_one_goes_through(world, origin):
    proxy = Proxy(world, POLICY, *LONG, a=origin)
    clients = [post(proxy) for _ in range(50)]
    wait_until(lambda: len(asks(world)) == 50)
    approve(world)
    assert sorted(client.response()[0].split()[1] for client in clients) == ["200"] + ["403"] * 49
    assert len(origin.requests) == 1 and events(world) == ["requested", "approved", "used"]


def test_an_approval_is_not_spent_on_a_client_that_has_gone(world, origin):
    proxy = Proxy(world, POLICY, *LONG, a=origin)
    client = post(proxy)
    the_request(world)
    client.close()
    approve(world)
    assert " 200 " in post(proxy).response()[0] and len(origin.requests) == 1


def test_a_request_expires(world, origin):
    proxy = Proxy(world, POLICY + "set approval.expiry = 1s", *NONE, a=origin)
    post(proxy).response()
    wait_until(lambda: events(world) == ["requested", "expired"])
    assert not pending(world) and not origin.requests


@pytest.mark.parametrize("change, status, sent", [
    ("deny http a.test/refund", "403", 0), ("set unattended = true", "403", 0), ("allow connect b.test", "200", 1),
    ("deny http a.test when header.x-new = yes", "403", 0)])
def test_a_changed_policy_decides_again(world, origin, change, status, sent):
    proxy = Proxy(world, POLICY, *LONG, a=origin)
    client = post(proxy, headers="X-New: yes\r\n")
    the_request(world)
    world.policy(POLICY + change)
    approve(world)
    assert (client.response()[0].split()[1], len(origin.requests), events(world).count("used")) == (status, sent, sent)


@pytest.mark.unsanitized("memory cannot be measured")
def test_a_large_body_waits_on_disk(world, origin):
    proxy = Proxy(world, POLICY, *LONG, a=origin)
    body = world.write("body", os.urandom(1 << 20) * 64)
    before = proxy.peak_megabytes()
    curl = world.spawn("curl", "-fsS", "--proxy", proxy.url, "-X", "POST", "-T", body, "http://a.test/up")
    assert approve(world)["body"] == [f"<{64 << 20} bytes that are not text>"]
    assert curl.wait(120) == 0 and origin.requests[0].body == body.read_bytes()
    assert proxy.peak_megabytes() < before + 32


def test_the_request_past_the_cap_is_refused_and_others_still_flow(world, origin):
    proxy = Proxy(world, POLICY, *LONG, a=origin)
    for start in range(0, 1024, 256):
        clients = [post(proxy, f"n={n}") for n in range(start, start + 256)]
        wait_until(lambda: len(asks(world)) == start + 256)
        for client in clients:
            client.close()
    assert "too many requests wait for approval" in post(proxy, "more").response()[0]
    assert proxy.status("http://a.test/") == 200 and proxy.said().count("postern: holding") == 20
    assert "give more of the id" in world.postern("approve", "a").stderr


def test_a_connection_is_approved_by_name_and_then_judged_by_address(world, origin):
    proxy = Proxy(world, f"ask connect localhost:{origin.port}", *LONG)
    client = proxy.request("CONNECT", f"localhost:{origin.port}")
    assert the_request(world)["action"] == f"connect localhost:{origin.port}" and origin.connections == 0
    approve(world)
    assert client.head().startswith("HTTP/1.1 200")
    assert " 200 " in client.send("GET / HTTP/1.1\r\nHost: x\r\n\r\n").response()[0]
    assert asks(world)[-1]["action"]["address"] == "127.0.0.1" and "approval" in asks(world)[-1]

    client.close()
    proxy.stop()
    assert events(world) == ["requested", "approved", "used"]


def test_a_push_is_one_request_whatever_its_refs(world):
    def serve_git(handler, request):
        is_offer = request.method == "GET"
        words = ["git", "receive-pack", "--stateless-rpc", *["--advertise-refs"] * is_offer, world.root / "remote"]
        output = subprocess.run(words, input=request.body, capture_output=True, check=True).stdout
        kind = "application/x-git-receive-pack-" + ("advertisement" if is_offer else "result")
        handler.reply(b"001f# service=git-receive-pack\n0000" * is_offer + output, headers=[("Content-Type", kind)])

    world.host("sh", "-ec", "git init --bare ../remote; git init; git -c user.name=A -c user.email=a@a.test "
                            "commit --allow-empty -m One")
    with Origin(serve_git) as remote:
        proxy = Proxy(world, "allow push a.test/app\nask push a.test/app to main, release", *NONE, a=remote)
        push = ("git", "-c", f"http.proxy={proxy.url}", "push", "http://a.test/app",
                *(f"HEAD:refs/heads/{name}" for name in ["topic", "main", "release"]))
        assert "waiting for approval" in world.host(*push).stderr and not any(r.body for r in remote.requests)
        shown = world.postern("pending").stdout
        assert all(f"refs/heads/{name}" in shown for name in ["topic", "main", "release"])
        approve(world)
        assert world.host(*push).returncode == 0
    assert len(world.host("git", "-C", "../remote", "branch").stdout.split()) == 3
    assert events(world) == ["requested", "approved", "used"]


def test_the_approver_sees_the_field_that_the_rule_tested(world, origin):
    proxy = Proxy(world, "allow http a.test\nask http POST a.test when body.amount > 50", *LONG, a=origin)
    body = json.dumps({"padding": "x" * 100000, "amount": 60})
    client = post(proxy, body, headers="Content-Type: application/json\r\n")
    assert {"name": "field", "value": "body.amount = 60"} in approve(world)["details"]
    assert " 200 " in client.response()[0] and origin.requests[0].body == body.encode() and "used" in events(world)


def test_approving_a_get_grants_no_upgrade(world, origin):
    proxy = Proxy(world, "ask http GET a.test", *LONG, a=origin)
    client = proxy.request("GET", "http://a.test/", "Connection: upgrade\r\nUpgrade: websocket\r\n")
    assert " 403 " in client.response()[0] and not events(world)


def test_the_approver_sees_no_secret_and_no_control_character(world, origin):
    proxy = Proxy(world, POLICY, *NONE, a=origin)
    body = '{"password": "hunter2", "note": "\x1b[2J\u202eok"}\n  rule     none'
    post(proxy, body, "/refund?access_token=hunter2&n=1", "Authorization: Bearer hunter2\r\n").response()
    shown = world.postern("pending").stdout
    assert "hunter2" not in shown + json.dumps(pending(world)) + proxy.said() + json.dumps(world.records())
    assert '"\\x1b[2J\\u202eok"' in shown and "|   rule     none" in shown and "&n=1" in shown
    assert "Money leaves" in shown and "expires  in 1" in shown


def test_a_webhook_gets_the_agents_text_as_text(world, origin):
    with tls_origin(world, "localhost") as slack:
        policy = POLICY + f'set notify = "https://localhost:{slack.port}/hook"'
        untrusting = Proxy(world, policy, *NONE, a=origin)
        post(untrusting).response()
        wait_until(lambda: "nobody was notified" in untrusting.said())
        untrusting.stop()
        proxy = Proxy(world, policy, *NONE, "--agent", "<!channel>", a=origin,
                      options={"env": {"SSL_CERT_FILE": str(slack.certificate)}})
        post(proxy).response()
        [call] = wait_until(lambda: slack.requests)
        proxy.stop()
    message = json.loads(call.body)
    assert call.target == "/hook" and "&lt;!channel&gt;" in message["text"] and b"<" not in call.body
    assert message["blocks"][0]["text"]["type"] == "plain_text" and "nobody was notified" not in proxy.said()


@pytest.mark.parametrize("status, is_notified", [(204, True), (500, False)])
def test_a_webhooks_answer_is_read_past_an_interim_one(world, origin, status, is_notified):
    slack = RawOrigin()
    proxy = Proxy(world, POLICY + f'set notify = "{slack.url}/hook"', *NONE, a=origin)
    post(proxy).response()
    call = slack.accept()
    call.send(f"HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 {status} X\r\nContent-Length: 0\r\n\r\n")
    assert call.read().startswith(b"POST /hook HTTP/1.1")
    proxy.stop()
    assert ("the webhook answered 500" in proxy.said(), "nobody" in proxy.said()) == (not is_notified,) * 2


def test_a_webhook_may_be_plain_http(world, origin):
    with Origin() as slack:
        proxy = Proxy(world, POLICY + f'set notify = "{slack.url}/hook"', *NONE, a=origin)
        post(proxy).response()
        assert the_request(world)["id"] in json.loads(wait_until(lambda: slack.requests)[0].body)["text"]
