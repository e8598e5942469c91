"""Runs clang-tidy over a finished build's sources, and skips those that have passed with the same content.

Files that the build joins are checked as one text too, since most of the time goes into the headers that they share.

Usage: tidy.py BUILD_DIR [PATH...]
"""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

TIDY = "clang-tidy-22"  # Earlier ones also walk the system's headers, which takes three times as long.
ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "postern-tidy"
# A macro's definition makes readability-duplicate-include forget the includes before it.
SEPARATOR = "#define NEXT_FILE\n#undef NEXT_FILE\n"


@dataclass(frozen=True)
class Unit:
    sources: list[Path]
    flags: list[str]
    entry: Path  # In the cache. It exists once the files have passed.


@functools.cache
def digest_of(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


@functools.cache
def resolved(build: Path, name: str) -> Path:
    return (build / name).resolve()


def inputs_by_source(build: Path) -> dict[Path, list[Path]]:
    """What the compiler read for each source file, as Ninja recorded it. The source itself comes first."""
    listing = subprocess.check_output(["ninja", "-C", str(build), "-t", "deps"], text=True)
    blocks = ([resolved(build, line.strip()) for line in block.splitlines()[1:]] for block in listing.split("\n\n"))
    return {block[0]: block for block in blocks if block}


def cache_entry(version: bytes, command: str, inputs: list[Path]) -> Path:
    key = hashlib.sha256(version + command.replace(str(ROOT), "").encode())
    for digest in sorted(digest_of(path) for path in [*inputs, ROOT / ".clang-tidy"] if path.exists()):
        key.update(digest)
    return CACHE / key.hexdigest()


def sources_of(compiled: Path, build: Path) -> list[Path]:
    if compiled.is_relative_to(build / "joined"):
        return [ROOT / name for name in re.findall(r'"(.*)"', compiled.read_text())]
    return [] if compiled.is_relative_to(build) else [compiled]


def passes(unit: Unit) -> bool:
    """The texts are pasted together, because some checks leave out what is only included."""
    texts = {source: SEPARATOR + source.read_text() for source in unit.sources}
    places = [f"{source}:{line - 1}" for source, text in texts.items() for line in range(text.count("\n"))]
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as joined:
        joined.write("".join(texts.values()))
        joined.flush()
        result = subprocess.run([TIDY, "--quiet", f"--config-file={ROOT / '.clang-tidy'}", joined.name, "--",
                                 *unit.flags], capture_output=True, text=True)
    if result.returncode != 0:
        place = re.compile(re.escape(joined.name) + r":(\d+)")
        print(place.sub(lambda found: places[int(found[1]) - 1], result.stdout or result.stderr), flush=True)
        return False
    unit.entry.touch()
    return True


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    wanted = [Path(name).resolve() for name in sys.argv[2:]] or [ROOT]
    version = subprocess.check_output([TIDY, "--version"])
    inputs = inputs_by_source(build)
    units = []
    for each in json.loads((build / "compile_commands.json").read_text()):
        compiled = Path(each["file"])
        sources = sources_of(compiled, build)
        if any(source.is_relative_to(path) for source in sources for path in wanted):
            words = shlex.split(each["command"])
            units.append(Unit(sources, words[1:words.index("-o")],
                              cache_entry(version, each["command"], inputs[compiled])))

    CACHE.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failures = list(pool.map(passes, [unit for unit in units if not unit.entry.exists()])).count(False)
    print(f"clang-tidy: {len(units) - failures} of {len(units)} groups of files are clean")
    return 0 if units and not failures else 1


if __name__ == "__main__":
    sys.exit(main())
