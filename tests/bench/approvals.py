"""How soon an approved request goes on, and what waiting requests cost the others."""

import json
import resource
import socket
import statistics
import subprocess
import time

from peers import CONNECTIONS, in_turns, stand
from proxy import ORIGIN, load, medians

WAITING = 1000
APPROVALS = 20


def hold(port, origin, number):
    client = socket.create_connection(("127.0.0.1", port), timeout=60)
    client.sendall(f"DELETE http://127.0.0.1:{origin}/{number} HTTP/1.1\r\nHost: x\r\n\r\n".encode())
    return client


def await_pending(postern, env, count):
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        requests = json.loads(subprocess.check_output([postern, "pending", "--json"], env=env))
        if len(requests) == count:
            return requests
        time.sleep(0.1)
    raise RuntimeError("the requests were not held")


def approval_milliseconds(postern, env, request, client):
    """From before `postern approve` starts, to the origin's answer."""
    begun = time.monotonic()
    with subprocess.Popen([postern, "approve", request["id"]], env=env, stdout=subprocess.DEVNULL):
        if b" 200 " not in client.recv(100):
            raise RuntimeError("an approved request did not go on")
        return (time.monotonic() - begun) * 1000


def measure(bench):
    postern, env = bench.build / "postern", bench.env
    origin = bench.nginx(ORIGIN)
    policy = f"allow http GET 127.0.0.1:{origin.port}\nask http DELETE 127.0.0.1:{origin.port}\n"
    proxies = {}
    for name in ["idle", "holding"]:
        env["POSTERN_HOME"] = str(bench.folder / name)
        proxies[name] = bench.postern(policy, "--hold", "1h", stderr=subprocess.DEVNULL)
    clients = [bench.stack.enter_context(hold(proxies["holding"].port, origin.port, number))
               for number in range(WAITING)]
    requests = await_pending(postern, env, WAITING)

    rounds = in_turns(proxies, lambda proxy, seconds: load(bench, proxy, origin, CONNECTIONS, seconds))
    delays = [approval_milliseconds(postern, env, request, clients[int(request["action"].rpartition("/")[2])])
              for request in requests[:APPROVALS]]
    return medians(rounds["holding"]).rate / medians(rounds["idle"]).rate, delays


def run(build):
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with stand(build) as bench:
        ratio, delays = measure(bench)
    print(f"from `postern approve` to the answer: median {statistics.median(delays):.1f} ms, "
          f"worst {max(delays):.1f} ms (bar: a median under 50)")
    print(f"other traffic with {WAITING} waiting / with none: {ratio:.2f} (bar: over 0.9)")
    return statistics.median(delays) < 50 and ratio > 0.9
