"""People on a hub, who join and sign in as the page does, with a passkey in software."""

import copy

import requests

from .passkey import ES256, Passkey, b64
from .world import DEADLINE


class Person:
    """A stranger, until they join. Paths start with a slash, and calls return the response."""

    def __init__(self, url, handle=None, algorithm=ES256):
        self.url, self.handle = url, handle
        self.passkey = Passkey(url, algorithm)
        self.headers = {}

    def call(self, method, path, body=None, headers=None, **options):
        with requests.Session() as client:
            client.trust_env = False
            return client.request(method, self.url + path, json=body, headers={**self.headers, **(headers or {})},
                                  timeout=DEADLINE, **options)

    def get(self, path, **options):
        return self.call("GET", path, **options)

    def post(self, path, json=None, **options):
        return self.call("POST", path, {} if json is None else json, **options)

    def delete(self, path, **options):
        return self.call("DELETE", path, **options)

    def at(self, url):
        """The same session, on another replica."""
        other = copy.copy(self)
        other.url = url
        return other

    def sign(self, text):
        return self.passkey.sign(text)

    def add_ssh_key(self, line):
        return self.post("/api/v1/me/keys/ssh", {"key": line})

    def accept(self, link, **spoiled):
        invitation = {"invitation": link.rpartition("/")[2]}
        offer = self.post("/api/v1/join/challenge", invitation)
        if not offer.ok:
            return offer
        passkey = self.passkey.create(offer.json()["challenge"], **spoiled)
        return self._enter(self.post("/api/v1/join", {**invitation, "passkey": passkey}))

    def proof(self, **spoiled):
        """The body of a sign-in."""
        asked = self.post("/api/v1/session/challenge").json()
        return {"challenge": asked["challenge"], "passkey": b64(self.passkey.id),
                "signature": self.passkey.sign(asked["text"], **spoiled)}

    def sign_in(self, **spoiled):
        return self._enter(self.post("/api/v1/session", self.proof(**spoiled)))

    def _enter(self, response):
        if response.ok:
            self.headers["Cookie"] = response.headers["Set-Cookie"].partition(";")[0]
            self.headers["X-Postern-CSRF"] = self.get("/api/v1/session").json()["csrf"]
        return response


def invite(hub, handle, role):
    """An operator's invitation. Returns its link."""
    return hub.report("invite", handle, "--role", role)["link"]


def join(hub, handle, role, algorithm=ES256):
    link = invite(hub, handle, role)
    person = Person(link.partition("/#")[0], handle, algorithm)
    response = person.accept(link)
    assert response.ok, response.text
    return person
