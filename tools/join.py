"""Says which source files are compiled as one text. That takes under half the time, since neighbours share headers.

Usage: join.py FILE...
It prints one group on each line, with commas between its files.
"""

import functools
import itertools
import re
import sys
from dataclasses import dataclass
from pathlib import Path

MOST_JOINED = 8
UNNAMED_NAMESPACE = re.compile(r"^namespace \{$(.*?)^\}  // namespace$", re.MULTILINE | re.DOTALL)
DEFINITION = re.compile(r"^(?!TEST|INSTANTIATE|RC_|namespace|using namespace|template)"
                        r"[\w\[].*?\b(\w+)(?: final)?(?:\(| =| ?\{| :|;).*", re.MULTILINE)
NO_CODE = re.compile(r'//.*|"(?:\\.|[^"\\\n])*"')
FREE_NAME = re.compile(r"(?<![\w.])(?<!->)(?<!::)\w+")


@dataclass(frozen=True)
class Source:
    path: Path

    @functools.cached_property
    def text(self) -> str:
        return self.path.read_text()

    @functools.cached_property
    def private_names(self) -> dict[str, str]:
        """What its unnamed namespaces define, each with its first line."""
        return {found[1]: found[0] for found in DEFINITION.finditer("".join(UNNAMED_NAMESPACE.findall(self.text)))}

    @functools.cached_property
    def names(self) -> set[str]:
        return set(FREE_NAME.findall(NO_CODE.sub("", self.text)))

    def could_disturb(self, later: "Source") -> bool:
        if "\n#define " in self.text or "\n#define " in later.text:
            return True
        return any(name in later.names and not (line.startswith("using ") and line in later.text)
                   for name, line in self.private_names.items())


def grouped(sources: list[Source]) -> list[list[Source]]:
    groups: list[list[Source]] = []
    for source in sources:
        for group in groups:
            if len(group) < MOST_JOINED and not any(earlier.could_disturb(source) for earlier in group):
                group.append(source)
                break
        else:
            groups.append([source])
    return groups


def main() -> None:
    paths = sorted(map(Path, sys.argv[1:]), key=lambda path: (path.parent, path.name))
    for _, neighbours in itertools.groupby(paths, key=lambda path: path.parent):
        for group in grouped([Source(path) for path in neighbours]):
            print(",".join(str(source.path) for source in group))


if __name__ == "__main__":
    main()
