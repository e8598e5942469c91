"""A `run` of `true` through `postern mcp` in the sandbox, from the request to its answer, with its record on disk."""

import json
import statistics
import subprocess
import time

from peers import stand

BAR_MILLISECONDS = 10
ROUNDS = 500
POLICY = """postern 1
allow http GET, HEAD packages.example.test
deny read .env*, secrets/**
deny exec "git push" with --force, -f
"""
# The first has the bar. The second starts a program, which waits for a commit of its own.
CALLS = [
    ("run true", "run", {"command": "true"}),
    ("run /bin/true", "run", {"command": "/bin/true"}),
    ("write", "write", {"path": "notes", "content": "text\n" * 200}),
    ("read", "read", {"path": "notes"}),
]


def ask(server, method, params):
    print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}), file=server.stdin, flush=True)
    return json.loads(server.stdout.readline())["result"]


def milliseconds(server, tool, arguments):
    began = time.perf_counter()
    result = ask(server, "tools/call", {"name": tool, "arguments": arguments})
    assert not result["isError"], result
    return (time.perf_counter() - began) * 1000


def run(build):
    medians = []
    with stand(build) as bench:
        workspace, env = bench.project(POLICY)
        with subprocess.Popen([build / "postern", "mcp"], cwd=workspace, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              text=True, env=env) as server:
            ask(server, "initialize", {"protocolVersion": "2025-11-25"})
            for label, tool, arguments in CALLS:
                times = sorted(milliseconds(server, tool, arguments) for _ in range(ROUNDS))
                bar = "" if medians else f" (bar: a median under {BAR_MILLISECONDS} ms)"
                medians.append(statistics.median(times))
                print(f"{label:14} median {medians[-1]:5.1f} ms, 99% within {times[ROUNDS * 99 // 100]:5.1f} ms{bar}")
    return medians[0] < BAR_MILLISECONDS
