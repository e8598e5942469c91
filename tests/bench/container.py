"""`postern run --backend container -- true` against a bare `podman run` of the same image, with no network."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from support.containers import PODMAN, build_image, limits  # noqa: E402

BAR = 1.3
ROUNDS = int(os.environ.get("ROUNDS", 30))


def milliseconds(words, **options):
    start = time.monotonic()
    subprocess.run(words, check=True, stdin=subprocess.DEVNULL, **options)
    return (time.monotonic() - start) * 1000


def run(build):
    image = build_image()
    commands = [[*PODMAN, "run", "--rm", "--network=none", *limits(), image, "true"],
                [build / "postern", "run", "--backend", "container", "--image", image, "--", "true"]]
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        workspace, policy = Path(name) / "work", Path(name) / "policy.gate"
        subprocess.run(["git", "init", "-q", workspace], check=True)
        (workspace / ".env").write_text("KEY=value\n")
        policy.write_text("allow http GET packages.example.test\ndeny read .env*, secrets/**\n")
        commands[1][2:2] = ["--policy", policy]
        options = {"cwd": workspace, "env": {**os.environ, "POSTERN_HOME": f"{name}/state"}}
        # They take turns, and the first round only warms up.
        rounds = [[milliseconds(words, **options) for words in commands] for _ in range(ROUNDS + 1)]
    bare, postern = map(statistics.median, zip(*rounds[1:]))
    print(f"bare podman run      {bare:6.0f} ms")
    print(f"postern run -- true  {postern:6.0f} ms, {postern / bare:.2f} times as long (bar: {BAR})")
    return postern <= BAR * bare
