"""postern fmt and postern test, and the loading that leaves this machine out."""

import json
from xml.etree import ElementTree

import pytest

UNTIDY, TIDY = "deny  read a,b # why\r\n", "deny read a, b  # why\n"
POLICY = """allow http pay.test
large: ask http POST pay.test/refunds when body.amount > 50
secrets: deny read .env
deny exec "git push" with -f
expect allow http POST https://pay.test/refunds given body.amount = 5
expect ask http POST https://pay.test/refunds given body.amount = 51 rule large
expect deny shell "cd src && cat ../.env" rule secrets
"""


def report(world, *words, **options):
    result = world.postern("test", "--json", *words, **options)
    return result.returncode, json.loads(result.stdout)


def test_check_reports_and_fmt_rewrites_through_a_link(world):
    file = world.write("real/p.gate", "postern 1\n" + UNTIDY)
    file.chmod(0o640)
    (world.workspace / "link.gate").symlink_to(file)
    checked = world.postern("fmt", "--check", "link.gate")
    assert (checked.returncode, checked.stdout) == (1, "link.gate:2: not formatted; run `postern fmt`\n")
    assert file.read_bytes().endswith(UNTIDY.encode())

    assert world.postern("fmt", "link.gate").returncode == 0
    assert file.read_text() == "postern 1\n" + TIDY and file.stat().st_mode & 0o777 == 0o640
    assert (world.workspace / "link.gate").is_symlink()
    assert world.postern("fmt", "--check", "link.gate").returncode == 0


def test_fmt_of_a_folder_takes_its_gate_files_and_goes_on_past_a_broken_one(world):
    names = [".postern/policy.gate", "a/broken.gate", "a/part.gate", "node_modules/x.gate", ".git/x.gate"]
    for name in names:
        world.write(name, "deny  reed x" if "broken" in name else UNTIDY)
    settings = world.write(".postern/settings.json", '{"permissions":{}}')
    result = world.postern("fmt", "--json", ".")
    assert result.returncode == 2 and "a/broken.gate:1:7: error" in result.stderr and "postern trust" in result.stderr
    assert [(file["file"], file["changed"], file["error"]) for file in json.loads(result.stdout)["files"]] == [
        (names[0], True, False), (names[1], False, True), (names[2], True, False)]
    assert (world.workspace / names[1]).read_text() == "deny  reed x"

    assert settings.read_text() == '{"permissions":{}}'
    assert world.postern("fmt", settings).returncode == 0
    assert settings.read_text() == '{\n  "permissions": {}\n}\n'


def test_fmt_filters_the_standard_input(world):
    assert world.postern("fmt", "-", input=UNTIDY).stdout == TIDY
    assert world.postern("fmt", "--check", "-", input=UNTIDY).returncode == 1
    too_long = world.postern("fmt", "-", input="#" * (17 << 20))
    assert (too_long.returncode, too_long.stdout) == (2, "") and "16 MiB" in too_long.stderr


@pytest.mark.parametrize("words, message", [
    (["fmt"], "name the files"), (["test"], "name the files"), (["fmt", "no.gate"], "No such file"),
    (["test", "no.gate"], "No such file"), (["test", "."], "holds no policy"),
    (["test", "--layer", "user=x", "std:openai"], "managed=DIR"),
    (["test", "--layer", "managed=gone", "std:openai"], "No such file"),
    (["test", "--junit", "gone/x.xml", "std:openai"], "gone/x.xml")])
def test_bad_usage_is_named(world, words, message):
    result = world.postern(*words)
    assert result.returncode == 2 and message in result.stderr


def test_passing_expectations_and_the_rule_that_none_reaches(world):
    world.write("p.gate", POLICY)
    result = world.postern("test", "p.gate")
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout == ('p.gate: 3 passed, 0 failed\n  No expectation reaches:\n'
                             '    p.gate:4: deny exec "git push" with -f\n')
    status, found = report(world, "p.gate")
    assert (status, found["passed"], found["failed"]) == (0, 3, 0)
    assert [rule["line"] for rule in found["policies"][0]["unreached"]] == [4]


@pytest.mark.parametrize("line, phrases", [
    ("expect allow read src/.env", ["expected allow, got deny", "/workspace/src/.env", "secrets (p.gate:3)"]),
    ("expect allow connect b.test:443", ["no rule allows it"]),
    ("expect allow http POST https://pay.test/refunds", ["got ask", "given body.amount = VALUE"]),
    ("expect deny read .env rule large", ["not from the rule `large`", "secrets (p.gate:3)"]),
    ('expect allow shell "cat $FILE"', ["got ask", "unsure"]),
    ('expect deny shell "ls"', ["got allow", "no rule forbids"]),
    ("expect allow connect old.test:1\nallow connect old.test until 2020-01-01", ["a rule or a waiver ended"])])
def test_a_failure_is_explained(world, line, phrases):
    world.write("p.gate", POLICY + line)
    result = world.postern("test", "p.gate")
    assert result.returncode == 1 and "p.gate:8:8: failed" in result.stdout and "3 passed, 1 failed" in result.stdout
    for phrase in phrases:
        assert phrase in result.stdout


def test_junit_holds_passes_failures_and_errors_whatever_their_text(world):
    world.write("a<&>.gate", POLICY + 'expect deny read "]]><x>&\\"\x1b\uffff"')
    world.write("broken.gate", "deny reed <x>")
    assert world.postern("test", "--junit", "out.xml", ".").returncode == 2
    root = ElementTree.parse(world.workspace / "out.xml").getroot()
    assert root.attrib == {"tests": "5", "failures": "1", "errors": "1"}
    assert [suite.get("name") for suite in root] == ["a<&>.gate", "broken.gate"]
    (failed,) = root.findall(".//testcase[failure]")
    assert failed.get("line") == "8" and "]]><x>&" in failed.get("name") and "no rule forbids" in failed[0].text
    assert "broken.gate:1:6: error" in root.find(".//error").text


def test_nothing_to_run_fails_though_a_preset_has_expectations(world):
    world.write("p.gate", 'include "std:openai"\ndeny connect api.openai.com\n')
    result = world.postern("test", "--junit", "out.xml", "p.gate")
    assert result.returncode == 1 and "nothing to run" in result.stderr
    assert ElementTree.parse(world.workspace / "out.xml").getroot().get("errors") == "1"


def test_a_folder_gives_whole_policies_and_not_their_parts(world):
    world.write("a/policy.gate", 'list hosts = [a.test]\ninclude "../part.gate"')
    world.write("part.gate", "allow connect @hosts\nexpect allow connect a.test:1")
    world.write("b.gate", "expect deny connect a.test:1")
    world.write("web/settings.json", "not a policy")
    status, found = report(world, ".")
    assert (status, found["passed"], [policy["path"] for policy in found["policies"]]) == (0, 2, ["a", "b.gate"])

    world.write("x.gate", 'include "y.gate"')
    world.write("y.gate", 'include "x.gate"')
    assert "cycle" in world.postern("test", ".").stderr


def test_settings_are_tested_by_a_gate_file_named_with_them(world):
    world.write("s.json", json.dumps({"permissions": {"deny": ["Read(/keys/**)", "Bash(curl:*)"]}}))
    world.write("t.gate", "expect deny read keys/a")
    status, found = report(world, "s.json", "t.gate")
    assert status == 0 and {rule["file"] for rule in found["policies"][0]["unreached"]} == {"s.json"}
    assert report(world, "t.gate")[0] == report(world, "s.json")[0] == 1


def test_drop_ins_count_only_where_a_run_reads_them(world):
    for folder, status in [("managed", 0), (".postern", 1)]:
        world.write(f"{folder}/policy.gate", "expect deny exec curl")
        world.write(f"{folder}/managed-settings.d/a.json", '{"permissions": {"deny": ["Bash(curl *)"]}}')
        assert world.postern("test", folder + "/").returncode == status


def test_the_managed_layer_is_loaded_only_when_named(world):
    world.write("company/policy.gate", "cap: deny connect b.test\nexpect allow connect never.test:1")
    world.write("team.gate", "allow connect *.test\nexpect deny connect b.test:1")
    assert report(world, "team.gate")[0] == 1
    status, found = report(world, "--layer", "managed=company", "team.gate")
    assert (status, found["passed"]) == (0, 1)


def test_the_answer_does_not_depend_on_the_machine(world):
    file = world.write("p.gate", 'set default.exec = deny\nallow exec tool\nexpect allow read notes\n'
                                 'expect allow exec tool\nexpect deny write ~/x\nexpect allow read ./open\n')
    elsewhere = report(world, file, cwd="/", env={"HOME": "", "PATH": ""})
    world.policy("deny read notes")
    world.write(".postern/policy.gate", "deny read open")
    (world.workspace / "notes").symlink_to(world.home / ".ssh/id")
    world.write("bin/tool", "").chmod(0o755)
    assert report(world, file, env={"PATH": str(world.workspace / "bin")}) == elsewhere
    assert elsewhere[0] == 0
