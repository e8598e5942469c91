"""Waiting for a condition, and looking at processes."""

import time
from pathlib import Path

from support.world import DEADLINE


def wait_until(condition):
    deadline = time.monotonic() + DEADLINE
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return result


def state_and_parent(pid):
    try:
        state, parent = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[:2]
    except (FileNotFoundError, ProcessLookupError):
        return None, None
    return None if state in "ZX" else state, int(parent)


def state_of(pid):
    """The process's state letter, or None if it has ended."""
    return state_and_parent(pid)[0]


def descendants_of(pid):
    """Children first, then their children, and so on."""
    parents = {int(entry.name): state_and_parent(entry.name)[1] for entry in Path("/proc").glob("[0-9]*")}
    family = [pid]
    for member in family:
        family.extend(child for child, parent in parents.items() if parent == member)
    return family[1:]


def descendant_named(pid, name):
    """The nearest one."""
    return next(child for child in descendants_of(pid) if Path(f"/proc/{child}/comm").read_text() == name + "\n")


def processes_mentioning(text):
    """Those whose command line has the text."""
    def command_line(entry):
        try:
            return (entry / "cmdline").read_bytes()
        except OSError:
            return b""

    return [int(entry.name) for entry in Path("/proc").glob("[0-9]*") if text.encode() in command_line(entry)]


def peak_megabytes(pid):
    with open(f"/proc/{pid}/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1024
