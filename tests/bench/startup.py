"""`postern run -- true` in a git repository, with its three records on disk, against bare bubblewrap."""

import shlex
import subprocess

from peers import median_seconds, stand

BAR = 6
BARE = "bwrap --unshare-all --die-with-parent --ro-bind / / --dev /dev --proc /proc --tmpfs /tmp true"
POLICY = """postern 1
allow http GET, HEAD packages.example.test
allow fetch git.example.test/acme/**
deny read .env*, secrets/**
"""


def run(build):
    with stand(build) as bench:
        workspace, env = bench.project(POLICY)
        (bench.folder / "home/.ssh").mkdir()
        subprocess.run(["git", "init", "-q", workspace], check=True)
        (workspace / ".env").write_text("KEY=value\n")
        confined = shlex.join([str(build / "postern"), "run", "--", "true"])
        bare, postern = (seconds * 1000 for seconds in median_seconds([BARE, confined], 200, cwd=workspace, env=env))
    print(f"bare bubblewrap      {bare:6.1f} ms")
    print(f"postern run -- true  {postern:6.1f} ms, {postern / bare:.1f} times as long (bar: {BAR})")
    return postern <= BAR * bare
