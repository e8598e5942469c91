"""The limits of docs/limits.md that no other test meets, and that the manual's tests and files exist."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from conftest import BUILT
from support.approvals import approve, the_request
from support.audit import Auditor, audit, run_true
from support.hooks import call
from support.http2 import Http2Peer
from support.proxy import Proxy, RawOrigin
from support.tls import Authority, HttpsProxy
from support.waiting import wait_until

PROJECT = Path(__file__).parents[2]


@pytest.mark.parametrize("page", ["limits.md", "security.md"])
def test_each_test_that_the_manual_names_exists(page):
    known = set()
    for file in (PROJECT / "tests/e2e").glob("test_*.py"):
        known.update(re.findall(r"^def (test_\w+)", file.read_text(), re.MULTILINE))
    for file in (PROJECT / "tests").rglob("*_test.cpp"):
        known.update(map(".".join, re.findall(r"^(?:TEST|RC_GTEST)\w*\((\w+),\s+(\w+)", file.read_text(), re.M)))
    named = re.findall(r"`(test_\w+|[A-Z]\w+\.[A-Z]\w+)`", (PROJECT / "docs" / page).read_text())
    assert len(named) > 20 and [name for name in named if name not in known] == []


def test_each_file_that_the_manual_links_to_exists():
    links = [page.parent / target for page in [PROJECT / "README.md", *(PROJECT / "docs").glob("*.md")]
             for target in re.findall(r"\]\(([\w./-]+)[#)]", page.read_text())]
    assert len(links) > 100 and [link for link in links if not link.exists()] == []


def policy_error(world, text):
    world.policy(text)
    result = world.postern("check", "read", "a")
    assert (result.returncode == 2) == ("error" in result.stderr)
    return result.stderr


def nested_lists(depth):
    return "deny read @l1\n" + "".join(f"list l{n} = [@l{n + 1}]\n" for n in range(1, depth)) + f"list l{depth} = [b]"


@pytest.mark.parametrize("policy_of, most, says", [
    (lambda size: "deny read " + "b" * size, 4096, "at most 4096 bytes"),
    (nested_lists, 32, "nested more than 32 deep"),
    (lambda days: f"set hold = {days}d", 365, "longer than a year"),
])
def test_a_policy_loads_up_to_each_limit(world, policy_of, most, says):
    assert policy_error(world, policy_of(most)) == ""
    assert says in policy_error(world, policy_of(most + 1))


def test_a_layers_list_files_are_limited(world):
    with world.write(world.policy_file.parent / "hosts", "").open("w") as hosts:
        hosts.truncate((128 << 20) + 1)
    assert "limit of 128 MiB" in policy_error(world, 'list bad = file "hosts"\ndeny connect @bad')


def test_a_policy_has_at_most_eight_million_values(world):
    world.write(world.policy_file.parent / "hosts", "a\n" * 999_000)
    rules = 'list bad = file "hosts"\n' + "deny connect @bad\n" * 8
    assert policy_error(world, rules) == ""
    assert "over 8000000 values" in policy_error(world, rules + "deny connect @bad\n")


def test_a_long_list_is_enforced_logged_and_replayed(world, origin):
    world.write(world.policy_file.parent / "hosts", "".join(f"0.0.0.0 H{n}.TEST\r\n" for n in range(5000)))
    proxy = Proxy(world, 'list bad = file "hosts"\ndeny connect @bad\nallow http *.test', h4999=origin, h5000=origin)
    assert (proxy.status("http://h4999.test/bad"), proxy.status("http://h5000.test/good")) == (403, 200)
    assert len(proxy.stop()) == 2 and origin.received() == ["GET /good"]
    assert [world.postern("audit", command).returncode for command in ("verify", "replay")] == [0, 0]


def test_a_settings_file_has_at_most_200_openings(world):
    def imported(count):
        settings = {"sandbox": {"filesystem": {"allowRead": [f"/srv/{n}" for n in range(count)]}}}
        return world.postern("import", world.write("settings.json", json.dumps(settings)))

    assert imported(200).returncode == 0
    assert imported(201).returncode == 2 and "at most 200" in imported(201).stderr


def test_a_variable_with_too_many_values_is_unknown(world):
    def status(values):
        branches = "".join(f"{n}) f=file{n};; " for n in range(1, values))
        return world.postern("check", "shell", f"f=file; case $1 in {branches} esac; cat $f").returncode

    world.policy("deny read .env")
    assert (status(8), status(9)) == (0, 3)


def test_shell_text_that_recurses_too_deep_is_unsure(world):
    world.policy("deny read .env")
    assert world.postern("check", "shell", "f() { :; }; f").returncode == 0
    result = world.postern("check", "shell", "f() { f; }; f")
    assert result.returncode == 3 and "limit of 8 levels" in result.stdout


@pytest.mark.parametrize("tool, arguments_of, most, says", [
    ("Task", lambda count: {"list": [0] * count}, 199_990, "limit of 200000 values"),
    ("Task", lambda count: {"paths": ["a"] * count}, 10_000, "limit of 10000 paths"),
    ("Grep", lambda size: {"pattern": "a", "glob": "a" * size}, 4096, "limit of 4096 bytes"),
])
def test_a_hook_blocks_a_call_past_each_limit(world, tool, arguments_of, most, says):
    assert call(world, "claude", tool, arguments_of(most))[0] == "allow"
    verdict, reason = call(world, "claude", tool, arguments_of(most + 10))
    assert verdict == "block" and says in reason


def test_a_tools_name_and_a_hooks_timeout_are_limited(world):
    assert call(world, "claude", "t" * 1024, {}, "--timeout", "3600")[0] == "allow"
    assert "name is too long" in call(world, "claude", "t" * 1025, {})[1]
    assert "from 1 to 3600" in call(world, "claude", "Task", {}, "--timeout", "3601")[1]


def test_a_search_with_too_many_or_too_long_globs_reads_every_file(world):
    world.policy("deny read .env")
    world.write(".env", "")

    def verdict(*globs):
        return call(world, "claude", "Grep", {"pattern": "a", "glob": " ".join(globs)})[0]

    many = [f"*.c{n}" for n in range(65)]
    assert [verdict(*many[:64]), verdict(*many)] == ["allow", "deny"]
    assert [verdict("a" * 256), verdict("a" * 257)] == ["allow", "deny"]


def test_a_hook_is_not_installed_in_a_huge_settings_file(world):
    text = "{}".ljust((1 << 20) + 1)
    path = world.write("settings.json", text)
    result = world.postern("hook", "claude", "--install", "--settings", path)
    assert result.returncode == 2 and "limit of 1 MiB" in result.stderr and path.read_text() == text


def deletions(count, name="a"):
    lines = [f"{'1' * 40} {'0' * 40} refs/{name}{n:05}" for n in range(count)]
    return "".join(f"{len(line) + 4:04x}{line}" for line in lines) + "0000"


def operations(count):
    return json.dumps({"query": " ".join(f"query q{n} {{a}}" for n in range(count))})


@pytest.mark.parametrize("path, body_of, most, says", [
    ("app/git-receive-pack", deletions, 10_000, "more than 10000 refs"),
    ("app/git-receive-pack", lambda size: deletions(1, "a" * (size - 10)), 4096, "not a valid one"),
    ("graphql", operations, 100, "more than 100 operations"),
    ("list", lambda count: json.dumps({"a": list(range(count))}), 10_000, "too many values"),
])
def test_a_body_past_each_limit_is_refused(world, origin, path, body_of, most, says):
    proxy = Proxy(world, """
        allow http a.test
        deny http a.test/graphql when graphql.field = b
        deny http a.test/list when body.b present record body.a
    """, a=origin)

    def post(body):
        headers = f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n"
        return proxy.request("POST", f"http://a.test/{path}", headers, body).response()

    status, reason = post(body_of(most + 1))
    assert " 403 " in status and says in reason and origin.connections == 0
    assert " 200 " in post(body_of(most))[0]


def test_a_request_gets_at_most_32_interim_responses(world):
    raw = RawOrigin()
    proxy = Proxy(world, "allow http a.test", a=raw)
    for count, status in [(32, " 204 "), (33, " 502 ")]:
        client = proxy.request("GET", "http://a.test/")
        server = raw.accept()
        server.head()
        server.send("HTTP/1.1 103 Early Hints\r\n\r\n" * count + "HTTP/1.1 204 None\r\nConnection: close\r\n\r\n")
        while " 103 " in (head := client.head()):
            pass
        assert status in head


def test_an_http2_client_is_told_to_keep_to_100_streams(world):
    proxy = HttpsProxy(Authority(world), "allow http GET a.test", a=RawOrigin())
    client = Http2Peer(proxy.secure("a.test", protocols=["h2"]))
    assert client.finish(client.request("/", "DELETE")).status == 403
    assert client.connection.remote_settings.max_concurrent_streams == 100


def test_an_approvers_reason_is_limited(world, origin):
    proxy = Proxy(world, "ask http a.test", a=origin)
    client = proxy.request("GET", "http://a.test/")
    request = the_request(world)["id"]
    assert "may have 1000 bytes" in world.postern("deny", request, "--reason", "x" * 1001).stderr
    assert world.postern("deny", request, "--reason", "x" * 1000).returncode == 0
    assert " 403 " in client.response()[0] and origin.connections == 0


def test_a_huge_file_is_not_read_as_a_checkpoint(world):
    assert world.shell("true").returncode == 0
    result = world.postern("audit", "verify", "--previous", world.write("kept", "x" * ((1 << 20) + 1)))
    assert result.returncode != 0 and "over 1 MiB" in result.stdout + result.stderr


def test_a_command_with_too_many_readings_has_unknown_values(world):
    def status(count):
        choices = "".join(f"v{n}=a; if test -e x{n}; then v{n}=b; fi; " for n in range(count))
        return world.postern("check", "shell", choices + "cat " + "".join(f"$v{n}" for n in range(count))).returncode

    world.policy("deny read .env")
    assert (status(5), status(6)) == (0, 3)


def test_a_notification_that_hangs_is_given_up(world, origin):
    silent = RawOrigin()
    proxy = Proxy(world, f'ask http POST a.test\nset notify = "{silent.url}/hook"', "--hold", "10m", a=origin)
    client = proxy.request("POST", "http://a.test/", "Content-Length: 0\r\n")
    wait_until(lambda: "nobody was notified" in proxy.said())
    assert silent.was_dialled() and origin.requests == []
    approve(world)
    assert " 200 " in client.response()[0]


def test_an_export_has_at_most_a_hundred_witnesses(world):
    run_true(world)
    auditor = Auditor(world)
    for number in range(100):
        world.write(auditor.folder / f"witnessed/{number}.checkpoint", (auditor.folder / "checkpoint").read_text())
    witness = audit(world, "witness", "--key").strip()
    assert "no cosignature" in auditor.verify("--witness", witness, status=1)
    world.write(auditor.folder / "witnessed/100.checkpoint", (auditor.folder / "checkpoint").read_text())
    assert "more than 100 checkpoints" in auditor.verify("--witness", witness, status=1)


def test_a_huge_policy_in_an_export_is_not_replayed(world):
    run_true(world)
    auditor = Auditor(world)
    for policy in (auditor.folder / "policies").iterdir():
        os.truncate(policy, 257 << 20)
    result = world.postern("audit", "replay", auditor.folder)
    assert result.returncode != 0 and "over 256 MiB" in result.stdout + result.stderr


def test_a_report_holds_at_most_a_hundred_thousand_events(world):
    subprocess.run([BUILT.parent / "evidence_bench", world.state, "202000"], check=True, capture_output=True)
    result = world.postern("audit", "report", "--output", "report.html")
    assert result.returncode == 2 and "at most 100000 events" in result.stderr
    assert not (world.workspace / "report.html").exists()


@pytest.mark.parametrize("flag, value, says", [("--cpus", 256, "to 255"), ("--memory", (1 << 20) + 1, "to 1048576")])
def test_a_guest_cannot_be_of_any_size(world, flag, value, says):
    result = world.postern("run", "--backend", "microvm", flag, value, "--", "true")
    assert result.returncode == 125 and says in result.stderr
