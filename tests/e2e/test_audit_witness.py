"""Witnesses, changes of key, and a store that is lost or replaced."""

import base64
import hashlib
import json
import shutil
import urllib.error
import urllib.request

import pytest

from support.audit import Auditor, audit, audit_json, run_true
from support.origin import Origin
from support.proxy import Proxy, RawOrigin, tls_origin
from support.waiting import wait_until
from support.world import DEADLINE


class Witness:
    """`postern audit witness`, on a second machine."""

    def __init__(self, world, *logs):
        self.machine = {"POSTERN_HOME": str(world.root / "witness-machine")}
        flags = [word for key in logs or [audit(world, "key").strip()] for word in ("--log", key)]
        self.process = world.start("audit", "witness", "--listen", "127.0.0.1:0", *flags, env=self.machine)
        self.url = "http://" + self.process.stdout.readline().split()[-1]
        self.key = self.process.stdout.readline().split()[-1]
        self.setting = f'set evidence.witness = "{self.url}"'

    def call(self, path, body=None):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            reply = opener.open(self.url + path, body and body.encode(), DEADLINE)
        except urllib.error.HTTPError as refusal:
            reply = refusal
        return reply.status, reply.read().decode()

    def add(self, body):
        return self.call("/add-checkpoint", body)

    def stop(self):
        self.process.terminate()
        said = self.process.communicate(timeout=DEADLINE)[1]
        assert self.process.returncode == 0
        return said


def is_cosigned(world, witness):
    return world.postern("audit", "verify", "--witness", witness.key).returncode == 0


def test_the_end_of_a_run_is_cosigned_and_an_auditor_can_require_that(world):
    witness = Witness(world)
    assert audit(world, "witness", "--key", env=witness.machine).strip() == witness.key
    assert "no cosignature of the witness" in audit(world, "verify", "--witness", witness.key, status=1)
    world.policy(witness.setting)
    for _ in range(2):
        run_true(world)
        wait_until(lambda: is_cosigned(world, witness))
    auditor = Auditor(world)
    report = json.loads(auditor.verify("--witness", witness.key, "--json"))
    assert (report["anchored"]["records"], report["witnesses"][0]["size"]) == (6, 6)
    stranger = audit(world, "witness", "--key").strip()
    assert "no cosignature" in auditor.verify("--witness", witness.key, "--witness", stranger, status=1)
    assert "not a witness's Ed25519 key" in auditor.verify("--witness", auditor.key, status=2)

    world.policy("")
    run_true(world)
    assert "has not cosigned the records from 6 on" in Auditor(world).verify("--witness", witness.key, status=1)
    assert "6 of its 9" in Auditor(world, "--witness", witness.key, folder="part").verify("--witness", witness.key)
    for seq, status in ((5, 0), (6, 1)):
        proof = world.write("proof", audit(world, "prove", seq))
        audit(world, "verify", proof, "--witness", witness.key, status=status)


def test_a_gate_that_goes_on_is_cosigned_in_the_background(world):
    witness = Witness(world)
    proxy = Proxy(world, witness.setting)
    wait_until(lambda: is_cosigned(world, witness))
    assert proxy.process.poll() is None


def test_a_run_ends_while_its_witness_is_silent_and_the_next_one_says_so(world):
    silent = RawOrigin()
    world.policy(f'set evidence.witness = "{silent.url}/prefix/"')
    run_true(world)
    call = silent.accept()
    assert call.head().startswith("POST /prefix/add-checkpoint HTTP/1.1")
    call.close()
    silent.socket.close()
    wait_until(lambda: list(world.state.glob("log/witnessed/*.problem")))
    result = world.postern("run", "--", "true")
    assert result.returncode == 0 and "did not cosign when last asked" in result.stderr
    audit(world, "checkpoint", "--send", status=1)
    audit(world, "export", "evidence")  # It waits for the last sender.


def test_a_witness_refuses_a_rollback_and_a_fork_even_after_its_own_restart(world):
    witness = Witness(world)
    run_true(world)
    shutil.copytree(world.state, world.root / "backup")
    run_true(world)
    cosigned = audit(world, "checkpoint", "--to", witness.url)
    witness.stop()
    witness = Witness(world)
    shutil.rmtree(world.state)
    shutil.copytree(world.root / "backup", world.state)

    for cause in ("which now has 3 (a rollback)", "(a fork)", "(a fork)"):
        assert cause in audit(world, "checkpoint", "--to", witness.url, status=1)
        run_true(world)
    origin = hashlib.sha256(cosigned.split()[0].encode()).hexdigest()
    assert witness.call(f"/{origin}/checkpoint") == (200, cosigned)
    assert "a fork" in audit(world, "verify", "--previous", world.write("seen", cosigned), status=1)
    said = witness.stop()
    assert "(a rollback)" in said and "(a fork)" in said


def test_a_witness_answers_as_the_protocol_says(world):
    witness = Witness(world)
    run_true(world)
    checkpoint = audit(world, "checkpoint")
    other = audit(world, "checkpoint", env={"POSTERN_HOME": str(world.root / "other")})
    a_hash = checkpoint.split("\n")[2]
    refused = {f"old 0\n\n{other}": 404, "old 0\n\n" + checkpoint.replace("\n3\n", "\n4\n"): 403,
               f"old 4\n\n{checkpoint}": 400, f"old 0\n{a_hash}\n\n{checkpoint}": 422, "nonsense": 400,
               "old 0\n" + f"{a_hash}\n" * 64 + f"\n{checkpoint}": 400, f"old 2\n\n{checkpoint}": 409}
    assert [witness.add(body)[0] for body in refused] == list(refused.values())
    status, line = witness.add(f"old 0\n\n{checkpoint}")
    assert status == 200 and witness.add(f"old 0\n\n{checkpoint}") == (409, "3\n")

    signed = base64.b64decode(line.split()[2])
    world.write("signature", signed[12:])
    world.write("text", f"cosignature/v1\ntime {int.from_bytes(signed[4:12])}\n" + checkpoint.split("\n\n")[0] + "\n")
    key = base64.b64decode(witness.key.split("+", 2)[2])[1:]
    world.write("key.der", bytes.fromhex("302a300506032b6570032100") + key)
    command = "openssl pkeyutl -verify -rawin -pubin -keyform DER -inkey key.der -in text -sigfile signature"
    assert world.host(*command.split()).returncode == 0


def test_a_witness_is_reached_over_verified_tls(world):
    witness = Witness(world)

    def relay(handler, request):
        status, body = witness.add(request.body.decode())
        handler.reply(body.encode(), status)

    with tls_origin(world, "localhost") as front:
        front.respond = relay
        url = f"https://localhost:{front.port}"
        assert "certificate" in audit(world, "checkpoint", "--to", url, status=1)
        assert front.received() == []
        audit(world, "checkpoint", "--to", url, env={"SSL_CERT_FILE": str(front.certificate)})
    assert is_cosigned(world, witness)


@pytest.mark.parametrize("answer", [b"", b"thanks\n", b"x" * 100000], ids=["empty", "text", "long"])
def test_an_answer_that_is_no_cosignature_is_not_kept(world, answer):
    with Origin(lambda handler, _: handler.reply(answer)) as server:
        assert "did not cosign" in audit(world, "checkpoint", "--to", server.url, status=1)
    assert not list(world.state.glob("log/witnessed/*.checkpoint"))


def test_a_project_can_neither_add_a_witness_nor_remove_one(world, origin):
    witness = Witness(world)
    world.policy(witness.setting)
    world.write(".postern/policy.gate", f'set evidence.witness = "{origin.url}"')
    assert world.postern("trust").returncode == 0
    assert "only the managed or the user's layer" in audit(world, "checkpoint", "--send")
    assert is_cosigned(world, witness) and origin.received() == []


def test_the_key_changes_and_either_key_verifies_the_whole_history(world, origin):
    proxy = Proxy(world, "allow http api.test", api=origin)
    old_key, old_secret = audit(world, "key").strip(), (world.state / "log/signing.key").read_bytes()
    witness = Witness(world)
    world.write("kept", audit(world, "checkpoint", "--to", witness.url))
    keys = [old_key] + [audit_json(world, "key", "--rotate")["key"] for _ in range(2)]
    assert proxy.status("http://api.test/") == 200
    proxy.stop()
    assert audit(world, "key").strip() == keys[2] and len(set(keys)) == 3
    assert not any(old_secret in file.read_bytes() for file in world.state.rglob("*") if file.is_file())

    assert "does not know this log's key" in audit(world, "checkpoint", "--to", witness.url, status=1)
    witness.stop()
    witness = Witness(world, keys[2])
    audit(world, "checkpoint", "--to", witness.url)
    auditor = Auditor(world)
    for key in keys:
        report = json.loads(auditor.verify("--previous", "kept", "--witness", witness.key, "--json", key=key))
        assert [change["to"] for change in report["key_changes"]] == keys[1:] and report["records"] == 6
    (auditor.folder / "handovers").unlink()
    assert "not signed by the key" in auditor.verify(key=old_key, status=1)


def put_back_an_older_log(world):
    shutil.copytree(world.root / "backup", world.state / "log", dirs_exist_ok=True)


def put_in_another_log(world):
    audit(world, "key", env={"POSTERN_HOME": str(world.root / "other")})
    shutil.copytree(world.root / "other/log", world.state / "log", dirs_exist_ok=True)


def cut_store(world, length):
    with open(world.state / "log/data.mdb", "r+b") as store:
        store.truncate(length)


@pytest.mark.parametrize("damage, cause", [
    (lambda world: cut_store(world, 0), "log/data.mdb is empty"),
    (lambda world: cut_store(world, 9000), "log/data.mdb was cut short"),
    (lambda world: (world.state / "log/data.mdb").unlink(), "log/data.mdb is missing"),
    (lambda world: shutil.rmtree(world.state / "log"), "log is missing"),
    (put_back_an_older_log, "log/data.mdb was replaced by an older copy, with 0 of its 3 records"),
    (put_in_another_log, "log/data.mdb was replaced by another log"),
], ids=["empty", "cut", "no-file", "no-folder", "older", "other"])
def test_nothing_runs_on_a_lost_or_replaced_store_until_the_loss_is_recorded(world, damage, cause):
    old = audit_json(world, "key")
    shutil.copytree(world.state / "log", world.root / "backup")
    run_true(world)
    assert "the log is sound" in audit(world, "restart", status=2)
    damage(world)
    result = world.postern("run", "--", "touch", "ran")
    assert result.returncode == 125 and f"{world.state}/{cause}" in result.stderr
    assert "postern audit restart" in result.stderr and not (world.workspace / "ran").exists()
    assert cause in audit(world, "verify", status=1)
    for words in (["list"], ["checkpoint"], ["export", "a"], ["archive", "a"], ["prove", 0], ["key", "--rotate"]):
        assert cause in audit(world, *words, status=1 if words[0] in ("export", "archive", "prove") else 2)

    restart = audit_json(world, "restart")
    assert restart["key"] != old["key"] and (world.state / restart["folder"]).is_dir()
    run_true(world)
    assert f"That was {old['origin']}, with at least 3 records" in Auditor(world).verify()
