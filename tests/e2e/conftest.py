"""Fixtures that every end-to-end test shares: a scratch machine for Postern, and loopback origins."""

import os
import re
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from support.hub import Hub, Postgres
from support.origin import Origin
from support.world import ORDINARY_UID, World

BUILT = Path(os.environ.get("POSTERN", Path(__file__).parents[2] / "build" / "postern"))
SANITIZER = os.environ.get("POSTERN_SANITIZER")  # What it was built with: `address` or `thread`.
# Not those with containers: TSan can start a thread in a forked helper, which then cannot join a namespace.
CONCURRENT = re.compile(r"test_(approvals_.*|audit_(crashes|witness)|capture|credentials|exec_guard|files_over_time"
                        r"|hooks_in_run|https_.*|hub_(approvals|evidence|faults|server)|mcp(_files|_hub)?|proxy_.*"
                        r"|publish|run_work|terminal)")


def pytest_collection_modifyitems(items):
    if SANITIZER == "thread":
        items[:] = [item for item in items if CONCURRENT.fullmatch(item.path.stem)]
    for item in items:
        if SANITIZER and (mark := item.get_closest_marker("unsanitized")):
            item.add_marker(pytest.mark.skip(f"under a sanitizer, {mark.args[0]}"))


def pytest_configure():
    """A background job ignores these, and so would the commands that tests signal. A handler is not inherited."""
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def scratch_folder():
    """A new folder that any user can enter. It is not under /tmp, which the sandbox replaces."""
    folder = Path(tempfile.mkdtemp(prefix="postern-test-", dir="/var/tmp"))
    folder.chmod(0o755)
    return folder


@pytest.fixture(scope="session")
def binary():
    """A copy of the binary, since an ordinary user may have no way into the checkout."""
    folder = scratch_folder()
    for hub_program in BUILT.parent.glob("postern-hub"):
        shutil.copy(hub_program, folder)
    yield Path(shutil.copy(BUILT, folder))
    shutil.rmtree(folder)


def new_world(binary, uid):
    world = World(binary, scratch_folder(), uid)
    yield world
    world.close()


@pytest.fixture
def world(binary):
    """A scratch machine that belongs to whoever runs the tests."""
    yield from new_world(binary, os.getuid())


@pytest.fixture(params=["user", "root"])
def each_user(request, binary):
    """A scratch machine, once for an ordinary user and once for root."""
    if request.param == "user":
        yield from new_world(binary, os.getuid() or ORDINARY_UID)
    elif os.getuid() == 0:
        yield from new_world(binary, 0)
    else:
        pytest.skip("only root can test as root")


@pytest.fixture(params=["this kernel", "no landlock"])
def each_fence(request, each_user):
    """As `each_user`, and again without Landlock, so that it falls to the gate to keep the host's sockets closed."""
    if request.param == "no landlock":
        call = "landlock_create_ruleset"
        strace = f"strace -fqq -o/dev/null --seccomp-bpf -etrace={call} -einject={call}:error=ENOSYS"
        script = f'#!/bin/sh\nexec {strace} {each_user.binary} "$@"\n'
        each_user.binary = each_user.write(each_user.root / "postern", script)
        each_user.binary.chmod(0o755)
    return each_user


@pytest.fixture
def origin():
    with Origin() as server:
        yield server


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.close()


@pytest.fixture
def own_postgres():
    """For a test that stops it."""
    server = Postgres()
    yield server
    server.close()


@pytest.fixture
def operator(binary):
    """The scratch machine that hubs run on."""
    yield from new_world(binary, os.getuid())


@pytest.fixture
def hub(operator, postgres):
    """One replica, on a new database."""
    replica = Hub(operator, postgres)
    yield replica
    postgres.drop(replica.database)
