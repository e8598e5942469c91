"""The log, as its owner and an auditor on another machine meet it."""

import base64
import hashlib
import json
import shutil
import subprocess
from pathlib import Path

import pytest

from support.audit import Auditor, audit, run_true
from support.proxy import Proxy
from support.terminal import Terminal
from support.world import DEADLINE

POLICY = """
    allow http GET api.test
    no-delete: deny http DELETE api.test
"""


def tree_root(leaves):
    if len(leaves) == 1:
        return hashlib.sha256(b"\0" + leaves[0]).digest()
    split = 1 << (len(leaves) - 1).bit_length() - 1
    return hashlib.sha256(b"\1" + tree_root(leaves[:split]) + tree_root(leaves[split:])).digest()


@pytest.fixture
def auditor(world, origin):
    """Of five records: a start, a denial, an allow with its outcome, and an end."""
    proxy = Proxy(world, POLICY, api=origin)
    assert "403" in proxy.request("DELETE", "http://api.test/a").response()[0]
    assert proxy.curl("http://api.test/a").returncode == 0
    proxy.stop()
    assert origin.received() == ["GET /a"]
    return Auditor(world)


def test_before_the_first_run_there_is_nothing_to_list_or_verify(world):
    assert audit(world, "list", "--json") == ""
    assert "there is no log" in audit(world, "verify", status=2)
    assert not world.state.exists()


def test_a_run_is_recorded_with_who_started_it(each_user):
    assert each_user.postern("run", "--", "sh", "-c", "exit 3").returncode == 3
    start, _, end = each_user.records()
    assert start["user"] == {"uid": each_user.uid, "name": each_user.host("id", "-un").stdout.strip()}
    assert start["command"] == ["sh", "-c", "exit 3"]
    assert (end["type"], end["run"], end["exit_status"]) == ("end", start["run"], 3)
    assert "This machine's own key" in audit(each_user, "verify")


def test_concurrent_first_runs_share_one_key_and_one_log(world):
    runs = [world.start("run", "--", "true") for _ in range(6)]
    askers = [world.start("audit", "key") for _ in range(6)]
    assert {asker.communicate(timeout=DEADLINE)[0] for asker in askers} == {audit(world, "key")}
    assert [run.wait(DEADLINE) for run in runs] == [0] * 6
    report = json.loads(audit(world, "verify", "--json"))
    assert (report["records"], report["runs_without_end"], report["runs_found_dead"]) == (18, [], [])


def test_an_export_verifies_on_another_machine(auditor):
    said = auditor.verify()
    for statement in ("Verified 5 records", "Proved", "No period", "Runs with no end\n  None", "No log can prove"):
        assert statement in said
    assert not Path(auditor.machine["POSTERN_HOME"]).exists()


@pytest.mark.parametrize("folder", ["export", "run"])
def test_a_folder_may_have_the_name_of_a_command(world, folder):
    run_true(world)
    audit(world, "export", folder)
    assert f"Verified 3 records in {folder}." in audit(world, "verify", folder)


def test_an_export_verifies_with_python_and_openssl_alone(world, auditor):
    text, signature = (auditor.folder / "checkpoint").read_text().split("\n\n")
    leaves = auditor.records.read_bytes().splitlines()
    name, _, key = auditor.key.split("+", 2)
    assert text.split("\n") == [name, "5", base64.b64encode(tree_root(leaves)).decode()]
    world.write("key.der", bytes.fromhex("302a300506032b6570032100") + base64.b64decode(key)[1:])
    world.write("text", text + "\n")
    world.write("signature", base64.b64decode(signature.split()[2])[4:])
    checked = world.host(*"openssl pkeyutl -verify -rawin -pubin -keyform DER -inkey key.der -in text".split(),
                         "-sigfile", "signature")
    assert checked.returncode == 0, checked.stderr
    digest = json.loads(leaves[0])["policy"]
    assert hashlib.sha256((auditor.folder / "policies" / f"{digest}.json").read_bytes()).hexdigest() == digest


@pytest.mark.parametrize("tamper, problem", [
    (lambda lines: [line.replace('"deny"', '"allow"') for line in lines], "record 1 was changed after it was signed"),
    (lambda lines: lines[:1] + lines[2:], "record 2 stands where record 1 belongs"),
    (lambda lines: [lines[0], lines[2], lines[1], *lines[3:]], "record 2 stands where record 1 belongs"),
    (lambda lines: lines[:2] + lines[1:], "record 1 stands where record 2 belongs"),
    (lambda lines: lines + [lines[4].replace('"seq":4', '"seq":5')], "more were added"),
    (lambda lines: lines[:4], "the tail was cut"),
], ids=["edited", "removed", "moved", "doubled", "added", "cut"])
def test_tampering_with_records_is_found(auditor, tamper, problem):
    auditor.records.write_text("".join(tamper(auditor.records.read_text().splitlines(keepends=True))))
    assert problem in auditor.verify(status=1)
    report = json.loads(auditor.verify("--json", status=1))
    assert report["verified"] is False and problem in report["problem"]


def test_edits_are_located_only_by_hashes_that_lead_to_the_signed_root(auditor):
    auditor.records.write_text(auditor.records.read_text().replace("api.test", "apt.test"))
    assert "record 1 was changed after it was signed, and so were 1 more, up to record 2" in auditor.verify(status=1)
    (auditor.folder / "leaves").write_bytes(bytes(5 * 32))
    assert "one from record 0 on was changed" in auditor.verify(status=1)


def test_a_progress_bar_shows_only_on_a_terminal(world, auditor):
    terminal = Terminal(world)
    assert "Verifying [" in terminal.output_of("postern audit verify evidence")
    terminal.close()
    assert "Verifying" not in auditor.verify()


def test_a_swapped_or_missing_policy_is_found(auditor):
    policy, = (auditor.folder / "policies").iterdir()
    policy.write_text(policy.read_text().replace("DELETE", "PATCH"))
    assert "which record 0 names, was changed" in auditor.verify(status=1)
    policy.unlink()
    assert "the policy that record 0 names is not here" in auditor.verify(status=1)


def test_the_key_never_comes_from_the_export(world, auditor):
    assert "no key to trust" in audit(world, "verify", auditor.folder, status=2, env=auditor.machine)
    other_key = audit(world, "key", env=auditor.machine).strip()
    assert "not signed by the key" in auditor.verify(key=other_key, status=1)
    assert "No --key was given" in audit(world, "verify", auditor.folder, status=1, env=auditor.machine)


def test_a_kept_checkpoint_anchors_its_period_and_shows_a_rollback_and_a_fork(world):
    run_true(world)
    world.write("monday", audit(world, "checkpoint"))
    shutil.copytree(world.state, world.root / "backup")
    run_true(world)
    world.write("tuesday", json.loads(audit(world, "checkpoint", "--json"))["checkpoint"])
    times = [record["time"] for record in world.records()]
    report = json.loads(audit(world, "verify", "--previous", "monday", "--json"))
    assert report["anchored"] == {"records": 3, "from": times[0], "until": times[2]}
    assert "Records 3 to 5: not anchored" in audit(world, "verify", "--previous", "monday")

    shutil.copytree(world.root / "backup", world.state, dirs_exist_ok=True)
    both = ("--previous", "monday", "--previous", "tuesday")
    assert "tuesday covers 6 records and this log has only 3" in audit(world, "verify", *both, status=1)
    run_true(world)
    assert "a fork" in audit(world, "verify", *both, status=1)
    audit(world, "verify", "--previous", "monday")


def test_keys_and_checkpoints_work_as_people_save_them(world, auditor):
    checkpoint = audit(world, "checkpoint")
    clean = auditor.verify("--previous", world.write("kept", checkpoint))
    world.write("kept", checkpoint.replace("\n", "\r\n").encode("utf-8-sig"))
    key_file = world.write("log.key", (auditor.key + "\r\n").encode("utf-8-sig"))
    assert auditor.verify("--previous", "kept", key=key_file) == clean

    world.write("kept", checkpoint.encode("utf-16"))
    assert "kept is not a checkpoint: it was saved as UTF-16" in auditor.verify("--previous", "kept", status=2)
    assert "--key is not a verifier key" in auditor.verify(key=auditor.key[:-4], status=2)


def test_the_key_may_come_through_a_pipe(world, auditor):
    for command in ("verify", "report --json"):
        result = world.host("bash", "-c", f'"$0" audit {command} --key <(echo "$1")', world.binary, auditor.key)
        assert result.returncode == 0, result.stderr


def test_every_command_reports_an_empty_store_as_a_finding(world, auditor):
    (world.state / "log/data.mdb").write_bytes(b"")
    for words in (["verify"], ["export", "out"], ["prove", "1"], ["archive", "out"]):
        assert '"verified":false' in audit(world, *words, "--json", status=1)


def test_an_edited_store_is_found_and_never_exported(world, auditor):
    store = world.state / "log/data.mdb"
    store.write_bytes(store.read_bytes().replace(b'"method":"DELETE"', b'"method":"SEARCH"'))
    run_true(world)
    assert "record 1 or its stored hash was changed" in audit(world, "verify", status=1)
    assert "Nothing was exported" in audit(world, "export", auditor.folder, status=1)
    assert "Verified 5 records" in auditor.verify()


def test_export_replaces_only_an_earlier_export_of_the_same_log(world, auditor):
    run_true(world)
    assert json.loads(audit(world, "export", auditor.folder, "--json"))["records"] == 8
    assert "not a checkpoint of this log" in audit(world, "export", auditor.folder, status=1, env=auditor.machine)
    assert "Verified 8 records" in auditor.verify()
    assert "neither an empty folder nor an export" in audit(world, "export", world.workspace, status=2)


def test_a_killed_run_is_found_dead_by_the_next_and_a_live_one_is_not(world):
    proxy = Proxy(world, POLICY)
    run_true(world)
    victim = world.records()[0]["run"]
    assert f"Runs with no end\n  {victim}" in audit(world, "verify")
    proxy.process.kill()
    proxy.process.wait(DEADLINE)
    run_true(world)
    found, start, _, _ = world.records()[4:]
    assert (found["type"], found["run"], found["found_dead"], found["found_by"]) == ("end", victim, True, start["run"])
    assert json.loads(audit(world, "verify", "--json"))["runs_found_dead"] == [victim]


def test_the_table_shows_decisions_and_keeps_an_agents_text_from_the_terminal(world, auditor):
    assert world.postern("run", "--", "true", "\x1b[2J\nforged").returncode == 0
    rows = audit(world, "list").splitlines()
    assert len(rows) == 1 + 8
    assert "deny     DELETE http://api.test/a  [no-delete, " in rows[2]
    assert r"true '\x1b[2J\nforged'" in rows[6] and r"exec true '\x1b[2J\nforged'" in rows[7]


def test_a_checkpoint_that_cannot_be_saved_is_an_error(world):
    with open("/dev/full", "w") as full:
        process = world.start("audit", "checkpoint", stdout=full)
    assert "No space left" in process.communicate(timeout=DEADLINE)[1] and process.returncode == 2


def test_a_full_disk_refuses_requests_until_there_is_space_again(world, origin):
    binary = world.binary
    world.mkdir(world.state)
    world.binary = world.write("on-a-small-disk", f"""#!/bin/sh
        exec unshare --map-root-user --mount sh -c 'mount -t tmpfs -o size=1m tmpfs "$POSTERN_HOME" && exec "$@"' \\
            sh {binary} "$@"
    """)
    world.binary.chmod(0o755)
    proxy = Proxy(world, POLICY, api=origin)
    world.binary = binary
    disk = f"/proc/{proxy.process.pid}/root{world.state}"
    world.env["POSTERN_HOME"] = disk

    subprocess.run(["dd", "if=/dev/zero", f"of={disk}/filler", "bs=4k", "count=256"], capture_output=True)
    # The store has a few free pages of its own to use up first.
    served = next(n for n in range(200) if proxy.status(f"http://api.test/{n}") == 503)
    assert "No space left on device" in proxy.said()
    assert origin.received() == [f"GET /{n}" for n in range(served)]

    Path(disk, "filler").unlink()
    assert proxy.status("http://api.test/again") == 200
    decisions = [record for record in world.records() if record["type"] == "decision"]
    assert [f"GET {record['action']['path']}" for record in decisions] == origin.received()
    audit(world, "verify")
