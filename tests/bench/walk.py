"""What wildcard file rules add to a run's start: a large workspace against one `find`, and many hidden files."""

import os
import shlex
import subprocess

from peers import median_seconds, stand

WALK_BAR = 1.5
COVER_BAR = 1.0  # Seconds.
HIDDEN = 2000
POLICY = "deny read " + ", ".join(f"**/{name}" for name in [
    ".env", ".env.*", "*.pem", "*.key", "*.p12", "*.pfx", "*.jks", "*.tfstate", "*.tfvars", "id_rsa*", "id_ed25519*",
    "secrets/**", "credentials.json", "*.secret", ".htpasswd"])


def fill(workspace):
    """300,000 files in 15,000 folders on the third level, where std:protected still looks at every name."""
    for number in range(15000):
        folder = workspace / f"part{number // 1000}/package{number // 25 % 40}/module{number % 25}"
        folder.mkdir(parents=True)
        (folder / "file0.js").touch()
        for file in range(1, 20):
            os.link(folder / "file0.js", folder / f"file{file}.js")


def run(build):
    with stand(build) as bench:
        large, env = bench.project(POLICY)
        small = bench.folder / "small"
        for workspace in (large, small):
            subprocess.run(["git", "init", "-q", workspace], check=True)
        confined = shlex.join([str(build / "postern"), "run", "--", "true"])
        fill(large)
        find, walk = median_seconds(["find .", confined], 7, cwd=large, env=env)
        [plain] = median_seconds([confined], 7, cwd=small, env=env)
        for number in range(HIDDEN):
            (small / f"d{number % 50}").mkdir(exist_ok=True)
            (small / f"d{number % 50}/{number}.pem").touch()
        [covered] = median_seconds([confined], 7, cwd=small, env=env)
    print(f"find over 300,000 files    {find * 1000:6.0f} ms")
    print(f"a run with 15 `**` denies  {walk * 1000:6.0f} ms, {walk / find:.2f} times as long (bar: {WALK_BAR})")
    print(f"{HIDDEN:,} hidden files add     {(covered - plain) * 1000:6.0f} ms (bar: {COVER_BAR * 1000:.0f})")
    return walk <= WALK_BAR * find and covered - plain < COVER_BAR
