"""One replica of a hub and its PostgreSQL, with 1,000 simulated gates and a real one.

POSTERN_BENCH_GATES sets another number of gates.
"""

import asyncio
import ctypes
import hashlib
import json
import os
import random
import re
import resource
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))

from support.hub import Hub, Postgres  # noqa: E402
from support.hub_approvals import approve, await_request  # noqa: E402
from support.hub_evidence import lines_of, upload  # noqa: E402
from support.origin import Origin  # noqa: E402
from support.people import join  # noqa: E402
from support.proxy import Proxy  # noqa: E402
from support.simulated_gate import UPLOADS, SimulatedGate, Tree  # noqa: E402
from support.waiting import descendants_of, peak_megabytes  # noqa: E402
from support.world import World  # noqa: E402

GATES = int(os.environ.get("POSTERN_BENCH_GATES", 1000))
SYNC_SECONDS = 10
APPROVALS = 12
SMALL_BATCH = 2
LARGE_BATCH = 250
SENDERS = 32
RULES = "allow http GET a.test\nask http POST a.test\n"


@dataclass
class Cost:
    """In seconds."""

    elapsed: float
    hub: float
    postgres: float

    def __sub__(self, other):
        return Cost(self.elapsed - other.elapsed, self.hub - other.hub, self.postgres - other.postgres)

    def __truediv__(self, count):
        return Cost(self.elapsed / count, self.hub / count, self.postgres / count)

    def __str__(self):
        return f"hub {self.hub * 1e6:.1f} µs, PostgreSQL {self.postgres * 1e6:.1f} µs"


def cpu_seconds(pid):
    """Of a process, and of the children that it has waited for."""
    clock = ctypes.c_int()
    ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock))
    try:
        ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[13:15]
        return time.clock_gettime(clock.value) + sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
    except OSError:
        return 0  # It has just ended, and counts with its parent.


def cost_so_far(hub):
    server = hub.postgres.process.pid
    return Cost(time.monotonic(), cpu_seconds(hub.process.pid),
                sum(map(cpu_seconds, [*descendants_of(server), server])))


def message(gate, method, target, body=b""):
    return (f"{method} {target} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n"
            f"Authorization: {gate.authorization(method, target, body)}\r\n\r\n").encode() + body


async def exchange(connection, request):
    reader, writer = connection
    writer.write(request)
    head = await reader.readuntil(b"\r\n\r\n")
    length = re.search(rb"(?i)content-length: (\d+)", head)
    body = await reader.readexactly(int(length[1])) if length else b""
    if not head.startswith(b"HTTP/1.1 2"):
        raise RuntimeError(f"the hub refused a call: {head + body}")
    return body


class Fleet:
    """Each gate asks for the rules every ten seconds, on a connection of its own, as a real one does."""

    def __init__(self, hub, gates):
        self.hub, self.gates = hub, gates
        [[serial, digest]] = hub.sql("SELECT serial, digest FROM rule_sets ORDER BY serial DESC LIMIT 1")
        self.serial, self.digest = int(serial), digest
        self.polls = 0
        self.updated_at = []
        # A gate is marked as seen again after 30 s, so in the long run every third poll writes.
        hub.sql(f"UPDATE gates SET serial = {serial}, last_seen = now() - interval '30 s' * (id % 3 = 0)::int")

    async def poll(self, gate, due):
        connection = await asyncio.open_connection("127.0.0.1", self.hub.port)
        serial, digest = self.serial, self.digest
        with closing(connection[1]):
            while True:
                await asyncio.sleep(due - time.monotonic())
                due = time.monotonic() + SYNC_SECONDS
                target = f"/api/v1/gate/rules?serial={serial}&digest={digest}"
                if rules := await exchange(connection, message(gate, "GET", target)):
                    serial, digest = serial + 1, hashlib.sha256(rules).hexdigest()
                    self.updated_at.append(time.monotonic())
                self.polls += 1

    async def cost_of_a_poll(self):
        before, polls = cost_so_far(self.hub), self.polls
        await asyncio.sleep(SYNC_SECONDS)
        return (cost_so_far(self.hub) - before) / (self.polls - polls)

    async def seconds_for_new_rules(self):
        """From before `postern hub publish` starts."""
        began = time.monotonic()
        await asyncio.to_thread(self.hub.publish, RULES + "deny connect b.test\n")
        while len(self.updated_at) < len(self.gates) and time.monotonic() < began + 60:
            await asyncio.sleep(0.05)
        return max(self.updated_at) - began if len(self.updated_at) == len(self.gates) else float("inf")

    async def measure(self, approvals):
        start = time.monotonic() + 1
        pollers = [asyncio.create_task(self.poll(gate, start + SYNC_SECONDS * number / len(self.gates)))
                   for number, gate in enumerate(self.gates)]
        await asyncio.sleep(1)
        poll = await self.cost_of_a_poll()
        rules, delays = await asyncio.gather(self.seconds_for_new_rules(), asyncio.to_thread(approvals))
        for poller in pollers:
            if not poller.cancel():
                poller.result()
        return poll, rules, delays


def approval_seconds(proxy, approver, number):
    """From before the approver signs, to the origin's answer through the real gate."""
    with closing(proxy.request("POST", f"http://a.test/pay/{number}", "Content-Length: 0\r\n")) as client:
        request = await_request(approver)
        time.sleep(random.uniform(0, 0.5))  # Or it would keep step with the gate's calls.
        began = time.monotonic()
        approve(approver, request["id"]).raise_for_status()
        if " 200 " not in client.response()[0]:
            raise RuntimeError("an approved request did not go on")
        return time.monotonic() - began


def record_forms(world):
    """The real gate's first request, as a decision and an outcome with room for other values."""
    forms = []
    for kind in "decision", "outcome":
        record = next(record for record in map(json.loads, lines_of(world)) if record["type"] == kind)
        text = json.dumps({**record, "seq": "SEQ", "time": "%(time)s", "run": "%(run)s"}, separators=(",", ":"))
        forms.append(text.replace('"SEQ"', "%(seq)d").replace("a.test", "%(host)s"))
    return forms


def recent_times(count):
    """10 ms apart, up to now."""
    now = datetime.now(timezone.utc)
    return [(now - timedelta(milliseconds=10 * age)).isoformat(timespec="milliseconds").replace("+00:00", "Z")
            for age in range(count, 0, -1)]


def prepare_batch(gate, tree, forms, times):
    run = os.urandom(8).hex()
    records = [forms[n % 2] % {"seq": tree.size + n, "time": when, "run": run, "host": f"api{n % 50}.example.test"}
               for n, when in enumerate(times)]
    return message(gate, "POST", UPLOADS, gate.batch(tree, records))


async def send_all(hub, requests):
    async def send():
        connection = await asyncio.open_connection("127.0.0.1", hub.port)
        with closing(connection[1]):
            while requests:
                if b"cosignature" not in (receipt := await exchange(connection, requests.pop())):
                    raise RuntimeError(f"a batch was not stored: {receipt}")
    await asyncio.gather(*(send() for _ in range(SENDERS)))


def cost_of(hub, work):
    hub.sql("CHECKPOINT")
    time.sleep(0.2)  # The session's process ends after its client.
    before = cost_so_far(hub)
    work()
    return cost_so_far(hub) - before


def cost_of_an_upload(hub, trees, forms, count):
    times = recent_times(count)
    requests = [prepare_batch(gate, tree, forms, times) for gate, tree in trees.items()]
    return cost_of(hub, lambda: asyncio.run(send_all(hub, requests))) / len(trees)


def costs_of_copy(hub):
    """For each row, from a file on the server: into a table with the same indexes, and into one with none."""
    file = hub.postgres.folder / "rows"
    hub.sql(f"COPY (SELECT * FROM records) TO '{file}';"
            "CREATE TABLE indexed (LIKE records INCLUDING INDEXES); CREATE TABLE bare (LIKE records)")
    [[rows]] = hub.sql("SELECT count(*) FROM records")
    return [cost_of(hub, lambda: hub.sql(f"COPY {table} FROM '{file}'")) / int(rows) for table in ("indexed", "bare")]


def measure_ingest(hub, gates, forms):
    trees = {gate: Tree() for gate in gates}
    cost_of_an_upload(hub, trees, forms, SMALL_BATCH)  # A log's first also makes its row.
    small, large = (cost_of_an_upload(hub, trees, forms, count) for count in (SMALL_BATCH, LARGE_BATCH))
    [[stored, written]] = hub.sql(
        "SELECT (SELECT sum(pg_total_relation_size(relid)) FROM pg_partition_tree('records'))::bigint / count(*),"
        " avg(octet_length(record))::int FROM records")
    indexed, bare = costs_of_copy(hub)
    ingest = large / LARGE_BATCH
    ratio = indexed.elapsed / ingest.elapsed
    print(f"ingest, {LARGE_BATCH} records an upload: {1 / ingest.elapsed:,.0f} records/s")
    print(f"COPY of the same rows: {1 / indexed.elapsed:,.0f} rows/s with the same indexes, "
          f"{1 / bare.elapsed:,.0f} with none")
    print(f"ingest / COPY with the same indexes: {ratio:.2f} (bar: at least 0.25); "
          f"by CPU time: {indexed.postgres / (ingest.hub + ingest.postgres):.2f}")
    print(f"CPU for an upload of {SMALL_BATCH} records: {small}")
    print(f"CPU for each further record: {(large - small) / (LARGE_BATCH - SMALL_BATCH)}")
    print(f"stored for a record of {written} bytes: {stored} bytes, with indexes")
    return ratio >= 0.25


def measure(hub, world, origin):
    administrator, approver = join(hub, "root", "administrator"), join(hub, "bob", "approver")
    hub.publish(RULES)
    hub.login(world, owner="ann")
    gates = [SimulatedGate.enrol(hub, administrator.post("/api/v1/tokens").json()["token"], f"bench/{number}")
             for number in range(GATES)]
    proxy = Proxy(world, "", "--hold", "1m", a=origin)
    proxy.status("http://a.test/v1/repositories/example/issues")

    poll, rules, delays = asyncio.run(Fleet(hub, gates).measure(
        lambda: [approval_seconds(proxy, approver, number) for number in range(APPROVALS)]))
    print(f"new rules reach all {GATES} gates in {rules:.1f} s (bar: 12)")
    print(f"an approval reaches its gate meanwhile: median {statistics.median(delays):.2f} s, "
          f"worst {max(delays):.2f} s (bar: 1)")
    print(f"CPU for a poll: {poll}")
    proxy.stop()
    upload(world)

    is_ingest_fast = measure_ingest(hub, gates, record_forms(world))
    megabytes = peak_megabytes(hub.process.pid)
    print(f"the replica's peak memory: {megabytes:.0f} MB (bar: under 300)")
    return rules <= 12 and max(delays) <= 1 and is_ingest_fast and megabytes < 300


def run(build):
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with ExitStack() as stack:
        postgres = stack.enter_context(closing(Postgres(durable=True)))
        folders = [Path(tempfile.mkdtemp(prefix="postern-bench-", dir="/var/tmp")) for _ in range(2)]
        operator, world = (stack.enter_context(closing(World(build / "postern", folder, os.getuid())))
                           for folder in folders)
        return measure(Hub(operator, postgres), world, stack.enter_context(Origin()))
