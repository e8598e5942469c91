"""A hub's evidence archive: uploads, cosignatures, alarms, search and exports."""

import base64
import copy
import hashlib
import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from conftest import scratch_folder
from support.audit import audit, audit_json, run_true
from support.hooks import call, message
from support.hub import sync
from support.hub_evidence import Download, alarms, await_uploaded, lines_of, log_of, search, upload
from support.mcp import Mcp
from support.people import Person, join
from support.proxy import Proxy
from support.simulated_gate import UPLOADS, SimulatedGate, Tree
from support.waiting import wait_until
from support.world import World


@pytest.fixture
def auditor(hub):
    return join(hub, "ada", "auditor")


@pytest.fixture
def other_world(binary, world):
    other = World(binary, scratch_folder(), world.uid)
    yield other
    other.close()


def hook(world, command="ls"):
    assert call(world, "claude", "Bash", {"command": command})[0] == "allow"


def open_alarms(hub, kind):
    prefix = f'postern_hub_open_alarms{{kind="{kind}"}} '
    return next(int(line.removeprefix(prefix)) for line in hub.get("/metrics").text.splitlines() if prefix in line)


def test_runs_hooks_proxies_and_mcp_upload_by_themselves(hub, world, origin, auditor):
    run_true(world)
    assert "not logged in" in audit(world, "upload", status=2)
    hub.publish("allow http GET a.test")
    hub.login(world)
    run_true(world)
    await_uploaded(auditor, world)
    hook(world)
    await_uploaded(auditor, world)
    proxy = Proxy(world, "", a=origin)
    assert proxy.status("http://a.test/") == 200
    await_uploaded(auditor, world)
    proxy.stop()
    await_uploaded(auditor, world)
    with Mcp(world) as server:
        assert not server.finish(server.begin("run", command="true")).is_error
        await_uploaded(auditor, world)
    await_uploaded(auditor, world)

    assert upload(world) == upload(world) == len(lines_of(world))
    export = Download(auditor, world)
    assert export.lines == lines_of(world)
    report = export.verify()
    assert report["anchored"]["records"] == len(export.lines) and len(report["witnesses"]) == 1
    export.replay()
    audit(world, "verify", "--witness", export.witness)
    assert f"postern_hub_records_stored_total {len(export.lines)}\n" in hub.get("/metrics").text
    assert alarms(auditor) == []


def test_what_was_written_during_an_outage_arrives_afterwards(hub, world, auditor):
    hub.login(world)
    hub.stop()
    run_true(world)
    hook(world)
    assert "cannot reach the hub" in audit(world, "upload", status=1)
    hub.start()
    hook(world)
    await_uploaded(auditor, world)
    assert Download(auditor, world).lines == lines_of(world)


def test_a_proxy_catches_up_after_an_outage_with_nothing_new_to_record(hub, world, origin, auditor):
    hub.publish("allow http GET a.test")
    hub.login(world)
    proxy = Proxy(world, "", a=origin)
    hub.stop()
    assert [proxy.status(f"http://{host}/") for host in ["a.test", "b.test"]] == [200, 403]
    hub.start()
    await_uploaded(auditor, world)
    assert [each["event"] for each in search(auditor, verdict="deny")] == ["deny"]
    assert origin.received() == ["GET /"] and "not uploaded" not in proxy.said()


def test_a_gate_uploads_before_it_logs_out_and_a_revoked_one_cannot(hub, world, auditor):
    run_true(world)
    hub.login(world)
    left = world.postern("logout")
    assert (left.returncode, left.stderr) == (0, "") and Download(auditor, world).lines == lines_of(world)
    kept = lines_of(world)

    run_true(world)
    gate = hub.login(world)
    assert join(hub, "root", "administrator").post(f"/api/v1/gates/{gate}/revoke").ok
    assert "revoked" in audit(world, "upload", status=1)
    left = world.postern("logout")
    assert left.returncode == 0 and "the log is not uploaded" in left.stderr
    assert Download(auditor, world).lines == kept


def test_a_gate_that_is_not_logged_in_starts_no_sender(world):
    trace = world.root / "trace"
    result = world.host("strace", "-fqq", "-o", trace, "-etrace=%file", world.binary, "hook", "claude",
                        input=message(world, "claude", "Bash", {"command": "ls"}))
    calls = trace.read_text()
    assert result.returncode == 0 and len(world.records()) == 1
    assert calls.count("execve(") == 1 and "upload" not in calls


def test_a_long_backlog_and_a_large_policy_go_in_pieces(hub, world, origin, auditor):
    world.write(world.policy_file.with_name("hosts.txt"), "".join(f"{n}.{'x' * 60}.example\n" for n in range(5000)))
    proxy = Proxy(world, 'list many = file "hosts.txt"\ndeny connect @many\nallow http GET a.test', a=origin)
    assert [proxy.status(f"http://a.test/{n}/{'x' * 7000}") for n in range(200)] == [200] * 200
    proxy.stop()
    hub.login(world)
    upload(world)
    export = Download(auditor, world)
    assert export.lines == lines_of(world) and export.verify()["verified"]
    assert log_of(auditor, world)["bytes"] > 2**20 and hub.sql("SELECT count(*) > 1 FROM policy_pieces") == [["t"]]

    # A hub whose database was restored from a backup asks for the rest again.
    hub.sql("TRUNCATE records, logs, log_policies")
    upload(world)
    assert Download(auditor, world).lines == export.lines

    hub.sql("UPDATE records SET record = replace(record, '/7/', '/8/')")
    assert "was changed" in Download(auditor, world).verify(status=1)["problem"]
    hub.sql("DELETE FROM records WHERE seq = 9")
    with pytest.raises(OSError):
        Download(auditor, world)


def test_a_rollback_and_a_fork_raise_alarms_and_are_never_cosigned(hub, world, auditor):
    gate = hub.login(world, name="build-1")
    run_true(world)
    upload(world)
    shutil.copytree(world.state, world.root / "backup")
    run_true(world)
    size, kept = upload(world), lines_of(world)
    shutil.rmtree(world.state)
    shutil.copytree(world.root / "backup", world.state)

    assert "raised a rollback alarm" in audit(world, "upload", status=1)
    [alarm] = alarms(auditor)
    assert (alarm["kind"], alarm["gate"], alarm["gate_name"]) == ("rollback", gate, "build-1")
    assert f"the hub has {size} records" in alarm["detail"] and alarm["checkpoint"].split("\n")[1] == str(size // 2)
    for _ in range(2):
        run_true(world)
        assert "raised a fork alarm" in audit(world, "upload", status=1)
    assert [open_alarms(hub, kind) for kind in ["rollback", "fork", "silent"]] == [1, 1, 0]
    assert [each["kind"] for each in hub.report("alarms")["alarms"]] == ["fork", "rollback"]

    close = f"/api/v1/alarms/{alarm['id']}/close"
    administrator = join(hub, "root", "administrator")
    assert [each.post(close).status_code for each in (auditor, administrator, administrator)] == [403, 200, 404]
    closers = [(each["kind"], each["closed_by"]) for each in alarms(auditor, "all")]
    assert closers == [("fork", None), ("rollback", "root")]

    # Nor does a new key and a new enrolment get the other history cosigned.
    assert world.postern("logout").returncode == 0
    old_key = audit(world, "key").strip()
    audit(world, "key", "--rotate")
    assert hub.login(world) != gate
    assert "raised a fork alarm" in audit(world, "upload", status=1)
    export = Download(auditor, world)
    assert export.lines == kept and export.verify(key=old_key)["verified"]


def test_a_record_that_was_edited_in_the_store_is_refused(hub, world, auditor):
    hook(world, "echo innocent")
    hub.login(world)
    store = world.state / "log/data.mdb"
    sound = store.read_bytes()
    store.write_bytes(sound.replace(b"innocent", b"harmless"))
    assert "raised a damage alarm" in audit(world, "upload", status=1)
    assert open_alarms(hub, "damage") == 1 and search(auditor) == []
    store.write_bytes(sound)
    assert upload(world) == 1 and "innocent" in search(auditor)[0]["record"]


def test_the_hub_follows_a_change_of_key(hub, world, other_world, auditor):
    gate = hub.login(world)
    run_true(world)
    upload(world)
    keys = [audit(world, "key").strip()]

    # Neither another log's handover nor an edited one moves the gate.
    run_true(other_world)
    stranger = audit_json(other_world, "key")["key"]
    audit(other_world, "key", "--rotate")
    audit(other_world, "export", "export")
    notes = (other_world.workspace / "export/handovers").read_text()
    for body, status in [(notes, 200), (notes.replace(stranger, keys[0]), 400)]:
        assert hub.call("POST", f"/api/v1/evidence/handovers/{gate}", data=body.encode()).status_code == status
    assert hub.sql("SELECT log_key FROM gates") == [keys]

    keys += [audit_json(world, "key", "--rotate")["key"] for _ in range(2)]
    assert not sync(world)["problem"] and hub.sql("SELECT log_key FROM gates") == [keys[-1:]]
    run_true(world)
    upload(world)
    export = Download(auditor, world)
    assert [len(export.verify(key=key)["key_changes"]) for key in keys] == [2, 2, 2]
    assert export.lines == lines_of(world) and alarms(auditor) == []


def test_records_are_archived_only_once_the_hub_has_them(hub, world, auditor):
    hub.login(world)
    hub.stop()
    run_true(world)
    written = lines_of(world)
    assert "Nothing was archived" in audit(world, "archive", "old", status=2) and lines_of(world) == written
    hub.start()
    audit(world, "archive", "old")
    upload(world)
    export = Download(auditor, world)
    assert export.lines[:-1] == written and export.verify()["records"] == len(written) + 1 and alarms(auditor) == []


def test_records_that_were_archived_behind_its_back_leave_a_gap(hub, world, auditor):
    hub.login(world)
    run_true(world)
    held = upload(world)
    assert world.postern("logout").returncode == 0
    run_true(world)
    audit(world, "key", "--rotate")
    run_true(world)
    archived = audit_json(world, "archive", "old")["archived"]
    hub.login(world)
    run_true(world)
    size = upload(world)

    [alarm] = alarms(auditor)
    assert alarm["kind"] == "gap" and f"records {held} to {archived - 1} " in alarm["detail"]
    assert log_of(auditor, world)["missing"] == archived - held
    export = Download(auditor, world)
    report = export.verify()
    assert (report["records"], report["part"]["archived"]) == (size - archived + held, archived)
    assert export.verify("--archive", "old")["records"] == size

    # The unsigned count of archived records cannot hide one more.
    hidden = hashlib.sha256(b"\0" + export.lines.pop(held + 1).encode()).digest()
    (export.folder / "records.jsonl").write_text("".join(line + "\n" for line in export.lines))
    (export.folder / "archived").write_text(f"{archived + 2}\n")
    with (export.folder / "gaps").open("a") as gaps:
        gaps.write(f"{archived + 1} {archived + 2} {base64.b64encode(hidden).decode()}\n")
    assert "no record says that they were archived" in export.verify(status=1)["problem"]


def test_a_silent_gate_raises_one_alarm_which_closes_when_it_is_back(hub, world, other_world, auditor):
    gate = hub.login(world)
    hub.login(other_world)
    assert other_world.postern("logout").returncode == 0
    hub.sql("UPDATE gates SET last_seen = now() - interval '2 hours'")
    assert hub.report("alarms") == {"alarms": [], "silent_after": 86400}
    assert hub.command("alarms", "--silent-after", "1s").returncode == 2
    assert "silent" in hub.command("alarms", "--silent-after", "1h").stdout
    assert [(alarm["kind"], alarm["gate"]) for alarm in alarms(auditor)] == [("silent", gate)]
    assert len(hub.report("alarms")["alarms"]) == open_alarms(hub, "silent") == 1
    sync(world)
    hub.replica()  # It looks when it starts, and then every minute.
    wait_until(lambda: open_alarms(hub, "silent") == 0)
    assert [alarm["closed_at"] is not None for alarm in alarms(auditor, "all")] == [True]


def test_an_auditor_searches_across_gates(hub, world, other_world, origin, auditor):
    hub.publish("allow http GET a.test\nno-b: deny connect *.b.test")
    gates = {}
    for machine, name, owner in [(world, "one", "ann"), (other_world, "two", "bob")]:
        gates[name] = hub.login(machine, name=name, owner=owner)
        proxy = Proxy(machine, "", a=origin)
        assert [proxy.status(f"http://{host}/{name}/100%25") for host in ["a.test", "x.b.test"]] == [200, 403]
        proxy.stop()
        upload(machine)
    hook(world, "echo \"verdict\":\"deny\" '; DROP TABLE records; --' é")
    upload(world)

    def found(**filters):
        return [(each["gate_name"], each["event"]) for each in search(auditor, **filters)]

    everything = search(auditor)
    assert sorted(each["record"] for each in everything) == sorted(lines_of(world) + lines_of(other_world))
    assert [each["time"] for each in everything] == sorted((each["time"] for each in everything), reverse=True)
    assert search(auditor, limit=2) == search(auditor, gate="", text="") == everything
    assert [each["record"] for each in search(auditor, gate=gates["one"], limit=2)] == lines_of(world)[::-1]
    assert found(verdict="deny") == found(host="*.B.test") == found(text="no-b") == [("two", "deny"), ("one", "deny")]
    assert found(host="a.test", person="bob") == found(text="/two/100%", verdict="allow") == [("two", "allow")]
    assert found(type="start", run=other_world.records()[0]["run"]) == [("two", "start")]
    assert found(text="'; DROP TABLE") == found(since=everything[0]["time"]) == [("one", "allow")]
    assert search(auditor, until=everything[0]["time"], since="2020-01-01") == everything[1:]
    assert found(host="b.test") == found(text="_%_") == found(until="2020-01-01T00:00:00Z") == found(gate=99) == []
    assert search(auditor, host="a.test")[0]["detail"].startswith("GET http://a.test/two/")

    for name, value in [("limit", 0), ("limit", 201), ("since", "2027-02-30"), ("after", "x"), ("gate", "one"),
                        ("text", "\0"), ("text", b"\xff"), ("run", "x" * 1025)]:
        assert auditor.get("/api/v1/evidence/records", params={name: value}).status_code == 400, name
    approver = join(hub, "bob", "approver")
    for path in ["records", "logs", f"logs/{gates['one']}/export"]:
        statuses = [each.get(f"/api/v1/evidence/{path}").status_code for each in (Person(hub.url), approver, auditor)]
        assert statuses == [401, 403, 200]
    assert auditor.get("/api/v1/evidence/logs/99/export").status_code == 404


def record(**members):
    return json.dumps({"v": 1, "seq": 0, "time": "2001-02-03T04:05:06.007Z", "run": "a", "type": "decision", **members})


def test_the_hub_stores_only_what_will_verify(hub, world, auditor):
    gate = SimulatedGate.in_place_of(hub, world)
    for body, status in [(b"", 400), (b"postern upload 2\n", 400), (b"x" * (512 * 1024 + 1), 413)]:
        assert gate.call("POST", UPLOADS, body).status_code == status
    assert hub.call("POST", UPLOADS, data=b"").status_code == 401
    assert gate.upload(record(), key=Ed25519PrivateKey.generate()).status_code == 422 and alarms(auditor) == []
    for bad in ["{not json}", record(seq=1), record(v=2), record() + "\r", record(more="x" * 65536)]:
        assert "damage alarm" in gate.upload(bad).json()["error"]
    tree = Tree()
    head = gate.batch(tree, [record()]).partition(b"\n\n")[0]
    only_a_gap = gate.call("POST", UPLOADS, head + f"\ngap 0 1 {tree.root()}\n\n".encode())
    assert "no record says that they were archived" in only_a_gap.json()["error"]

    digest = hashlib.sha256(b"{}").hexdigest()
    good = record(policy=digest, run="\0", hook={"verdict": "allow"}, note="verdict", verdict="deny",
                  action={"paths": [{"host": "no"}], "host": "a\"b"})
    piece = f"/api/v1/evidence/policies/{digest}/0?last=1"
    assert gate.call("PUT", piece, b"[]").status_code == 422
    assert gate.upload(good).json() == {"held": 0, "wanted_policies": [digest]} and search(auditor) == []
    assert gate.call("PUT", piece, b"{}").ok and "cosignature" in gate.upload(good).json()
    assert gate.call("PUT", piece, b"[]").ok
    assert gate.upload(good).json() == gate.upload(record()).json() == {"held": 1, "wanted_policies": []}
    assert [each["record"] for each in search(auditor, verdict="deny", host='a"b')] == [good]
    assert Download(auditor, world).verify()["records"] == 1


def test_of_two_histories_that_arrive_at_once_at_two_replicas_one_is_kept(hub, world, auditor):
    gate = SimulatedGate.in_place_of(hub, world)
    twin = SimulatedGate(hub.replica(), gate.id, gate.origin, gate.key)
    histories = [[record(seq=seq, run=run) for seq in range(100)] for run in "abababab"]
    with ThreadPoolExecutor(len(histories)) as threads:
        receipts = list(threads.map(lambda sender, records: sender.upload(*records).json(),
                                    [gate, gate, twin, twin] * 2, histories))
    [kept] = [records for records, receipt in zip(histories, receipts) if "cosignature" in receipt]
    assert {receipt["held"] for receipt in receipts} == {100}
    assert hub.sql("SELECT count(*) FROM records") == [["100"]] and Download(auditor, world).lines == kept


def test_another_gate_cannot_add_to_a_log_by_taking_its_name(hub, world, auditor):
    gate, tree = SimulatedGate.in_place_of(hub, world), Tree()
    assert gate.upload(record(), tree=tree).ok
    namesake = SimulatedGate.enrol(hub, hub.token(), gate.origin)
    assert namesake.upload(record(seq=1, run="other"), tree=copy.deepcopy(tree)).status_code == 409
    assert [(alarm["kind"], alarm["gate"]) for alarm in alarms(auditor)] == [("fork", namesake.id)]
    assert "cosignature" in gate.upload(record(seq=1), tree=tree).json()
    assert Download(auditor, world).lines == [record(), record(seq=1)]


def test_records_are_partitioned_by_month_whatever_a_gates_clock_says(hub, world, other_world):
    gate, tree = SimulatedGate.in_place_of(hub, world), Tree()
    assert gate.upload(record(), tree=tree).ok
    assert SimulatedGate.in_place_of(hub, other_world).upload(record(time="9999-01-01T00:00:00.000Z")).ok
    [[earlier, _], [current, month]] = hub.sql(
        "SELECT tableoid::regclass, to_char(time AT TIME ZONE 'UTC', 'YYYY_MM') FROM records WHERE time <= now() "
        "ORDER BY time")
    assert (earlier, current) == ("records_earlier", f"records_{month}")
    hub.sql("TRUNCATE records_earlier")
    assert "cosignature" in gate.upload(record(seq=1), tree=tree).json()


def test_a_policy_and_a_logs_handovers_are_limited(hub, world):
    gate = SimulatedGate.in_place_of(hub, world)
    pieces = f"/api/v1/evidence/policies/{'0' * 64}"
    assert [gate.call("PUT", f"{pieces}/{number}", b"a").status_code for number in (1023, 1024)] == [200, 413]
    assert gate.call("PUT", f"{pieces}/0", b"a" * ((256 << 10) + 1)).status_code == 413
    handovers = f"/api/v1/evidence/handovers/{gate.id}"
    fitting, larger = (hub.call("POST", handovers, data=b"a" * size).status_code for size in (128 << 10, 129 << 10))
    assert (fitting, larger) == (200, 413)


def test_a_search_that_takes_too_long_is_given_up(hub, world, auditor):
    hub.login(world)
    run_true(world)
    upload(world)
    assert search(auditor)
    hub.sql("""ALTER TABLE records RENAME TO quick_records;
               CREATE VIEW records AS SELECT * FROM quick_records WHERE pg_sleep(600) IS NOT NULL""")
    response = auditor.get("/api/v1/evidence/records")
    assert response.status_code == 422 and "over 10 seconds" in response.text
