"""A gate in Python, which signs whatever it is given."""

import base64
import json
import os
import time
from hashlib import sha256

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

UPLOADS = "/api/v1/evidence/uploads"


def b64(data):
    return base64.b64encode(data).decode()


class Tree:
    """The right edge of a log's Merkle tree."""

    def __init__(self):
        self.size, self.peaks = 0, []

    def append(self, record):
        node = sha256(b"\0" + record.encode()).digest()
        self.size += 1
        while len(self.peaks) >= self.size.bit_count():
            node = sha256(b"\1" + self.peaks.pop() + node).digest()
        self.peaks.append(node)

    def root(self):
        node = self.peaks[-1] if self.peaks else sha256().digest()
        for peak in reversed(self.peaks[:-1]):
            node = sha256(b"\1" + peak + node).digest()
        return b64(node)


class SimulatedGate:
    def __init__(self, hub, id, origin, key):
        self.hub, self.id, self.origin, self.key = hub, id, origin, key
        self.clock_error = 0
        self._public = b"\1" + key.public_key().public_bytes(Encoding.Raw, PublicFormat.Raw)
        self._key_id = sha256(f"{origin}\n".encode() + self._public).digest()[:4]

    @classmethod
    def in_place_of(cls, hub, world):
        """Logs that world's gate in, and takes its key."""
        hub.login(world)
        return cls.beside(hub, world)

    @classmethod
    def beside(cls, hub, world):
        """With the key of a world that is logged in."""
        id = json.loads((world.state / "hub/enrolment.json").read_text())["gate"]
        _, _, origin, _, secret = (world.state / "log/signing.key").read_text().strip().split("+", 4)
        return cls(hub, id, origin, Ed25519PrivateKey.from_private_bytes(base64.b64decode(secret)[1:]))

    @classmethod
    def enrol(cls, hub, token, origin):
        gate = cls(hub, 0, origin, Ed25519PrivateKey.generate())
        body = {"token": token, "name": origin, "key": f"{origin}+{gate._key_id.hex()}+{b64(gate._public)}"}
        response = gate.call("POST", "/api/v1/gate/login", json.dumps(body).encode())
        assert response.ok, response.text
        gate.id = response.json()["gate"]
        return gate

    def authorization(self, method, target, body=b""):
        now, nonce = int(time.time()) + self.clock_error, os.urandom(16).hex()
        text = "\n".join(["postern gate request 1", self.hub.key, str(self.id), str(now), nonce, method, target,
                          sha256(body).hexdigest(), ""])
        return f"Postern-Gate-1 {self.id} {now} {nonce} {b64(self.key.sign(text.encode()))}"

    def call(self, method, target, body=b""):
        return self.hub.call(method, target, data=body,
                             headers={"Authorization": self.authorization(method, target, body)})

    def batch(self, tree, records, key=None):
        """Adds the records to `tree`, and returns the body of their upload."""
        base = f"{tree.size}\n{tree.root()}\n"
        for record in records:
            tree.append(record)
        text = f"{self.origin}\n{tree.size}\n{tree.root()}\n"
        note = f"{text}\n— {self.origin} {b64(self._key_id + (key or self.key).sign(text.encode()))}\n"
        lines = "".join(record + "\n" for record in records)
        return f"postern upload 1\n{base}checkpoint {b64(note.encode())}\nhandovers \n\n{lines}".encode()

    def upload(self, *records, tree=None, key=None):
        """As the start of the log, unless there is a `tree`."""
        return self.call("POST", UPLOADS, self.batch(tree or Tree(), records, key))
