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
BUILD = ["sh", "-ec", "mkdir out; cd out; ../libiberty/configure; make -j2"]


def run(build):
    with stand(build) as bench:
        source = bench.folder / "source"
        source.mkdir()
        subprocess.run(["tar", "-xf", *glob.glob("/usr/src/binutils/binutils-*.tar.xz"), "--strip-components=1",
                        "--wildcards", "--no-wildcards-match-slash", *(f"*/{part}" for part in PARTS)],
                       cwd=source, check=True)
        # Without a rule on programs, none would be judged.
        policy = bench.write("policy.gate", 'deny exec "git push"\n')

        def seconds(*wrapper):
            began = time.perf_counter()
            subprocess.run([*wrapper, *BUILD], cwd=source, env={**bench.env, "PATH": os.defpath}, check=True,
                           stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            taken = time.perf_counter() - began
            shutil.rmtree(source / "out")
            return taken

        rounds = [(seconds(), seconds(build / "postern", "run", "--policy", policy, "--")) for _ in range(ROUNDS)]
        recorded = bench.count_decisions() // ROUNDS
    outside, inside = map(statistics.median, zip(*rounds))
    print(f"outside  {outside:5.1f} s\ninside   {inside:5.1f} s, {inside / outside:.2f} times as long (bar: {BAR}), "
          f"with {recorded} execs recorded")
    return inside <= BAR * outside and recorded > 0
