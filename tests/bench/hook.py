"""A whole `postern hook claude` call, with its record on disk, against an empty Node.js program."""

import json
import shutil
import statistics
import subprocess
import time

from peers import stand

BAR = 0.25
ROUNDS = 200
POLICY = """postern 1
allow http GET, HEAD packages.example.test
deny read .env*, secrets/**
deny exec "git push" with --force, -f
deny tool mcp__prod__*
"""
COMMAND = "cd src && grep -rn TODO . | head -20 && git commit -am 'Tidy up'"


def run(build):
    with stand(build) as bench:
        workspace, env = bench.project(POLICY)
        (workspace / "src").mkdir(parents=True)
        (workspace / "src/app.py").write_text("")
        call = json.dumps({"cwd": str(workspace), "tool_name": "Bash", "tool_input": {"command": COMMAND}}).encode()

        def milliseconds(*words):
            began = time.perf_counter()
            result = subprocess.run(words, input=call, stdout=subprocess.PIPE, check=True, env=env)
            assert result.stdout == b"", result.stdout
            return (time.perf_counter() - began) * 1000

        # They take turns, so that a change in the machine's load meets both.
        node_path = shutil.which("node")
        rounds = [(milliseconds(node_path, "-e", ""), milliseconds(build / "postern", "hook", "claude"))
                  for _ in range(ROUNDS)]
    node, hook = (statistics.median(times) for times in zip(*rounds))
    print(f"node -e ''           {node:6.1f} ms")
    print(f"postern hook claude  {hook:6.1f} ms, {hook / node:.2f} of that (bar: {BAR})")
    return hook <= BAR * node
