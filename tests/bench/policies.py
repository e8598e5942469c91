"""Realistic policies of any size, for the benchmarks of diff and lint, and a way to measure a command on them."""

import base64
import os
import random
import statistics
import subprocess
import time

WORDS = ("billing search orders users mail build deploy metrics assets ledger tickets docs media auth reports "
         "catalog payments events storage chat").split()
PROGRAMS = "git npm cargo docker kubectl terraform aws gh make helm".split()


def approver(name):
    key = b"\0\0\0\x0bssh-ed25519\0\0\0\x20" + name.encode().ljust(32, b".")
    return f'approver {name} = "ssh-ed25519 {base64.b64encode(key).decode()}"'


HEAD = ["postern 1", "set default.exec = ask", approver("alice"), approver("bob"), approver("carol"),
        "credential GITHUB_TOKEN for api.github.com", "deny http TRACE *", "deny connect 192.168.0.0/16",
        "deny read .env*, *.pem except .env.example", 'deny exec like "* --no-verify*"']

# Each is about one service, repository or tool, as in a company's policy that has grown team by team.
GROUPS = [
    ["allow http GET, HEAD {name}.example.com", "allow http POST, PUT {name}.example.com/v1/{word}/**",
     'deny http {name}.example.com/v1/*/admin/** because "Only people administer"',
     "ask http POST {name}.example.com/v1/{word}/*/refund* when body.amount > {number} by 2 of alice, bob, carol"],
    ["allow http GET api.github.com/repos/acme/{name}/**", "allow http POST api.github.com/repos/acme/{name}/issues",
     "allow fetch github.com/acme/{name}", "allow push github.com/acme/{name} to agent/**"],
    ["allow connect *.{name}.example.net:443", "deny connect admin.{name}.example.net",
     "allow connect {name}.db.internal:5432 private until 2999-01-01"],
    ["allow write ~/.cache/{name}", "deny read ./services/{name}/secrets except ./services/{name}/secrets/*.md",
     "ask write {name}.lock"],
    ['allow exec "{program} {name}"', 'deny exec "{program} {name} {word}" with --force, -f',
     'allow exec like "{name}ctl {word} *"'],
    ["ask tool mcp__{name}__*", "deny tool mcp__{name}__delete_*"],
]


def rules(count, seed=1):
    chance = random.Random(seed)
    lines = []
    while len(lines) < count:
        values = {"name": f"{chance.choice(WORDS)}{len(lines)}", "word": chance.choice(WORDS),
                  "program": chance.choice(PROGRAMS), "number": chance.randrange(1, 100) * 100}
        lines += [line.format(**values) for line in chance.choice(GROUPS)]
    return lines[:count]


def edited(lines, share, seed=2):
    """The rules after a review: of about this share, each is taken out or reworded."""
    chance = random.Random(seed)
    swaps = [("GET, HEAD", "GET"), ("POST, PUT", "POST, PUT, DELETE"), ("2 of", "1 of"), ("agent/**", "agent/**, main"),
             (":443", ""), ("2999", "2998"), ("--force, -f", "--force"), ("deny", "ask")]
    result = []
    for line in lines:
        if chance.random() >= share:
            result.append(line)
        elif swap := next((swap for swap in swaps if swap[0] in line), None):
            result.append(line.replace(*swap))
    return result


def text(lines):
    return "\n".join(HEAD + lines) + "\n"


def measure(command, statuses, repeats=3):
    """The median seconds and the peak megabytes of a command, which must end with one of `statuses`."""
    seconds, megabytes = [], 0.0
    for _ in range(repeats):
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        seconds.append(time.perf_counter() - start)
        megabytes = max(megabytes, usage.ru_maxrss / 1024)
        if process.returncode not in statuses:
            raise subprocess.CalledProcessError(process.returncode, command)
    return statistics.median(seconds), megabytes


def meets_bars(name, measure_rules, count=1000):
    """`measure_rules(lines)` gives seconds and megabytes. It is tried on `count` rules, and on ten times as many."""
    most_seconds, most_megabytes, most_growth = 1, 200, 20
    few, memory = measure_rules(rules(count))
    many, _ = measure_rules(rules(10 * count))
    print(f"{name:16} {count:,} rules {few:5.2f} s (bar: {most_seconds})  {memory:3.0f} MB "
          f"(bar: {most_megabytes})  {10 * count:,} rules {many / few:4.1f} times (bar: {most_growth})")
    return few < most_seconds and memory < most_megabytes and many <= most_growth * few
