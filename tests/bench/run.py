"""Runs the benchmarks beside their peers: ./dev bench [NAME...].

Each name in BENCHMARKS is a module in this folder. Its `run(build)` takes the programs' folder as a Path, prints what
it measured, and returns whether its bars were met.
"""

import importlib
import shutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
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
ONLY_BY_NAME = ["soak"]


def meets_bars(name):
    """The programs are copied, as by installing. The kernel maps a file fresh from the linker in smaller pieces."""
    build = Path(__file__).resolve().parents[2] / "build"
    with tempfile.TemporaryDirectory(prefix="postern-bench-", dir="/var/tmp") as folder:
        for program in [build / "postern", build / "postern-hub", *build.glob("*_bench")]:
            shutil.copy(program, folder)
        return importlib.import_module(name).run(Path(folder))


def main(names):
    if unknown := [name for name in names if name not in BENCHMARKS + ONLY_BY_NAME]:
        print(f"There is no benchmark {unknown[0]}. Choose from: {', '.join(BENCHMARKS + ONLY_BY_NAME)}",
              file=sys.stderr)
        return 2
    missed = []
    for name in names or BENCHMARKS:
        print(f"== {name}", flush=True)
        # Each has a process of its own, since a program's peak memory counts that of the process which started it.
        with ProcessPoolExecutor(1) as process:
            if not process.submit(meets_bars, name).result():
                missed.append(name)
    print(f"Bars missed: {', '.join(missed)}" if missed else "Every bar was met.")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
