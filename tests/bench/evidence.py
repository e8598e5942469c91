"""A large log: `verify` beside sha256sum, a commit beside one to a new log, a proof, and the store's size.

A proof is timed with the start of its process: first from the disk, then with its pages in memory, which has the bar.
Ten million records take about 9 GB in /var/tmp. EVIDENCE_RECORDS=N,N picks other sizes.
"""

import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

SIZES = os.environ.get("EVIDENCE_RECORDS", "1000000,10000000")
MOST_VERIFY_RATIO = 4
MOST_MEGABYTES = 50
MOST_COMMIT_RATIO = 1.5
MOST_PROOF_MILLISECONDS = 5
MOST_STORE_RATIO = 2


def seconds(words, env):
    start = time.perf_counter()
    subprocess.run(words, env=env, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def measure(build, folder, size):
    state, export, peak = folder / "state", folder / "export", folder / "peak"
    env = {**os.environ, "POSTERN_HOME": str(state)}
    audit = [build / "postern", "audit"]
    large, small = map(float, subprocess.check_output([build / "evidence_bench", state, str(size)]).split())
    seconds([*audit, "export", export], env)
    records = export / "records.jsonl"
    pairs = [(seconds(["sha256sum", records], env),
              seconds(["/usr/bin/time", "-f%M", "-o", peak, *audit, "verify", export], env)) for _ in range(3)]
    peer, verify = sorted(pairs, key=lambda pair: pair[1] / pair[0])[1]  # The median pair, since speed drifts.
    with (state / "log/data.mdb").open() as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    from_disk, proof = (statistics.median(seconds([*audit, "prove", str(size * i // 50)], env) for i in range(50))
                        for _ in range(2))
    start = statistics.median(seconds([build / "postern", "--version"], env) for _ in range(50))
    store = (state / "log/data.mdb").stat().st_size / records.stat().st_size

    print(f"{size:,} records: verify {verify:.2f} s, sha256sum {peer:.2f} s, a commit {large:.0f} µs")
    print(f"  `audit prove` from the disk {from_disk * 1000:.2f} ms, `postern --version` {start * 1000:.2f} ms")
    figures = [("verify, times sha256sum", verify / peer, MOST_VERIFY_RATIO),
               ("verify, MB", int(peak.read_text()) / 1000, MOST_MEGABYTES),
               ("a commit, times one to a new log", large / small, MOST_COMMIT_RATIO),
               ("`audit prove`, ms", proof * 1000, MOST_PROOF_MILLISECONDS),
               ("the store, times its records", store, MOST_STORE_RATIO)]
    for name, figure, bar in figures:
        print(f"  {name:34}{figure:6.2f} (bar: {bar})")
    return all(figure <= bar for _, figure, bar in figures)


def run(build):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        return all([measure(build, Path(folder), int(size)) for size in SIZES.split(",")])
