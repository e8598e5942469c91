"""postern mcp in a container and in a microVM. These start slowly, so each environment is asked many things."""

import pytest

from support.approvals import approve
from support.containers import build_image, limits, podman
from support.mcp import Mcp, calls
from support.microvm import prepare_microvm
from support.replays import replayed
from support.waiting import wait_until

POLICY = """
    allow http GET open.example.test
    no-env: deny read .env
    deny write ./frozen
    deny exec uname
    ask exec "touch approved"
"""
HIDDEN_TEXT = "cat $(echo LmVudg== | base64 -d)"


@pytest.fixture
def running(world):
    name = podman("run", "--detach", "--network=none", *limits(), f"--volume={world.workspace}:/workspace",
                  "--workdir=/workspace", build_image(), "sleep", "1000").stdout.strip()
    yield name
    podman("rm", "--force", "--time=0", name)


def serve(world, origin, *flags):
    world.policy(POLICY)
    world.write(".env", "secret")
    world.write("frozen/file", "old")
    maps = [word for host in ("open", "shut") for word in ("--map", f"{host}.example.test={origin.url}")]
    return Mcp(world, *maps, *flags, env={"NOT_PASSED": "x"})


def check_commands(world, mcp):
    assert "/workspace" in mcp.instructions and str(world.workspace) not in mcp.instructions
    assert mcp.output('echo "$PWD $X ${NOT_PASSED-unset}"', cwd="frozen", env={"X": "a b"}) == (
        "/workspace/frozen a b unset\n")
    answer = mcp.run("echo out; echo err >&2; exit 7")
    assert (answer["stdout"], answer["stderr"], answer["exit_code"]) == ("out\n", "err\n", 7)
    assert mcp.output("seq 100000", max_output=14) == "1\n2\n3\n4\n[... 588881 bytes left out ...]\n100000\n"
    assert mcp.run("sleep 1000", timeout=1)["outcome"] == "timed_out"

    job = mcp.run("until [ -e /tmp/go ]; do sleep 0.1; done; echo went", background=True)["job"]
    mcp.call("write", path="/tmp/go", content="")
    assert mcp.call("job_output", job=job, wait=100)["stdout"] == "went\n"
    assert mcp.call("job_kill", job=mcp.run("sleep 1000", background=True)["job"])["outcome"] == "killed"


def check_files(world, mcp):
    content = "0123456789" * 100_000
    assert mcp.call("write", path="new/file", content=content)["path"] == "/workspace/new/file"
    file = world.workspace / "new/file"
    assert (file.read_text(), file.stat().st_uid) == (content, world.uid)
    mcp.output("ln -s /workspace/new /tmp/link; ln -s .env key; ln -s frozen ice")
    assert mcp.call("read", path="/tmp/link/file").text == content
    assert mcp.call("read", path="new/file", offset=13, length=3)["content"] == "345"
    assert mcp.call("stat", path="/tmp/link/file")["size"] == len(content)
    assert mcp.call("realpath", path="/tmp/link/file") == {"path": "/workspace/new/file", "exists": True}
    assert not mcp.call("stat", path=str(world.home))["exists"]

    assert "no-env" in mcp.call("read", path="key")["error"]
    assert "no-env" in mcp.run("cat /workspace/.env")["error"]
    assert mcp.call("write", path="ice/file", content="new")["outcome"] == "refused"
    assert mcp.call("read", path="ice/file").text == "old"


def check_gate(world, mcp, origin):
    assert "shut.example.test:80" in mcp.run("curl -sf http://shut.example.test/a")["sandbox_violations"]
    assert mcp.output("curl -sf http://open.example.test/b") == "hello from the origin\n"
    assert origin.received() == ["GET /b"]

    assert mcp.run("uname")["outcome"] == "refused"
    call = mcp.begin("run", command="touch approved")
    approve(world)
    assert mcp.finish(call)["exit_code"] == 0 and (world.workspace / "approved").exists()


def check_change_of_policy(world, mcp):
    world.policy(POLICY + '    deny exec nproc because "It is new"')
    answer = mcp.run("nproc")
    assert answer["outcome"] == "refused" and "It is new" in answer["notice"]


def end_environment(world, mcp):
    answer = mcp.run("echo once >> count; kill -9 $PPID; sleep 1000")
    assert answer["outcome"] == "unknown"
    wait_until(lambda: world.records()[-1]["type"] == "end")


def check_evidence(world, backend, enforcer):
    assert (world.workspace / "count").read_text() == "once\n"
    start = world.records()[0]
    assert start["backend"] == backend and enforcer in str(start["enforced_by"])
    assert all(outcome for call, outcome in calls(world) if call["verdict"] == "allow")
    assert len(replayed(world)["approved"]) == 1


@pytest.mark.parametrize("backend", ["container", "microvm"])
def test_a_guest_of_its_own(world, origin, backend):
    flags = ["--image", build_image()] if backend == "container" else []
    with serve(world if flags else prepare_microvm(world), origin, "--backend", backend, *flags) as mcp:
        assert "text checks only" not in mcp.instructions and mcp.output("id -u") == "1000\n"
        check_commands(world, mcp)
        check_files(world, mcp)
        check_gate(world, mcp, origin)
        answer = mcp.run(HIDDEN_TEXT)
        assert (answer["outcome"], answer["stdout"]) == ("exited", "")
        assert "postern: refused exec uname" in mcp.run("$(echo dW5hbWU= | base64 -d)")["stderr"]
        check_change_of_policy(world, mcp)
        end_environment(world, mcp)
        if backend == "container":
            answer = mcp.call("stat", path="/tmp/go")
            assert not answer["exists"] and "this is a new one" in answer["notice"]
    check_evidence(world, backend, backend)


def test_a_container_that_is_already_running(world, origin, running):
    rules = world.write("rules.gate", "deny exec tty\n")
    policies = ["--policy", world.policy_file, "--policy", rules]
    with serve(world, origin, "--container", running, "--user", "root", *policies) as mcp:
        assert "text checks only" in mcp.instructions
        assert "Postern's own" in mcp.call("write", path="rules.gate", content="")["error"]
        check_commands(world, mcp)
        check_files(world, mcp)
        check_gate(world, mcp, origin)
        end_environment(world, mcp)
        assert mcp.call("stat", path="/tmp/go")["exists"]
        check_change_of_policy(world, mcp)
    assert podman("top", running, "comm").stdout.split() == ["COMMAND", "sleep"]
    check_evidence(world, "container", "text")
