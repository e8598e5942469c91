"""The file tools of postern mcp, through the official client."""

import base64
import json
import os
import threading

import pytest

from support.approvals import approve, make_key, pending, the_request
from support.mcp import Mcp, calls
from support.replays import replayed

BACKENDS = pytest.mark.parametrize("backend", ["sandbox", "local"])
MIB = 1 << 20


@BACKENDS
def test_write_read_stat_and_realpath(each_user, backend):
    world = each_user
    path = world.workspace / "new/deep/file"
    with Mcp(world, "--backend", backend) as mcp:
        assert mcp.call("write", path="new/deep/file", content="a\r\nžluť") == {"path": str(path), "size": 9}
        assert (path.read_bytes(), path.stat().st_uid) == ("a\r\nžluť".encode(), world.uid)
        answer = mcp.call("read", path=str(path))
        assert (answer.text, answer["encoding"], answer["size"], answer["eof"]) == ("a\r\nžluť", "utf-8", 9, True)
        answer = mcp.call("read", path=str(path), offset=3, length=5)  # It would end inside a character.
        assert (answer["content"], answer["length"], answer["eof"]) == ("žlu", 4, False) and "offset 7" in answer.text
        assert mcp.call("read", path=str(path), offset=100)["content"] == ""

        every_byte = base64.b64encode(bytes(range(256))).decode()
        path.chmod(0o750)
        (world.workspace / "link").symlink_to("new/deep")
        with path.open("rb") as reader:
            mcp.call("write", path="link/file", content=every_byte, encoding="base64")
            assert reader.read() == "a\r\nžluť".encode()  # It was replaced, and not changed in place.
        assert path.read_bytes() == bytes(range(256)) and os.listdir(path.parent) == ["file"]
        answer = mcp.call("read", path="link/file")
        assert (answer["content"], answer["encoding"]) == (every_byte, "base64")

        os.utime(path, (0, 86400))
        assert mcp.call("stat", path="link/file") == {"path": str(path), "exists": True, "type": "file", "size": 256,
                                                      "mode": "0750", "modified": "1970-01-02T00:00:00Z"}
        assert mcp.call("stat", path="/")["type"] == "directory"
        assert not mcp.call("stat", path="link/file/below")["exists"]
        assert mcp.call("realpath", path="link/../deep/file") == {"path": str(path), "exists": True}
        assert mcp.call("realpath", path="~/missing") == {"path": f"{world.home}/missing", "exists": False}
    assert all(call["verdict"] == "allow" and outcome for call, outcome in calls(world))
    assert calls(world)[0][1]["bytes_sent"] == 9 and "žluť" not in json.dumps(world.records(), ensure_ascii=False)
    replayed(world)


def test_file_calls_see_the_files_that_commands_see(world):
    name = f"/tmp/{world.root.name}"
    with Mcp(world) as mcp:
        mcp.call("write", path=name, content="one\n")
        mcp.output(f"echo two >> {name}; ln -s {name} {name}.link")
        assert mcp.call("read", path=f"{name}.link").text == "one\ntwo\n"
        assert not os.path.exists(name)


def test_what_cannot_be_read_or_written_says_why(world):
    os.mkfifo(world.workspace / "fifo")
    (world.workspace / "loop").symlink_to("loop")
    world.mkdir("folder")
    with Mcp(world) as mcp:
        for path, message in [("missing", "No such file"), ("folder", "it is a folder"), ("fifo", "not a regular"),
                              ("/dev/zero", "not a regular"), ("loop", "too many links")]:
            answer = mcp.call("read", path=path)
            assert answer["outcome"] == "failed" and message in answer.text
        assert "it is a folder" in mcp.call("write", path="folder", content="").text

        assert mcp.call("write", path="big", content='"' * (4 * MIB))["size"] == 4 * MIB
        assert "give `offset` and `length`" in mcp.call("read", path="big")["error"]
        assert mcp.call("read", path="big", offset=3 * MIB)["content"] == '"' * MIB
        assert "past the limit" in mcp.call("write", path="big", content="x" * (8 * MIB + 1)).text
        assert (world.workspace / "big").stat().st_size == 4 * MIB


@BACKENDS
def test_rules_hold_for_a_path_and_for_where_it_leads(world, backend):
    world.policy("no-keys: deny read *.key\ndeny write ./frozen")
    world.write("frozen/file", "old")
    outside = world.write(world.home / "outside", "old")
    with Mcp(world, "--backend", backend) as mcp:
        world.write("late.key", "secret")  # No mount covers it, so only the judgement does.
        for name, target in [("key", "late.key"), ("ice", "frozen"), ("out", outside)]:
            (world.workspace / name).symlink_to(target)
        for tool in ("read", "stat", "realpath"):
            for path in ("late.key", "key", "frozen/../late.key"):
                answer = mcp.call(tool, path=path)
                assert answer["outcome"] == "refused" and "no-keys" in answer.text and "secret" not in answer.text
        for path in ("key", "ice/file", "ice/new/file", "out", "../home/outside"):
            assert mcp.call("write", path=path, content="new")["outcome"] == "refused"
        assert [mcp.call("read", path=path).text for path in ("ice/file", "out")] == ["old", "old"]
    assert os.listdir(world.workspace / "frozen") == ["file"] and (world.workspace / "late.key").read_text() == "secret"
    replayed(world)


@BACKENDS
def test_posterns_own_files_stay_closed(world, backend):
    policy = world.write("rules.gate", "deny exec uname\n")
    with Mcp(world, "--backend", backend, "--policy", policy) as mcp:
        for file in (each for each in world.state.rglob("*") if each.is_file()):
            assert mcp.call("read", path=str(file), length=10).is_error
        assert mcp.call("write", path="rules.gate", content="").is_error
        assert mcp.call("read", path="rules.gate").text == "deny exec uname\n"
    assert len(calls(world)) > 2
    replayed(world)


@pytest.mark.parametrize("tool, swapped, target", [
    ("read", "open", "shut"), ("read", "open/file", "shut/file"),
    ("write", "open", "shut"), ("write", "open/file", "shut/file")])
def test_a_link_that_is_made_after_the_judgement_is_not_followed(world, tool, swapped, target):
    """The wait for approval holds the call between its judgement and its act. On `local`, no mount helps."""
    world.policy("deny read ./shut\nask read ./open")
    world.write("open/file", "public")
    secret = world.write("shut/file", "secret")
    arguments = {"path": "open/file", **({"content": "public"} if tool == "write" else {})}
    with Mcp(world, "--backend", "local") as mcp:
        call = mcp.begin(tool, **arguments)
        approve(world)
        assert not mcp.finish(call).is_error

        call = mcp.begin(tool, **arguments)
        the_request(world)
        (world.workspace / swapped).rename(world.workspace / "away")
        (world.workspace / swapped).symlink_to(world.workspace / target)
        approve(world)
        answer = mcp.finish(call)
        assert answer.is_error and "became a link" in answer.text and "secret" not in answer.text
    assert secret.read_text() == "secret" and os.listdir(secret.parent) == ["file"]
    replayed(world)


def test_a_link_that_keeps_changing_never_leads_past_a_rule(world):
    world.policy("deny read ./shut")
    public, secret = world.write("open/file", "public"), world.write("shut/file", "secret")
    done = threading.Event()

    def flip():
        while not done.wait(0.0005):
            for target in (secret, public):
                (world.workspace / "next").symlink_to(target.parent)
                (world.workspace / "next").rename(world.workspace / "link")
                done.wait(0.0005)

    with Mcp(world, "--backend", "local") as mcp:
        (world.workspace / "link").symlink_to("open")
        assert mcp.call("read", path="link/file").text == "public"
        flipper = threading.Thread(target=flip)
        flipper.start()
        try:
            for _ in range(50):
                assert mcp.call("read", path="link/file").get("content", "public") == "public"
                mcp.call("write", path="link/file", content="public")
        finally:
            done.set()
            flipper.join()
    assert secret.read_text() == "secret"


def test_an_approval_is_for_one_content(world):
    world.policy("ask write *.lock")
    with Mcp(world, "--hold", "1s") as mcp:
        assert mcp.call("write", path="new.lock", content="agreed")["outcome"] == "awaits_approval"
        assert "agreed" in json.dumps(approve(world))
        assert mcp.call("write", path="new.lock", content="another")["outcome"] == "awaits_approval"
        assert not (world.workspace / "new.lock").exists()
        assert not mcp.call("write", path="new.lock", content="agreed").is_error
    assert (world.workspace / "new.lock").read_text() == "agreed"
    assert len(replayed(world)["approved"]) == 1


def test_nobody_is_asked_about_a_path_that_the_wall_keeps_closed(world):
    world.policy("ask read notes")
    world.write("notes", "text")
    world.write(".envrc", "old")
    with Mcp(world) as mcp:
        assert "nobody is asked" in mcp.call("read", path="notes")["error"]
        for path in (".envrc", ".mcp.json", ".claude/settings.json"):
            assert "nobody is asked" in mcp.call("write", path=path, content="new")["error"]
        assert pending(world) == []
    assert replayed(world)["unsettled"] == 0


def test_the_approvers_of_every_rule_that_a_call_meets_are_needed(world):
    keys = {name: make_key(world, world.home / name) for name in ("author", "reviewer")}
    world.policy("".join(f'approver {name} = "{key}"\n' for name, key in keys.items()) +
                 "ask tool Write\nask write *.lock by 1 of reviewer")
    with Mcp(world, "--as", "author", "--key", world.home / "author") as mcp:
        call = mcp.begin("write", path="new.lock", content="text")
        assert world.postern("approve", the_request(world)["id"], "--key", world.home / "author").returncode != 0
        approve(world, "--key", world.home / "reviewer")
        assert not mcp.finish(call).is_error
    assert len(replayed(world)["approved"]) == 1
