"""Forward HTTP on kept connections: Postern with its evidence log, beside Squid with its access log."""

import re
import statistics
import subprocess
import time
from collections import namedtuple

from peers import CONNECTIONS, ROUNDS, SECONDS, in_turns, least_commit, stand

BAR = 2
MAX_MEGABYTES = 40
ORIGIN = f'; location / {{ return 200 "{"x" * 1024}"; }}'

Round = namedtuple("Round", "count rate p50 p99")  # The percentiles are in milliseconds.


def load(bench, proxy, origin, connections, seconds):
    script = bench.write("request.lua", f'wrk.path = "http://127.0.0.1:{origin.port}/data"\n'
                                        f'wrk.headers["Host"] = "127.0.0.1:{origin.port}"\n')
    report = subprocess.check_output(["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=60s", "--latency",
                                      "-s", script, f"http://127.0.0.1:{proxy.port}"], text=True)
    if "Non-2xx" in report or "Socket errors" in report:
        raise RuntimeError(f"some requests failed:\n{report}")
    times = re.findall(r"(?:50|99)%\s+([\d.]+)(\w+)", report.partition("Latency Distribution")[2])
    return Round(int(re.search(r"(\d+) requests in", report)[1]), float(re.search(r"/sec:\s+([\d.]+)", report)[1]),
                 *(float(number) * {"us": 0.001, "ms": 1, "s": 1000}[unit] for number, unit in times))


def medians(rounds):
    return Round(*map(statistics.median, zip(*rounds[1:])))


def commit_milliseconds(folder):
    times = []
    with open(folder / "pages", "wb") as file:
        for _ in range(500):
            began = time.perf_counter()
            least_commit(file.fileno())
            times.append((time.perf_counter() - began) * 1000)
    return statistics.median(times)


def run(build):
    with stand(build) as bench:
        origin = bench.nginx(ORIGIN)
        proxies = {"squid": bench.squid(), "postern": bench.postern(f"allow http GET 127.0.0.1:{origin.port}/**\n")}
        many = in_turns(proxies, lambda proxy, seconds: load(bench, proxy, origin, CONNECTIONS, seconds))
        print(f"{CONNECTIONS} connections, 1 KiB responses, medians of {ROUNDS} rounds of {SECONDS} s")
        served = {name: sum(each.count for each in rounds) for name, rounds in many.items()}
        for name, proxy in proxies.items():
            print(f"{name:8} {medians(many[name]).rate:7.0f} requests/s   p99 {medians(many[name]).p99:5.1f} ms   CPU "
                  f"{proxy.cpu_seconds() / served[name] * 1e6:4.0f} us each   peak {proxy.peak_megabytes():5.1f} MB")
        is_small = proxies["postern"].peak_megabytes() < MAX_MEGABYTES
        all_logged = bench.count_decisions() >= served["postern"]
        one = in_turns(proxies, lambda proxy, _: load(bench, proxy, origin, 1, 1))
        commit = commit_milliseconds(bench.folder)

    squid, postern = medians(many["squid"]), medians(many["postern"])
    print(f"postern / squid: {postern.rate / squid.rate:.2f} (bar: {BAR}, with a lower p99, in {MAX_MEGABYTES} MB)")
    print(f"every request logged: {all_logged}")
    squid_alone, alone = medians(one["squid"]).p50, medians(one["postern"]).p50
    print(f"one connection: {alone:.2f} ms (bar: Squid's {squid_alone:.2f} ms and a commit's {commit:.2f} ms)")
    is_fast = postern.rate >= BAR * squid.rate and postern.p99 < squid.p99 and alone <= squid_alone + commit
    return is_fast and is_small and all_logged
