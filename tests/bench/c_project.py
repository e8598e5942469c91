"""Configuring and building GNU libiberty inside `postern run`, with every exec recorded, and outside."""

import glob
import os
import shutil
import statistics
import subprocess
import time

from peers import stand

BAR = 1.1
ROUNDS = 3
PARTS = ["libiberty", "include", "config*", "install-sh", "mkinstalldirs", "move-if-change"]
STEPS = {"configure": "mkdir {0}; cd {0}; ../libiberty/configure", "make -j2": "cd {0}; make -j2"}


def run(build):
    with stand(build) as bench:
        source = bench.folder / "source"
        source.mkdir()
        subprocess.run(["tar", "-xf", *glob.glob("/usr/src/binutils/binutils-*.tar.xz"), "--strip-components=1",
                        "--wildcards", "--no-wildcards-match-slash", *(f"*/{part}" for part in PARTS)],
                       cwd=source, check=True)
        policy = bench.write("policy.gate", 'deny exec "git push"\n')
        wrappers = {"outside": [], "inside": [build / "postern", "run", "--policy", policy, "--"]}

        def seconds(script, place):
            began = time.perf_counter()
            subprocess.run([*wrappers[place], "sh", "-ec", script.format(place)], cwd=source, check=True,
                           env={**bench.env, "PATH": os.defpath}, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            return time.perf_counter() - began

        times = {step: [] for step in STEPS}
        for _ in range(ROUNDS):
            for step, script in STEPS.items():
                times[step].append([seconds(script, place) for place in wrappers])
            for place in wrappers:
                shutil.rmtree(source / place)
        recorded = bench.count_decisions() // ROUNDS

    medians = {step: list(map(statistics.median, zip(*rounds))) for step, rounds in times.items()}
    medians["both"] = list(map(sum, zip(*medians.values())))
    for step, (outside, inside) in medians.items():
        print(f"{step:10} outside {outside:5.1f} s, inside {inside:5.1f} s: {inside / outside:.2f} times as long")
    print(f"{recorded} execs were recorded (bar: {BAR}, for both)")
    outside, inside = medians["both"]
    return inside <= BAR * outside and recorded > 0
