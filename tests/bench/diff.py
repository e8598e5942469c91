"""postern diff on 10,000 rules, beside the same on 1,000."""

import tempfile
from pathlib import Path

import policies


def narrowed(lines):
    """Every allow is reworded and none is wider, so each needs a proof."""
    return [line.replace(" private", "") if " private" in line
            else line + " when agent = ci" if line.startswith("allow") else line for line in lines]


# A name, the old and the new rules, and the exit status.
CASES = [
    ("a tenth edited", lambda lines: (lines, policies.edited(lines, 0.1)), 1),
    ("all rules new", lambda lines: ([], lines), 1),
    ("containment", lambda lines: (lines, narrowed(lines)), 0),
]


def measure(build, pair, status):
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("old.gate", "new.gate")]
        for file, lines in zip(files, pair):
            file.write_text(policies.text(lines))
        return policies.measure([build / "postern", "diff", *files], {status})


def run(build):
    return all([policies.meets_bars(name, lambda lines: measure(build, make(lines), status))
                for name, make, status in CASES])
