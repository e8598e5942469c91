"""postern lint on 10,000 rules, beside the same on 1,000."""

import tempfile
from pathlib import Path

import policies


def untidy(lines):
    """Every tenth rule comes again, as it is or as a deny, so that each needs a proof and a culprit."""
    again = [line.replace("allow http", "deny http") for line in lines[::10]]
    return lines[:len(lines) - len(again)] + again


CASES = [("tidy", lambda lines: lines), ("a tenth at fault", untidy)]


def measure(build, lines):
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "policy.gate")
        file.write_text(policies.text(lines))
        return policies.measure([build / "postern", "lint", file], {0})


def run(build):
    return all([policies.meets_bars(name, lambda lines: measure(build, make(lines))) for name, make in CASES])
