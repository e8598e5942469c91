"""Confirming runs and answering requests at a hub, as its page does."""

import re

from .waiting import wait_until


def inbox(person, state="open"):
    response = person.get(f"/api/v1/approvals?state={state}")
    assert response.ok, response.text
    return response.json()["approvals"]


def detail(person, id):
    response = person.get(f"/api/v1/approvals/{id}")
    assert response.ok, response.text
    return response.json()


def await_request(person):
    """Waits until one waits, and returns its detail."""
    [request] = wait_until(lambda: [each for each in inbox(person) if each["state"] == "waiting"])
    return detail(person, request["id"])


def await_state(person, id, state):
    wait_until(lambda: detail(person, id)["state"] == state)


def approve(person, id, signature=None):
    """With their passkey, unless a signature is given. Returns the response."""
    signature = person.sign(detail(person, id)["approve_text"]) if signature is None else signature
    return person.post(f"/api/v1/approvals/{id}/answer", {"answer": "approve", "signature": signature})


def deny(person, id, reason=""):
    return person.post(f"/api/v1/approvals/{id}/answer", {"answer": "deny", "reason": reason})


def shown_code(run):
    """Reads the stderr of a run that waits for a person, up to the code. Returns the link and the code."""
    said = ""
    while not (found := re.search(r"(http\S+)\n.* the code ([A-Z-]+)", said)):
        line = run.stderr.readline()
        assert line, said
        said += line
    return found.groups()


def confirm(person, code):
    return person.post("/api/v1/confirmations/confirm", {"code": code})
