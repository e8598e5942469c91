"""A block list of a million hosts: its load beside Squid's, and a reload while requests go on."""

import http.client
import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from peers import stand
from proxy import ORIGIN, load

HOSTS = 1_000_000
BAR = 1 / 8


def status(proxy, site):
    connection = http.client.HTTPConnection("127.0.0.1", proxy.port, timeout=120)
    connection.request("GET", f"http://{site}/")
    return connection.getresponse().status


def run(build):
    draw = random.Random(1)
    names = [f"{draw.getrandbits(40):x}.zone{draw.randrange(50_000)}.test" for _ in range(HOSTS)]
    with stand(build) as bench:
        blocked = bench.write("blocked.txt", "".join(f"{name}\n" for name in names))
        origin = bench.nginx(ORIGIN)
        # Names under .test stay on this machine even if the list fails: no other rule allows them.
        policy = (f'list blocked = file "{blocked}"\nlisted: deny connect @blocked\n'
                  f"allow http GET 127.0.0.1:{origin.port}/**, localhost:{origin.port}/**\n")
        starts = {"squid": lambda: bench.squid(f'\nacl blocked dstdomain -n "{blocked}"\nhttp_access deny blocked'),
                  "postern": lambda: bench.postern(policy, stderr=subprocess.DEVNULL)}
        costs = {}
        for name, start in starts.items():
            began = time.perf_counter()
            proxy = start()
            if (status(proxy, names[-1]), status(proxy, f"127.0.0.1:{origin.port}")) != (403, 200):
                raise RuntimeError(f"{name} gives wrong answers")
            costs[name] = time.perf_counter() - began, proxy.peak_megabytes()
            print(f"{name:8} answers after {costs[name][0]:5.1f} s, in {costs[name][1]:4.0f} MB")

        with ThreadPoolExecutor() as pool:
            loading = pool.submit(load, bench, proxy, origin, 4, 3 + round(1.5 * costs["postern"][0]))
            time.sleep(1)
            bench.write("policy.gate", policy + f"deny http GET localhost:{origin.port}/**\n")
            served = loading.result().count  # It raises if any request failed.
        is_reloaded = status(proxy, f"localhost:{origin.port}") == 403
    time_ratio, memory_ratio = (ours / theirs for ours, theirs in zip(costs["postern"], costs["squid"]))
    print(f"postern / squid: {time_ratio:.3f} of the time (bar: {BAR}), {memory_ratio:.2f} of the memory (bar: 1)")
    print(f"reloaded: {is_reloaded}, and none of {served} requests failed meanwhile")
    return time_ratio <= BAR and memory_ratio <= 1 and is_reloaded
