"""The gate under thousands of connections, and short of descriptors or memory. A full disk is in test_audit.py."""

import contextlib
import re
import resource
import selectors
from pathlib import Path

import pytest

from support.proxy import Proxy, RawOrigin
from support.waiting import wait_until
from support.world import DEADLINE

TUNNELS = 5000
CONNECTION_LIMIT = 8192
USUAL_DESCRIPTORS = 1024
CROWD = f"""
import resource, socket, sys
usual, most = resource.getrlimit(resource.RLIMIT_NOFILE)
resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))

def connect(request=b""):
    client = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
    client.sendall(request)
    return client

tunnels = []
while len(tunnels) < {TUNNELS}:
    batch = [connect(b"CONNECT a.test:22 HTTP/1.1\\r\\n\\r\\n") for _ in range(100)]
    assert all(client.recv(200).startswith(b"HTTP/1.1 200") for client in batch)
    tunnels += batch
idle = [connect() for _ in range({CONNECTION_LIMIT - TUNNELS})]
print(usual, connect().recv(200).decode().splitlines()[0])
for number, client in enumerate(tunnels):
    client.sendall(b"%5d" % number)
assert [int(client.recv(5)) for client in tunnels] == list(range({TUNNELS}))
for client in idle:
    client.close()
while True:
    try:
        if connect(b"CONNECT a.test:22 HTTP/1.1\\r\\n\\r\\n").recv(200).startswith(b"HTTP/1.1 200"):
            break
    except ConnectionError:
        pass
"""


def limit_descriptors(soft=USUAL_DESCRIPTORS):
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))


@contextlib.contextmanager
def lowered(process, kind, soft):
    before = resource.prlimit(process.pid, kind)
    resource.prlimit(process.pid, kind, (soft, before[1]))
    yield
    resource.prlimit(process.pid, kind, before)


def data_bytes(process):
    return int(re.search(r"VmData:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) << 10


@pytest.mark.parametrize("command", ["proxy", "run"])
def test_it_holds_5000_tunnels_and_turns_away_the_connection_past_its_limit(world, command):
    limit_descriptors(resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    raw, policy, usual = RawOrigin(), "allow connect a.test:22", {"preexec_fn": limit_descriptors}
    if command == "proxy":
        proxy = Proxy(world, policy, a=raw, options=usual)
        crowd = world.spawn("python3", "-c", CROWD, proxy.port, **usual)
    else:
        world.policy(policy)
        crowd = world.start("run", "--map", f"a.test={raw.url}", "--", "python3", "-c", CROWD, 31280, **usual)
    with contextlib.ExitStack() as stack:
        servers = [stack.enter_context(contextlib.closing(raw.accept())) for _ in range(TUNNELS)]
        for server in servers:
            server.send(server.read(5))
        said, errors = crowd.communicate(timeout=DEADLINE)
    assert crowd.returncode == 0, errors
    assert said.startswith(f"{USUAL_DESCRIPTORS} HTTP/1.1 503 Postern: {CONNECTION_LIMIT} connections are open")
    assert sum(record.get("action", {}).get("host") == "a.test" for record in world.records()) == TUNNELS + 1


@pytest.mark.unsanitized("UBSan needs descriptors of its own")
def test_without_descriptors_no_program_starts_until_there_are_some(world):
    run = world.start("run", "--", "bash", "-c", 'echo ready; while read -r name; do touch "$name"; echo $?; done')

    def touch(name):
        print(name, file=run.stdin, flush=True)
        return int(run.stdout.readline())

    assert run.stdout.readline() == "ready\n"
    with lowered(run, resource.RLIMIT_NOFILE, 8):
        assert touch("refused") == 126
    assert touch("allowed") == 0
    assert "Too many open files" in run.communicate(timeout=DEADLINE)[1]
    assert [path.name for path in world.workspace.iterdir()] == ["allowed"]


@pytest.mark.unsanitized("a failed allocation ends the program")
def test_without_memory_a_request_is_refused_until_there_is_some(world, origin):
    proxy = Proxy(world, "set inspect.limit = 64MiB\nallow http a.test when body.amount < 5", a=origin)
    large = world.write("large", '{"amount": 1}'.ljust(48 << 20))

    def post(body):
        return proxy.curl("--json", body, "-w", "%{http_code}", "http://a.test/").stdout

    assert post('{"amount": 1}').endswith("200")
    with lowered(proxy.process, resource.RLIMIT_DATA, data_bytes(proxy.process) + (16 << 20)):
        refusal = post(f"@{large}")
        assert "run out of memory" in refusal and refusal.endswith("503") and len(origin.requests) == 1
        assert post('{"amount": 2}').endswith("200")
    assert post(f"@{large}").endswith("200") and len(origin.requests[-1].body) == 48 << 20
    assert len(proxy.stop()) == 3 and world.postern("audit", "verify").returncode == 0


@pytest.mark.unsanitized("a failed allocation ends the program")
def test_a_crowd_is_turned_away_before_memory_runs_out(world, origin):
    limit_descriptors(resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    silent = RawOrigin()
    silent.socket.listen(4096)
    proxy = Proxy(world, "allow http a.test, silent.test", a=origin, silent=silent)
    assert proxy.status("http://a.test/") == 200
    with lowered(proxy.process, resource.RLIMIT_DATA, data_bytes(proxy.process) + (12 << 20)):
        with contextlib.ExitStack() as stack:
            crowd = [stack.enter_context(contextlib.closing(proxy.request("GET", "http://silent.test/")))
                     for _ in range(3000)]
            with selectors.DefaultSelector() as answered:
                for client in crowd:
                    answered.register(client.socket, selectors.EVENT_READ)
                turned_away = answered.select(DEADLINE)[0][0].fileobj
            assert b" 503 Postern: the gate has run out of memory" in turned_away.recv(200)
        silent.socket.close()
    wait_until(lambda: proxy.process.poll() is not None or "hello" in proxy.curl("http://a.test/").stdout)
    proxy.stop()
