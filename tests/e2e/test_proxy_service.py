"""`postern proxy` over time: starting, reloading, running short of things, and stopping."""

import os
import resource
import signal

import pytest

from support.proxy import Proxy, RawOrigin
from support.waiting import wait_until

OPEN = "allow connect a.test"


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_stopping_records_the_outcome_of_open_connections(world, how):
    raw = RawOrigin()
    proxy = Proxy(world, OPEN, a=raw)
    tunnel, server = proxy.tunnel("a.test:22").send("abc"), raw.accept()
    assert server.read(3) == b"abc"
    waiting, silent = proxy.request("GET", "http://a.test/"), raw.accept()
    silent.head()
    outcomes = [outcome for _, outcome in proxy.stop(how)]
    assert [outcome["error"] for outcome in outcomes] == ["the proxy was stopped"] * 2
    assert outcomes[0]["bytes_sent"] == 3
    assert tunnel.read() == b"" and " 503 " in waiting.response()[0]
    start, *_, end = world.records()
    assert (start["type"], start["backend"], end["type"], end["exit_status"]) == ("start", "proxy", "end", 0)


@pytest.mark.parametrize("policy, flags, message", [
    ("", [], "--listen 127.0.0.1:3128"),
    ("", ["--listen", "127.0.0.1"], "an IP address and a port"),
    ("", ["--listen", "127.0.0.1:0", "--map", "a.test"], "HOST=URL"),
    ("set sealed = true", ["--listen", "127.0.0.1:0", "--map", "a.test=http://127.0.0.1:1"], "refuses --map"),
    ("alow connect a.test", ["--listen", "127.0.0.1:0"], "policy.gate:1"),
])
def test_it_does_not_start_on_bad_input(world, policy, flags, message):
    world.policy(policy)
    result = world.postern("proxy", *flags)
    assert (result.returncode, result.stdout) == (2, "") and message in result.stderr


def test_a_change_applies_to_the_next_request(world, origin):
    proxy = Proxy(world, OPEN, a=origin)
    client = proxy.connect()
    for policy, status in [("", 403), (OPEN, 200)] * 5:
        world.policy(policy)
        assert f" {status} " in client.send("GET http://a.test/ HTTP/1.1\r\nHost: a.test\r\n\r\n").response()[0]
    assert len(origin.requests) == 5
    assert len({decision["policy"] for decision, _ in proxy.stop()}) == 2


def test_a_change_closes_only_what_it_denies(world):
    raw = RawOrigin()
    proxy = Proxy(world, "allow connect a.test, b.test", a=raw, b=raw)
    kept, kept_server = proxy.tunnel("a.test:22"), raw.accept()
    closed, closed_server = proxy.tunnel("b.test:22"), raw.accept()
    stream, stream_server = proxy.request("GET", "http://b.test/events"), raw.accept()
    stream_server.send("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
    stream.head()

    world.policy(OPEN)
    assert closed.read() == closed_server.read() == stream.read() == b""
    kept.send("on")
    assert kept_server.read(2) == b"on"
    log = proxy.stop()
    assert [decision["verdict"] for decision, _ in log] == ["allow"] * 3 + ["deny"] * 2
    assert [outcome["error"].startswith("refused") for _, outcome in log[:3]] == [False, True, True]


@pytest.mark.parametrize("edit, message", [
    ("alow connect b.test", "policy.gate:1"),
    ("allow connect b.test\nset sealed = true", "refuses --map"),
    ("allow http b.test\nset network.ca = [b.test=/missing.pem]", "missing.pem"),
])
def test_an_unusable_edit_keeps_the_old_policy(world, origin, edit, message):
    proxy = Proxy(world, OPEN, "--quiet", a=origin, b=origin)
    world.policy(edit)
    wait_until(lambda: message in proxy.said())
    assert "keeping the old policy" in proxy.said()
    assert (proxy.status("http://a.test/"), proxy.status("http://b.test/")) == (200, 403)
    world.policy("allow connect b.test")
    assert proxy.status("http://b.test/") == 200 and "reloaded" not in proxy.said()


def test_a_changed_project_policy_waits_for_trust(world, origin):
    world.write(".postern/policy.gate", OPEN)
    assert world.postern("trust").returncode == 0
    proxy = Proxy(world, "", a=origin, b=origin)
    world.write(".postern/policy.gate", "allow connect b.test")
    assert (proxy.status("http://a.test/"), proxy.status("http://b.test/")) == (200, 403)
    assert "postern trust" in proxy.said()
    assert world.postern("trust").returncode == 0
    assert (proxy.status("http://a.test/"), proxy.status("http://b.test/")) == (403, 200)


def test_nothing_is_sent_while_the_log_cannot_be_written(world, origin):
    proxy = Proxy(world, OPEN, a=origin)
    before = resource.prlimit(proxy.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(proxy.process.pid, resource.RLIMIT_FSIZE, (1024, before[1]))
    for method, target in [("GET", "http://a.test/"), ("CONNECT", "a.test:443")]:
        assert "503 Postern: the evidence log" in proxy.request(method, target).response()[0]
    assert origin.connections == 0
    resource.prlimit(proxy.process.pid, resource.RLIMIT_FSIZE, before)
    assert proxy.status("http://a.test/") == 200
    assert len(proxy.stop()) == 1 and world.postern("audit", "verify").returncode == 0
    assert proxy.said().count("cannot be written") == 1 and "can be written again" in proxy.said()


@pytest.mark.unsanitized("UBSan needs descriptors of its own")
def test_it_survives_running_out_of_descriptors(world):
    raw = RawOrigin()
    proxy = Proxy(world, OPEN, a=raw)
    tunnel, server = proxy.tunnel("a.test:22"), raw.accept()
    limit = 32
    resource.prlimit(proxy.process.pid, resource.RLIMIT_NOFILE, (limit, limit))
    crowd = [proxy.connect() for _ in range(2 * limit)]
    wait_until(lambda: len(os.listdir(f"/proc/{proxy.process.pid}/fd")) == limit)
    server.send("no pipe")
    assert tunnel.read(7) == b"no pipe"
    assert " 503 " in crowd[0].send("CONNECT a.test:22 HTTP/1.1\r\n\r\n").head()

    world.policy("allow connect a.test:23")
    wait_until(lambda: "keeping the old policy" in proxy.said())
    for client in crowd:
        client.close()
    assert tunnel.read() == b""
    wait_until(lambda: len(os.listdir(f"/proc/{proxy.process.pid}/fd")) < limit / 2)
    proxy.tunnel("a.test:23")
