"""Looking at and answering requests for approval, as a person does."""

import json

from .waiting import wait_until


def pending(world, *flags):
    listing = world.postern("pending", "--json", *flags)
    assert (listing.returncode, listing.stderr) == (0, "")
    return json.loads(listing.stdout)


def the_request(world, *flags):
    """Waits until one is listed."""
    [request] = wait_until(lambda: pending(world, *flags))
    return request


def approve(world, *flags):
    """Waits for a request, and approves it."""
    request = the_request(world)
    result = world.postern("approve", request["id"], *flags)
    assert result.returncode == 0, result.stderr
    return request


def asks(world):
    return [record for record in world.records() if record.get("verdict") == "ask"]


def events(world):
    """The steps of all approvals, once `audit replay` has found no fault with them."""
    replay = world.postern("audit", "replay")
    assert replay.returncode == 0, replay.stdout + replay.stderr
    return [record["event"] for record in world.records() if record["type"] == "approval"]


def make_key(world, path, passphrase=""):
    """Returns the public key."""
    world.mkdir(path.parent)
    made = world.host("ssh-keygen", "-q", "-t", "ed25519", "-N", passphrase, "-C", "", "-f", path)
    assert made.returncode == 0, made.stderr
    return path.with_suffix(".pub").read_text().strip()
