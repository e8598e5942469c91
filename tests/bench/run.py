"""Runs the benchmarks beside their peers: ./dev bench [NAME...].

Each name in BENCHMARKS is a module in this folder. Its `run(build)` takes the build folder as a Path, prints what it
measured, and returns whether its bars were met.
"""

import importlib
import sys
from pathlib import Path

BENCHMARKS = [
    "approvals",
    "c_project",
    "container",
    "decide",
    "diff",
    "evidence",
    "guard",
    "hook",
    "hosts",
    "https",
    "hub",
    "lint",
    "mcp",
    "microvm",
    "proxy",
    "shell",
    "shell_parser",
    "startup",
    "tunnel",
    "walk",
]


def main(names):
    if unknown := [name for name in names if name not in BENCHMARKS]:
        print(f"There is no benchmark {unknown[0]}. Choose from: {', '.join(BENCHMARKS)}", file=sys.stderr)
        return 2
    build = Path(__file__).resolve().parents[2] / "build"
    missed = []
    for name in names or BENCHMARKS:
        print(f"== {name}", flush=True)
        if not importlib.import_module(name).run(build):
            missed.append(name)
    print(f"Bars missed: {', '.join(missed)}" if missed else "Every bar was met.")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
