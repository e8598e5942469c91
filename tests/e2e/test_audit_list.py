"""`postern audit list`: filters, following, and the formats for other tools."""

import csv
import datetime
import io
import json
import shutil

import pytest

from support.audit import Auditor, audit, run_true
from support.hooks import call
from support.proxy import Proxy
from support.waiting import wait_until
from support.world import DEADLINE

POLICY = """allow http GET a.test, *.a.test
no-delete: deny http DELETE a.test
deny connect b.test
careful: ask exec "terraform apply"
"""


def listed(world, *flags):
    result = world.postern("audit", "list", "--json", *flags)
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.fixture
def log(world, origin):
    """Two runs that overlap, and three tool calls."""
    proxy = Proxy(world, POLICY, "--agent", "billing", "--map", f"www.a.test={origin.url}", a=origin)
    assert proxy.status("http://a.test/x") == 200
    assert world.postern("run", "--agent", "builder", "--", "true", "a b").returncode == 0
    assert proxy.status("http://www.a.test/") == 200
    assert " 403 " in proxy.request("DELETE", "http://a.test/x").response()[0]
    assert " 403 " in proxy.request("PURGE", "http://a.test/x").response()[0]
    assert " 403 " in proxy.request("CONNECT", "b.test:22").response()[0]
    proxy.stop()
    assert call(world, "claude", "Bash", {"command": "terraform apply"})[0] == "ask"
    assert call(world, "claude", "Read", {"file_path": str(world.home / ".ssh/id_rsa")})[0] == "deny"
    assert call(world, "claude", "mcp__docs__find", {})[0] == "allow"
    return world.records()


def test_each_filter_chooses_the_same_records_in_the_log_and_in_an_export(world, log):
    billing, middle = log[0]["run"], log[len(log) // 2]["time"]
    auditor = Auditor(world)

    def host(record):
        return record.get("action", {}).get("host")

    for flags, wanted in [
        (["--run", billing[:6].upper()], lambda r: r["run"] == billing),
        (["--agent", "billing"], lambda r: r["run"] == billing),
        (["--agent", "claude"], lambda r: "hook" in r),
        (["--since", middle], lambda r: r["time"] >= middle),
        (["--until", middle], lambda r: r["time"] < middle),
        (["--from", 3], lambda r: r["seq"] >= 3),
        (["--verdict", "deny", "--verdict", "ask"], lambda r: r.get("verdict") in ("deny", "ask")),
        (["--rule", "no-delete"], lambda r: r.get("action", {}).get("method") == "DELETE"),
        (["--rule", "policy.gate:3"], lambda r: host(r) == "b.test"),
        (["--host", "A.Test."], lambda r: host(r) == "a.test"),
        (["--host", "*.a.test"], lambda r: host(r) == "www.a.test"),
        (["--host", "a.test", "--verdict", "allow", "--related"], lambda r: 1 in (r["seq"], r.get("decision"))),
    ]:
        expected = [record for record in log if wanted(record)]
        assert 0 < len(expected) < len(log), flags
        assert listed(world, *flags) == listed(world, auditor.folder, *flags) == expected, flags
    assert listed(world, "--rule", "gate:3") == listed(world, "--agent", "bill") == []

    part = Auditor(world, "--run", billing, folder="part")
    assert "This is a part of the log" in audit(world, "list", part.folder, env=part.machine)
    auditor.records.write_text("[" * 5000 + "\n" + auditor.records.read_text())
    for form in ("table", "csv", "ocsf"):
        assert "not a record" in audit(world, "list", auditor.folder, "--format", form)
    assert "not a record" in audit(world, "list", auditor.folder, "--verdict", "deny", status=2)


def test_a_question_that_could_have_no_answer_is_refused(world):
    for flags, message in [
        (["--verdict", "denny"], "did you mean `deny`"), (["--host", "https://a.test/"], "without a port or a path"),
        (["--run", "latest"], "a run's id"), (["--since", "yesterday"], "--since"), (["--from", "x"], "number"),
        (["--since", "2027-01-02", "--until", "2027-01-01"], "later than --since"), (["--format", "xml"], "csv"),
        (["--json", "--format", "csv"], "disagree"), (["nowhere"], "not a folder"), ([".", "--follow"], "not grow"),
    ]:
        assert message in audit(world, "list", *flags, status=2)


def test_follow_waits_for_a_log_and_prints_each_record_once(world):
    output = world.root / "followed"
    with output.open("w") as file:
        follower = world.start("audit", "list", "--follow", "--json", "--agent", "bot", stdout=file)
    for runs in (1, 2):
        assert world.postern("run", "--agent", "bot", "--", "true").returncode == 0
        run_true(world)
        wait_until(lambda: output.read_text().count('"type":"end"') == runs)
    assert output.read_text() == audit(world, "list", "--json", "--agent", "bot")

    unread = world.start("audit", "list", "--follow", "--agent", "nobody")
    assert "SEQ" in unread.stdout.readline()
    unread.stdout.close()
    unread.wait(DEADLINE)

    shutil.rmtree(world.state)
    run_true(world)
    assert follower.wait(DEADLINE) == 2


def test_no_cell_becomes_a_formula(world):
    texts = ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1", "\r=1", "\uff1d1", 'a","=1', "a;=1", 'a;"=1', "a\n=1"]
    run_true(world)
    auditor = Auditor(world)
    start = world.records()[0]
    auditor.records.write_text("".join(
        json.dumps({**start, "seq": seq, "run": text, "agent": text, "command": [text], "user": {"name": text}}) + "\n"
        for seq, text in enumerate(texts)))
    sheet = audit(world, "list", auditor.folder, "--format", "csv")
    rows = list(csv.DictReader(io.StringIO(sheet)))
    assert [row["agent"] for row in rows[:2]] == ["'=1+1", "'+1"] and rows[8]["agent"] == texts[8]
    assert len(rows) == len(texts) == sheet.count("\n") - 1
    for separator in ",;":
        for row in csv.reader(io.StringIO(sheet), delimiter=separator):
            assert not any(cell.lstrip().startswith(tuple("=+-@\uff1d")) for cell in row), row


def test_csv_and_ocsf_say_what_the_records_say(world, log):
    rows = list(csv.DictReader(io.StringIO(audit(world, "list", "--format", "csv"))))
    assert [(row["seq"], row["type"]) for row in rows] == [(str(r["seq"]), r["type"]) for r in log]
    [row] = [row for row in rows if row["rule"] == "no-delete"]
    assert (row["agent"], row["verdict"], row["host"]) == ("billing", "deny", "a.test")

    events = [json.loads(line) for line in audit(world, "list", "--format", "ocsf").splitlines()]
    needs = {0: [], 1001: ["actor", "device", "file"], 1007: ["actor", "device", "process"],
             4001: ["src_endpoint", "dst_endpoint"], 4002: ["src_endpoint", "dst_endpoint", "http_request"]}
    for event, record in zip(events, log, strict=True):
        assert event["unmapped"] == record and event["metadata"]["sequence"] == record["seq"]
        assert event["time"] == round(datetime.datetime.fromisoformat(record["time"]).timestamp() * 1000)
        assert event["type_uid"] == event["class_uid"] * 100 + event["activity_id"]
        assert event["category_uid"] == event["class_uid"] // 1000 and event["severity_id"] in (1, 2, 3)
        assert event["metadata"]["version"] == "1.8.0" and event["metadata"]["product"]["name"] == "Postern"
        assert all(event[member] for member in needs[event["class_uid"]])
    assert [(e["type_uid"], e["action_id"], e["disposition_id"]) for e in events if "policy" in e] == [
        (400203, 1, 1), (100701, 1, 1), (400203, 1, 1), (400202, 2, 2), (400299, 2, 2), (400101, 2, 2), (100701, 3, 14),
        (100102, 2, 2), (99, 1, 1)]
    [delete] = [event for event in events if event["type_uid"] == 400202]
    assert delete["http_request"] == {"http_method": "DELETE",
                                      "url": {"scheme": "http", "hostname": "a.test", "path": "/x"}}
    assert (delete["policy"]["name"], delete["actor"]["app_name"]) == ("no-delete", "billing")
