"""A passkey in software, with the browser's share of WebAuthn, so that tests can sign without a browser."""

import base64
import hashlib
import json
import os
from urllib.parse import urlsplit

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

ES256, EDDSA, RS256 = -7, -8, -257
PRESENT, VERIFIED, HAS_KEY = 0x01, 0x04, 0x40


def b64(data):
    return base64.b64encode(data).decode()


def sha256(data):
    return hashlib.sha256(data).digest()


def cbor(value):
    """Of integers, bytes and maps, which is all that a COSE key holds."""
    def head(major, number):
        if number < 24:
            return bytes([major << 5 | number])
        size = 1 if number < 256 else 2
        return bytes([major << 5 | 23 + size]) + number.to_bytes(size, "big")
    if isinstance(value, int):
        return head(0, value) if value >= 0 else head(1, -1 - value)
    if isinstance(value, bytes):
        return head(2, len(value)) + value
    return head(5, len(value)) + b"".join(cbor(key) + cbor(item) for key, item in value.items())


class Passkey:
    """Keyword arguments of `create` and `sign` spoil one part: site, flags, counter, or a member of the client data."""

    def __init__(self, origin, algorithm=ES256):
        self.origin, self.site, self.algorithm = origin, urlsplit(origin).hostname, algorithm
        self.id = os.urandom(16)
        self.private = {ES256: lambda: ec.generate_private_key(ec.SECP256R1()),
                        EDDSA: ed25519.Ed25519PrivateKey.generate,
                        RS256: lambda: rsa.generate_private_key(65537, 2048)}[algorithm]()
        self.public = self.private.public_key()

    @property
    def key(self):
        """The line that a rule set holds."""
        return f"passkey {self.site} {b64(self.public.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo))}"

    def create(self, challenge, **spoiled):
        """What the page sends after navigator.credentials.create. The challenge is in base64, as the hub gives it."""
        data, client = self._parts("webauthn.create", base64.b64decode(challenge), HAS_KEY, **spoiled)
        data += bytes(16) + len(self.id).to_bytes(2, "big") + self.id + cbor(self._cose_key())
        return {"algorithm": self.algorithm, "authenticator_data": b64(data), "client_data": b64(client)}

    def sign(self, text, **spoiled):
        data, client = self._parts("webauthn.get", sha256(text.encode()), 0, **spoiled)
        scheme = {ES256: [ec.ECDSA(hashes.SHA256())], EDDSA: [], RS256: [padding.PKCS1v15(), hashes.SHA256()]}
        signature = self.private.sign(data + sha256(client), *scheme[self.algorithm])
        return f"passkey-signature-1 {b64(data)} {b64(client)} {b64(signature)}"

    def _parts(self, kind, challenge, more_flags, site=None, flags=PRESENT | VERIFIED, counter=0, **members):
        client = {"type": kind, "challenge": base64.urlsafe_b64encode(challenge).decode().rstrip("="),
                  "origin": self.origin, "crossOrigin": False, **members}
        data = sha256((site or self.site).encode()) + bytes([flags | more_flags]) + counter.to_bytes(4, "big")
        return data, json.dumps(client).encode()

    def _cose_key(self):
        if self.algorithm == EDDSA:
            return {1: 1, 3: EDDSA, -1: 6, -2: self.public.public_bytes(Encoding.Raw, PublicFormat.Raw)}
        numbers = self.public.public_numbers()
        if self.algorithm == RS256:
            return {1: 3, 3: RS256, -1: numbers.n.to_bytes(256, "big"), -2: numbers.e.to_bytes(3, "big")}
        return {1: 2, 3: ES256, -1: 1, -2: numbers.x.to_bytes(32, "big"), -3: numbers.y.to_bytes(32, "big")}
