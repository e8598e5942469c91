"""Nothing is lost when Postern is killed or its disk fails. `postern audit verify` is the judge."""

import http.client
import os
import random
import re
import shutil
import signal
import subprocess
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from support.approvals import approve, the_request
from support.audit import Auditor, audit, audit_json, run_true
from support.origin import Origin
from support.proxy import Proxy, RawOrigin
from support.waiting import wait_until
from support.world import DEADLINE

POLICY = "allow http GET api.test"
KILLS = int(os.environ.get("POSTERN_KILLS", 200))
RUNS_AT_ONCE = 4


def allowed_requests(records):
    """The seq of each by its path."""
    return {record["action"]["path"]: record["seq"] for record in records
            if record.get("verdict") == "allow" and record["action"]["kind"] == "http"}


def test_an_action_without_an_outcome_is_shown_as_unknown(world, origin):
    silent = RawOrigin()
    proxy = Proxy(world, POLICY + "\nallow connect silent.test", api=origin, silent=silent)
    assert (proxy.status("http://api.test/done"), proxy.status("http://other.test/")) == (200, 403)
    run_true(world)
    world.postern("hook", "claude", input=f"""{{"hook_event_name": "PreToolUse", "cwd": "{world.workspace}",
        "tool_name": "WebFetch", "tool_input": {{"url": "http://api.test/by-a-hook"}}}}""")
    wait_until(lambda: any(record["type"] == "outcome" for record in world.records()))
    assert "/by-a-hook" in allowed_requests(world.records())
    assert "outcome is unknown\n  None." in audit(world, "verify")

    client = proxy.request("GET", "http://silent.test/cut-off")
    server = silent.accept()
    assert server.head().startswith("GET /cut-off")
    tunnel = proxy.tunnel("silent.test:5432")
    proxy.process.kill()
    proxy.process.wait(DEADLINE)
    request, connection = (record["seq"] for record in world.records()[-2:])
    assert f"unknown\n  2 decisions have no outcome: records {request}, {connection}." in Auditor(world).verify()
    for peer in (client, server, tunnel):
        peer.close()


def test_an_asked_action_that_was_approved_or_denied_is_not_unknown(world, origin):
    proxy = Proxy(world, f"ask http localhost:{origin.port}")
    client = proxy.request("GET", f"http://localhost:{origin.port}/yes")
    approve(world)
    assert "200" in client.response()[0]
    client = proxy.request("GET", f"http://localhost:{origin.port}/no")
    assert world.postern("deny", the_request(world)["id"]).returncode == 0
    assert "403" in client.response()[0]
    assert any("approval" in decision for decision, _ in proxy.stop())
    assert audit_json(world, "verify")["unknown_outcomes"]["decisions"] == []


def test_kills_at_random_moments_lose_no_decision_and_fork_no_checkpoint(world):
    world.policy(POLICY)
    arrivals = defaultdict(threading.Semaphore)

    def respond(handler, request):
        arrivals[request.target.split("/")[1]].release()
        handler.reply(b"")

    def kill_one(number):
        chance = random.Random(number)
        arrived = arrivals[str(number)]
        run = world.start("run", "--map", f"api.test={origin.url}", "--", "curl", "-sZ", "--parallel-max", 4,
                          f"http://api.test/{number}/[1-5000]", stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
        # One in four dies as it starts: while it opens the log, or ends the runs that died before it.
        awaited = chance.randint(1, 20) if number % 4 else 0
        for _ in range(awaited):
            assert arrived.acquire(timeout=DEADLINE)
        time.sleep(chance.uniform(0, 0.005 if awaited else 0.05))
        # It is taken around the kill, to show any commit that is handed out and then lost.
        asker = world.start("audit", "checkpoint")
        time.sleep(chance.uniform(0, 0.01))
        run.kill()
        said = run.communicate(timeout=DEADLINE)[1]
        assert run.returncode == -signal.SIGKILL and "log" not in said, said
        checkpoint, complaint = asker.communicate(timeout=DEADLINE)
        assert asker.returncode == 0, complaint
        return f"--previous={world.write(f'checkpoint-{number}', checkpoint)}"

    with Origin(respond) as origin, ThreadPoolExecutor(RUNS_AT_ONCE) as pool:
        origin.handle_error = lambda *connection: None  # Each kill resets some.
        kept = list(pool.map(kill_one, range(KILLS)))
    run_true(world)

    report = audit_json(world, "verify", *kept)
    assert report["anchored"]["records"] > KILLS
    Auditor(world).verify(*kept)

    records = world.records()
    allowed = allowed_requests(records)
    received = {request.target for request in origin.requests}
    assert len(received) == len(origin.requests) > KILLS and received <= set(allowed)

    ended = {record["decision"] for record in records if record["type"] == "outcome"}
    unknown = sorted(set(allowed.values()) - ended)
    assert unknown and report["unknown_outcomes"] == {"decisions": unknown, "complete": True}
    killed = [record["run"] for record in records if record["type"] == "start"][:-1]
    assert (sorted(report["runs_found_dead"]), report["runs_without_end"]) == (sorted(killed), [])


def test_kills_of_a_busy_run_that_has_the_log_to_itself_lose_nothing_either(world):
    """Such a run writes to the journal. The log is read before any run can mend it."""
    received, kept = set(), []
    for number in range(20):
        raw = RawOrigin()
        proxy = Proxy(world, POLICY, api=raw)
        client = proxy.request("GET", f"http://api.test/{number}/0")
        server = raw.accept()
        for count in range(1, random.Random(number).randint(50, 150)):
            received.add(server.head().split()[1])
            server.send("HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
            client.send(f"GET http://api.test/{number}/{count} HTTP/1.1\r\nHost: a\r\n\r\n")
        proxy.process.kill()
        proxy.process.wait()
        assert received <= set(allowed_requests(world.records()))
        kept.append(f"--previous={world.write(f'checkpoint-{number}', audit(world, 'checkpoint'))}")
    Auditor(world).verify(*kept)
    run_true(world)
    audit(world, "verify", *kept)


class Tracer:
    """Starts Postern under strace, each time on the state folder as it was at first."""

    def __init__(self, world, *files):
        self.world = world
        self.output = world.root / "trace"
        self.saved = world.root / "saved"
        self.filter = [f"--trace-path={world.state / file}" for file in files]
        if world.state.exists():
            shutil.copytree(world.state, self.saved)

    def start(self, *words, injection=None):
        shutil.rmtree(self.world.state, ignore_errors=True)
        if self.saved.exists():
            shutil.copytree(self.saved, self.world.state)
        # With -D, the process that is started here is Postern itself.
        return self.world.spawn("strace", "-Dfqqy", "-s0", "-o", self.output, "--trace=%file,%desc", *self.filter,
                                *([f"--inject={injection}"] if injection else []), self.world.binary, *words)

    def calls(self):
        """Each call on the state folder, as its name, how many of that name its thread had made, and its line."""
        counts = Counter()
        for line in self.output.read_text().splitlines():
            if found := re.match(r"(\d+) +(\w+)\(", line):
                counts[found.groups()] += 1
                if str(self.world.state) in line:
                    yield found[2], counts[found.groups()], line

    def assert_struck(self, process, fault):
        if fault == "signal=KILL":
            assert process.returncode == -signal.SIGKILL
        else:
            assert process.returncode >= 0 and "(INJECTED)" in self.output.read_text()


def status_of(port, method, path):
    """None if the proxy has died."""
    try:
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=DEADLINE)) as connection:
            connection.request(method, "http://api.test" + path)
            return connection.getresponse().status
    except ConnectionError:
        return None


@pytest.mark.parametrize("fault", ["error=EIO", "error=ENOSPC", "signal=KILL"])
@pytest.mark.parametrize("call", ["pwrite64", "fdatasync"])
@pytest.mark.parametrize("when", ["1", "3", "3+"])
def test_a_fault_in_the_journal_loses_no_decision(world, origin, call, fault, when):
    """After an error the store takes the records, so no request need fail."""
    world.policy(POLICY)
    run_true(world)
    tracer = Tracer(world, "log/journal")
    proxy = tracer.start("proxy", "--listen", "127.0.0.1:0", "--map", f"api.test={origin.url}",
                         injection=f"{call}:{fault}:when={when}")
    port = int(proxy.stdout.readline().rpartition(":")[2])
    statuses = [status_of(port, "GET", f"/{number}") for number in range(30)]
    kept = world.write("kept", audit(world, "checkpoint"))
    if fault == "signal=KILL":
        assert set(statuses) == {200, None}
    else:
        assert set(statuses) == {200} and "(INJECTED)" in tracer.output.read_text()
    proxy.kill()
    proxy.communicate(timeout=DEADLINE)
    assert {request.target for request in origin.requests} <= set(allowed_requests(world.records()))
    audit(world, "verify", "--previous", kept)
    run_true(world)
    audit(world, "verify", "--previous", kept)


@pytest.mark.parametrize("fault", ["error=EIO", "error=ENOSPC", "signal=KILL"])
def test_a_fault_at_each_call_of_an_append_leaves_a_log_that_verifies(world, origin, fault):
    world.policy(POLICY)
    run_true(world)
    kept = world.write("kept", audit(world, "checkpoint"))
    tracer = Tracer(world, "log", "log/data.mdb", "last-checkpoint")
    # strace counts calls in each thread. These appends take the writer's counts past those of opening the log,
    # and are too few for it to take to the journal.
    denials = 8

    def serve(injection=None):
        origin.requests.clear()
        proxy = tracer.start("proxy", "--listen", "127.0.0.1:0", "--map", f"api.test={origin.url}", injection=injection)
        port = int(proxy.stdout.readline().rpartition(":")[2])
        assert [status_of(port, "DELETE", "/") for _ in range(denials)] == [403] * denials
        statuses = status_of(port, "GET", "/struck"), status_of(port, "GET", "/next")
        proxy.terminate()
        proxy.communicate(timeout=DEADLINE)
        return proxy, statuses

    assert serve()[1] == (200, 200)
    calls = list(tracer.calls())
    turns = [index for index, (_, _, line) in enumerate(calls) if "LOCK_EX" in line]
    # The opening, the run's start and the denials come first.
    append = calls[turns[2 + denials]:turns[3 + denials]]
    assert {"flock", "pwrite64", "fdatasync"} <= {name for name, _, _ in append}

    for name, count, line in append:
        print(line)
        proxy, (struck, following) = serve(f"{name}:{fault}:when={count}")
        tracer.assert_struck(proxy, fault)
        if fault == "signal=KILL":
            assert (struck, origin.requests) == (None, [])
        else:
            assert struck == 503 or (struck == 200 and name not in ("pwrite64", "writev", "fdatasync"))
            assert origin.received() == ["GET /struck"] * (struck == 200) + ["GET /next"]
            assert (following, proxy.returncode) == (200, 0)
            assert [f"GET {path}" for path in allowed_requests(world.records())] == origin.received()
        audit(world, "verify", "--previous", kept)
        run_true(world)
        audit(world, "verify", "--previous", kept)


@pytest.mark.parametrize("fault", ["error=EIO", "signal=KILL"])
@pytest.mark.parametrize("flags", [[], ["--rotate"]], ids=["making the log", "changing the key"])
def test_a_fault_at_each_call_that_writes_a_key_leaves_a_log_that_goes_on(world, flags, fault):
    trust = []
    if flags:
        trust = ["--key", audit(world, "key").strip(), "--previous", world.write("kept", audit(world, "checkpoint"))]
    tracer = Tracer(world)
    tracer.start("audit", "key", *flags).communicate(timeout=DEADLINE)
    calls = list(tracer.calls())
    assert {"rename", "fsync", "fdatasync"} <= {name.removesuffix("2").removesuffix("at") for name, _, _ in calls}

    for name, count, line in calls:
        print(line)
        process = tracer.start("audit", "key", *flags, injection=f"{name}:{fault}:when={count}")
        printed = process.communicate(timeout=DEADLINE)[0].strip()
        tracer.assert_struck(process, fault)
        run_true(world)
        audit(world, "verify", *trust)
        if process.returncode == 0:
            assert audit(world, "key").strip() in printed
