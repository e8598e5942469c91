"""PostgreSQL and hubs, started by the tests on loopback."""

import itertools
import json
import os
import shutil
import signal
import subprocess
import tempfile
import textwrap
from pathlib import Path
from urllib.parse import urlsplit

import requests

from .waiting import wait_until
from .world import DEADLINE, ORDINARY_UID

PROGRAMS = Path("/usr/lib/postgresql/15/bin")


class Postgres:
    """A server of its own, on a socket in a scratch folder. Unless it is `durable`, it never waits for the disk."""

    def __init__(self, durable=False):
        self.folder = Path(tempfile.mkdtemp(prefix="postern-test-", dir="/var/tmp"))
        self.durable = durable
        self._names = (f"hub{number}" for number in itertools.count())
        self._user = {}
        if os.getuid() == 0:  # PostgreSQL refuses to run as root.
            os.chown(self.folder, ORDINARY_UID, ORDINARY_UID)
            self._user = {"user": ORDINARY_UID, "group": ORDINARY_UID, "extra_groups": []}
        subprocess.run([PROGRAMS / "initdb", "-D", "data", "-U", "postern", "-A", "trust", "-E", "UTF8", "--locale=C",
                        "--no-sync"], cwd=self.folder, check=True, stdout=subprocess.DEVNULL, **self._user)
        self.start()

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                [PROGRAMS / "postgres", "-D", "data", "-k", self.folder, "-h", "", *([] if self.durable else ["-F"])],
                cwd=self.folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **self._user)
        wait_until(self._is_ready)

    def _is_ready(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        state = self.folder / "data/postmaster.pid"
        return state.exists() and state.read_text().split()[-1:] == ["ready"]

    def stop(self, how=signal.SIGINT):
        """SIGINT is a clean shutdown. After SIGQUIT, the next start recovers as from a crash."""
        self.process.send_signal(how)
        self.process.wait(DEADLINE)

    def restart(self, how=signal.SIGINT):
        self.stop(how)
        self.start()

    def close(self):
        self.stop(signal.SIGQUIT)
        shutil.rmtree(self.folder)

    def url(self, database="postgres"):
        return f"postgresql:///{database}?host={self.folder}&user=postern"

    def new_database(self):
        """Returns its URL."""
        name = next(self._names)
        sql(self.url(), f"CREATE DATABASE {name}")
        return self.url(name)

    def drop(self, url):
        """Files that have not reached the disk yet are much quicker to remove."""
        sql(self.url(), f"DROP DATABASE {urlsplit(url).path[1:]} WITH (FORCE)")


def sql(database, query):
    """The rows, each a list of texts."""
    result = subprocess.run([PROGRAMS / "psql", "-XqAt", "-F", "\x1f", "-R", "\x1e", "-v", "ON_ERROR_STOP=1", database],
                            input=query, capture_output=True, text=True, timeout=DEADLINE)
    assert result.returncode == 0, result.stderr
    return [row.split("\x1f") for row in result.stdout.removesuffix("\n").split("\x1e")] if result.stdout else []


class Hub:
    """One replica, and the operator's commands. They run in `world`, which ends them."""

    def __init__(self, world, postgres, *flags, database=None, port=0, waits=True):
        self.world, self.postgres, self.flags, self.port = world, postgres, flags, port
        self.database = database or postgres.new_database()
        self._stderr = Path(tempfile.mkdtemp(dir=world.root)) / "hub.stderr"
        self.start(waits)

    def start(self, waits=True):
        """On the same port as before."""
        with self._stderr.open("a") as stderr:
            self.process = self.world.start("hub", "serve", "--database", self.database, "--json",
                                            "--listen", f"127.0.0.1:{self.port}", *self.flags, stderr=stderr)
        if waits:
            self.wait()

    def wait(self):
        line = self.process.stdout.readline()
        assert line, self.said()
        started = json.loads(line)
        self.key = started["key"]
        self.public_url = started["url"]
        self.port = int(started["address"].rpartition(":")[2])
        self.url = f"{'https' if '--tls-key' in self.flags else 'http'}://localhost:{self.port}"

    def stop(self):
        self.process.terminate()
        assert self.process.wait(DEADLINE) == 0, self.said()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def replica(self):
        """Another, at its own `url`, with the same public one."""
        return Hub(self.world, self.postgres, "--url", self.public_url, database=self.database)

    def said(self):
        return self._stderr.read_text()

    def sql(self, query):
        return sql(self.database, query)

    def call(self, method, path, **options):
        """As a stranger."""
        with requests.Session() as client:
            client.trust_env = False
            return client.request(method, self.url + path, timeout=DEADLINE, **options)

    def get(self, path, **options):
        return self.call("GET", path, **options)

    def command(self, *words, **options):
        return self.world.postern("hub", *words, env={"POSTERN_HUB_DATABASE": self.database}, **options)

    def report(self, *words):
        """What a command that must succeed prints with --json."""
        result = self.command(*words, "--json")
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def publish(self, text, *flags):
        """Returns the serial."""
        file = self.world.write(self.world.root / "rules/fleet.gate", textwrap.dedent(text))
        return self.report("publish", file, *flags)["serial"]

    def token(self, name=None, owner=None):
        flags = (["--name", name] if name else []) + (["--owner", owner] if owner else [])
        return self.report("token", *flags)["token"]

    def login(self, world, name=None, owner="ci", url=None):
        """Enrols that world's gate, and returns its id. With no owner, its runs wait for a person."""
        result = world.postern("login", url or self.url, "--token", self.token(name, owner), "--json")
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)["gate"]


def sync(world):
    """Makes a gate sync now. Running agents see the result with their next action."""
    result = world.postern("login", "--json")
    assert result.returncode in (0, 1), result.stderr
    return json.loads(result.stdout)
