"""A hub's evidence, as a gate sends it and as an auditor takes it away."""

import fcntl
import json
import tempfile
from pathlib import Path

from .audit import audit, audit_json
from .waiting import wait_until


def upload(world):
    """Returns the log's size, once the hub has it all and no sender is left in the background."""
    size = audit_json(world, "upload")["size"]
    await_senders(world)
    return size


def await_senders(world):
    def are_gone():
        with open(world.state / "hub/upload-queued.lock", "a") as queue, \
                open(world.state / "hub/uploading.lock", "a") as turn:
            try:
                for lock in queue, turn:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return False
        return True
    wait_until(are_gone)


def lines_of(world):
    return audit(world, "list", "--json").splitlines()


def log_of(person, world):
    """What the hub says of that gate's log, or None."""
    origin = audit_json(world, "key")["origin"]
    return next((log for log in person.get("/api/v1/evidence/logs").json()["logs"] if log["origin"] == origin), None)


def await_uploaded(person, world):
    """Sends nothing itself."""
    size = audit_json(world, "checkpoint")["size"]
    wait_until(lambda: (log_of(person, world) or {}).get("cosigned", 0) >= size)


def search(person, /, **filters):
    """Every page."""
    found = []
    while True:
        response = person.get("/api/v1/evidence/records", params=filters)
        assert response.ok, response.text
        found += response.json()["records"]
        filters["after"] = response.json()["next"]
        if filters["after"] is None:
            return found


def alarms(person, state="open"):
    return person.get("/api/v1/alarms", params={"state": state}).json()["alarms"]


class Download:
    """A gate's export from the hub, unpacked on a machine that has no log."""

    def __init__(self, person, world):
        self.world = world
        self.key = audit(world, "key").strip()
        self.witness = person.get("/api/v1/keys").json()["witness_key"]
        gate = log_of(person, world)["gate"]
        response = person.get(f"/api/v1/evidence/logs/{gate}/export")
        assert response.ok, response.text
        place = Path(tempfile.mkdtemp(dir=world.root))
        unpacked = world.host("tar", "-x", "-C", place, input=response.content, text=False)
        assert (unpacked.returncode, unpacked.stderr) == (0, b""), unpacked.stderr
        self.folder = place / f"gate-{gate}"
        self.lines = (self.folder / "records.jsonl").read_text().splitlines()
        self.machine = {"POSTERN_HOME": str(place / "no-state")}

    def verify(self, *flags, key=None, status=0):
        return json.loads(audit(self.world, "verify", self.folder, "--key", key or self.key, "--witness", self.witness,
                                "--json", *flags, status=status, env=self.machine))

    def replay(self):
        return audit(self.world, "replay", self.folder, env=self.machine)
