"""What the exec guard adds to starting a program, against bare bubblewrap and a durable commit on the same disk."""

import inspect
import subprocess
import tempfile

from peers import least_commit, stand
from startup import BARE

BAR_MS = 1  # Beyond one commit.
POLICY = """postern 1
deny exec "git push" with --force, -f
deny exec "terraform apply", "kubectl delete"
deny exec like "rm -rf /*"
"""
# Prints the median times of a program and of a commit, and the mean time of a program when 16 start at a time.
# Programs and commits take turns, since a disk's speed drifts.
TIMER = inspect.getsource(least_commit) + """
import os, statistics, subprocess, time

def ms(work, *arguments):
    began = time.perf_counter()
    work(*arguments)
    return (time.perf_counter() - began) * 1000

store = os.open("store", os.O_WRONLY | os.O_CREAT)
turns = [(ms(subprocess.check_call, ["/usr/bin/true"]), ms(least_commit, store)) for _ in range(500)]
lane = "(" + "/usr/bin/true; " * 32 + ") & "
print(*map(statistics.median, zip(*turns)), ms(subprocess.check_call, ["sh", "-c", lane * 16 + "wait"]) / (16 * 32))
"""


def run(build):
    with stand(build) as bench, tempfile.TemporaryDirectory(dir="/dev/shm") as memory:
        workspace, env = bench.project(POLICY)

        def timed(*wrapper, **variables):
            output = subprocess.check_output([*wrapper, "/usr/bin/python3", "-c", TIMER], cwd=workspace,
                                             env={**env, **variables})
            return map(float, output.split())

        bare, _, bare_parallel = timed(*BARE.split()[:-1], "--bind", workspace, workspace)
        guarded, commit, guarded_parallel = timed(build / "postern", "run", "--")
        unsynced, _, unsynced_parallel = timed(build / "postern", "run", "--", POSTERN_HOME=memory)
    added = guarded - bare - commit
    print("                     one by one  16 at a time")
    print(f"bare bubblewrap      {bare:7.2f} ms  {bare_parallel:9.2f} ms")
    print(f"postern run          {guarded:7.2f} ms  {guarded_parallel:9.2f} ms")
    print(f"  its log in memory  {unsynced:7.2f} ms  {unsynced_parallel:9.2f} ms")
    print(f"a durable commit     {commit:7.2f} ms")
    print(f"the guard adds one commit and {added:.2f} ms (bar: {BAR_MS})")
    return added <= BAR_MS
