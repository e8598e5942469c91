"""postern diff, with each example put to postern check."""

import base64
import json
import re
import shlex
import sys
from collections import Counter
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[1] / "bench"))
import policies  # noqa: E402

PEOPLE = "".join(policies.approver(name) + "\n" for name in ("alice", "bob", "carol"))
OTHER_KEY = policies.approver("dave").split(" = ")[1]
STRICT = "set default.exec = deny\n"


def compare(world, old, new, *flags, suffix=".gate"):
    """The exit status and the changes, each of whose examples `check` has confirmed."""
    files = [world.write(name + suffix, text + "\n").name for name, text in (("old", old), ("new", new))]
    result = world.postern("diff", "--json", *flags, *files)
    assert result.returncode in (0, 1, 3), result.stderr
    changes = json.loads(result.stdout)["changes"]
    for change in changes:
        assert ("example" in change) == (change["kind"] == "verdict")
        if "example" in change:
            where = ["--workspace", world.mkdir(world.home / "project")] if change.get("workspace_in_home") else []
            answers = [world.postern("check", "--json", "--policy", file, *where, *change["example"]) for file in files]
            assert [json.loads(each.stdout)["verdict"] for each in answers] == [change["from"], change["to"]], change
    assert (result.returncode == 1) == any(change["loosens"] for change in changes)
    return result.returncode, changes


def told(changes):
    return [f"{c['from']} -> {c['to']}: {' '.join(c.get('example', [c['kind']]))}" for c in changes]


def test_a_change_is_told_with_its_rule_and_an_example(world):
    rules = "allow http api.github.com\ndeny http DELETE api.github.com/repos/*/*"
    _, changes = compare(world, rules, rules + " except api.github.com/repos/acme/*")
    assert [(c["file"], c["line"], c["loosens"]) for c in changes] == [("new.gate", 2, True)]
    result = world.postern("diff", "old.gate", "new.gate")
    assert "deny -> allow: http DELETE https://api.github.com/repos/acme/x (new.gate:2)\n" in result.stdout
    assert (result.returncode, world.postern("diff", "new.gate", "old.gate").returncode) == (1, 0)


@pytest.mark.parametrize("old, new, expected", [
    ("", "ask connect *.a.test", "deny -> ask: connect x.a.test:443"),
    ("allow http GET a.test", "allow http GET, PUT a.test", "deny -> allow: http PUT https://a.test/"),
    ("allow connect a.test", "allow connect a.test private",
     "deny -> allow: connect a.test:443 given address = 10.0.0.1"),
    ("allow connect 10.0.0.0/9", "allow connect 10.0.0.0/8", "deny -> allow: connect 10.128.0.0:443"),
    ("allow connect a.test until 2990-01-01", "allow connect a.test until 2991-01-01",
     "deny -> allow: connect a.test:443 given time = 2990-01-01"),
    ("allow http a.test when body.n < 5", "allow http a.test when body.n <= 5",
     "deny -> allow: http GET https://a.test/ given body.n = 5"),
    ("allow connect a.test when agent = ci", "allow connect a.test when agent = ci, cd",
     "deny -> allow: connect a.test:443 given agent = cd"),
    ("", "allow fetch a.test/acme/*", "deny -> allow: fetch a.test/acme/x"),
    ("allow push a.test/r to a/*", "allow push a.test/r to a/*, main", "deny -> allow: push a.test/r main"),
    ("allow push a.test/r when push.delete = false", "allow push a.test/r",
     "deny -> allow: push a.test/r main given push.delete = true"),
    ("allow connect a.test\nallow push a.test/r to x", "allow connect a.test", "deny -> allow: push a.test/x main"),
    ("deny read .env*", "deny read .env", "deny -> allow: read .envx"),
    ("", "allow write ~/.cache/pip", "deny -> allow: write ~/.cache/pip"),
    ("", "waive std:credentials for ~/.npmrc", "deny -> allow: read ~/.npmrc"),
    ("deny read ~", "deny read ~ except ./", "deny -> allow: read ."),
    ("deny write /etc/hosts", "", "deny -> allow: shell echo > /etc/hosts"),
    ('deny exec "git push" with -f, --force', 'deny exec "git push" with --force', "deny -> allow: exec git push -f"),
    ('deny exec like "*secret*"', 'ask exec like "*secret*"', "deny -> ask: exec secret"),
    (STRICT + "allow exec make", STRICT + "ask exec make", "deny -> ask: exec ./make"),
    ("deny tool mcp__*", "deny tool mcp__* except mcp__docs", "deny -> allow: tool mcp__docs"),
])
def test_each_loosening_is_told_once(world, old, new, expected):
    status, changes = compare(world, old, new)
    assert (status, told(c for c in changes if c["loosens"])) == (1, [expected])


@pytest.mark.parametrize("old, new", [
    ("allow http GET, POST a.test, b.test", "# Split\nallow http POST b.test, a.test\nallow http GET a.test, b.test"),
    ("allow http GET a.test\ndeny http a.test/x", "allow http GET a.test except a.test/x"),
    ("allow connect *.a.test", "allow connect *.a.test\nallow http GET b.a.test/x"),
    ("allow connect 10.0.0.0/8", "allow connect 10.0.0.0/9, 10.128.0.0/9"),
    ("allow http a.test when body.n <= 5 and body.n present", "allow http a.test when body.n <= 5"),
    ("", "allow connect a.test until 2020-01-01"),
    ("deny read secrets", "deny read secrets/**, secrets/*.pem"),
    ('deny exec git\ndeny exec "git push" with -f', "deny exec git"),
    ('deny exec "git push" with -f, --force', 'deny exec "git push" with -f\ndeny exec "git push" with --force'),
    (PEOPLE + "ask tool Bash by 1 of alice", PEOPLE + "ask tool Bash by 1 of alice\nask tool Bash"),
])
def test_other_words_for_the_same_meaning_are_no_change(world, old, new):
    assert compare(world, old, new) == compare(world, new, old) == (0, [])


def test_a_tightening_is_told_and_passes(world):
    status, changes = compare(world, "allow http a.test:443/x", "ask http a.test:443/x")
    assert (status, told(changes)) == (0, ["allow -> ask: http GET https://a.test/x"])


def test_each_verdict_that_a_removed_deny_uncovers_is_told(world):
    rules = "allow http a.test\nask http POST a.test"
    _, changes = compare(world, "deny http a.test/x\n" + rules, rules)
    assert told(changes) == ["deny -> allow: http GET https://a.test/x", "deny -> ask: http POST https://a.test/x"]
    assert {(c["file"], c["line"], c["side"]) for c in changes} == {("old.gate", 1, "old")}


@pytest.mark.parametrize("old, new, loosens", [
    (" by 2 of alice, bob", " by 1 of alice, bob", True), (" by 1 of alice", " by 1 of bob", True),
    (" by 1 of alice", " by 1 of alice, bob", True), (" by 1 of alice", "", True),
    (" by 1 of alice by 1 of bob", " by 1 of alice", True), ("", " by 1 of alice", False),
    (" by 1 of alice, bob", " by 2 of alice, bob, carol", False)])
def test_fewer_or_other_approvers_loosen(world, old, new, loosens):
    _, changes = compare(world, PEOPLE + "ask tool Bash" + old, PEOPLE + "ask tool Bash" + new)
    assert (changes[0]["kind"], changes[0]["loosens"], changes[0]["action"]) == ("approvers", loosens, ["tool", "Bash"])


def test_an_approver_is_a_key_and_not_a_name(world):
    old = policies.approver("alice") + "\nask tool Bash by 1 of alice"
    assert compare(world, old, old.replace("alice ", "ann ").replace("of alice", "of ann"))[0] == 0
    status, changes = compare(world, old, re.sub('".*"', OTHER_KEY, old))
    assert status == 1 and base64.b64decode(changes[0]["to"].split()[1]).endswith(b"dave".ljust(32, b"."))


@pytest.mark.parametrize("old, new, status", [
    ("", "credential T for a.test", 1), ("credential T for a.test", "credential T for a.test, b.test", 1),
    ("credential T for a.test", "credential T for a.test:80", 1),
    ("credential T for a.test", "credential T for a.test in query.key", 1),
    ("credential T for a.test only", "credential T for a.test", 1), ("credential T for a.test only", "", 1),
    ("credential T for a.test\nset env.inherit = true", "set env.inherit = true", 1),
    ("credential T for *.a.test", "credential T for b.a.test", 0), ("credential T for a.test", "", 0),
    ("set hold = 10s", "set hold = 20s", 1), ("set hold = 20s", "set hold = 10s", 0),
    ("set sealed = true", "", 1), ("set env.pass = [A]", "set env.pass = [B]", 1)])
def test_credentials_and_settings(world, old, new, status):
    result, changes = compare(world, old, new)
    assert (result, len(changes)) == (status, 1)


def test_a_default_is_told_as_a_setting_and_by_an_example(world):
    _, changes = compare(world, "", "set default.network = ask")
    assert told(changes) == ["deny -> ask: connect example.com:443", "deny -> ask: setting"]


def test_a_managed_layer_limits_what_a_change_opens(world):
    world.write("company/policy.gate", "deny connect * except *.acme.test\nset sealed = [waive]\n")
    world.write("old.gate", "")
    world.write("new.gate", "allow connect evil.test\nwaive std:credentials for ~/.ssh\n")
    assert world.postern("diff", "old.gate", "new.gate").returncode == 1
    capped = world.postern("diff", "--layer", "managed=company", "old.gate", "new.gate")
    assert capped.returncode == 0 and "ignored" in capped.stderr
    world.write("new.gate", "allow connect evil.test, ci.acme.test\n")
    opened = world.postern("diff", "--json", "--layer", "managed=company", "old.gate", "new.gate")
    assert told(json.loads(opened.stdout)["changes"]) == ["deny -> allow: connect ci.acme.test:443"]


def test_containment_in_a_boundary_is_proved_for_many_rules(world):
    world.write("boundary.gate", "set default.network = allow\ndeny connect * except *.acme.test\n")
    team = "".join(f"allow http GET s{i}.acme.test/v1/**\n" for i in range(400))
    world.write("team.gate", team)
    assert world.postern("diff", "boundary.gate", "team.gate").returncode == 0
    world.write("team.gate", team + "allow http GET acme.test\n")
    changes = json.loads(world.postern("diff", "--json", "boundary.gate", "team.gate").stdout)["changes"]
    assert [(c["line"], c["example"][-1]) for c in changes if c["loosens"]] == [(401, "https://acme.test/")]


def test_settings_files_are_compared_entry_by_entry(world):
    old = {"permissions": {"deny": ["Bash(rm -rf *)", "Bash(* --profile prod*)", "Read(./.env)"]}}
    new = {"permissions": {"deny": ["Read(./.env)"], "allow": ["WebFetch(domain:a.test)"]}}
    _, changes = compare(world, json.dumps(old, indent=1), json.dumps(new, indent=1), suffix=".json")
    assert told(changes) == ["deny -> allow: connect a.test:443", "deny -> allow: exec rm -rf",
                             "deny -> allow: exec x --profile prod"]


def test_the_answer_is_the_same_on_every_machine(world):
    compare(world, "deny read /home/user/a, /workspace/b", "deny read ~/a, ./b")
    world.policy("deny read /")
    here = world.postern("diff", "old.gate", "new.gate")
    elsewhere = world.postern("diff", "old.gate", "new.gate", env={"HOME": "", "PATH": ""})
    assert (here.returncode, here.stdout) == (1, elsewhere.stdout)


def test_without_budget_or_example_it_is_undecided(world):
    old, new = "allow http a.test/**", "allow http a.test/x/*"
    assert compare(world, old, new)[0] == 0
    assert compare(world, old, new, "--budget", "10") == (3, [])
    assert "the budget ran out" in world.postern("diff", "--budget", "10", "old.gate", "new.gate").stdout
    assert compare(world, "allow connect a.test", "allow connect a.test\ndeny http a.test/x", "--budget", 5)[0] == 0
    assert "before all other changes" in world.postern("diff", "--budget", "5", "old.gate", "new.gate").stdout
    # The ref is let through, but `check push` also asks about the discovery, which stays denied.
    assert compare(world, "allow http POST a.test\ndeny push a.test/r", "allow http POST a.test") == (3, [])


def test_file_patterns_at_any_depth_are_not_weighed_in_pairs(world):
    count = 200
    old = [f"deny read k{i}.key\nask write p{i}.lock\ndeny read ./s{i}/secrets except *.md" for i in range(count)]
    world.write("old.gate", "\n".join(old))
    world.write("new.gate", "\n".join(f"ask read k{i}.key\ndeny read ./s{i}/secrets" for i in range(count)))
    report = json.loads(world.postern("diff", "--json", "--budget", 50_000 * count, "old.gate", "new.gate").stdout)
    assert report["undecided"] == []
    assert Counter((change["from"], change["to"]) for change in report["changes"]) == {
        ("deny", "ask"): count, ("ask", "allow"): count, ("allow", "deny"): count}


def test_a_file_change_is_found_behind_many_rules_that_hide_it(world):
    # Each hides only the next example, and there are more of them than the search takes in one at a time.
    hiding = "".join(f"deny read a{'?' * length}\n" for length in range(24))
    assert told(compare(world, hiding + "deny read a*", hiding)[1]) == ["deny -> allow: read a" + "x" * 24]
    covering = hiding + f"deny read a{'?' * 24}*\n"
    assert compare(world, covering + "deny read a*", covering) == (0, [])


def test_a_long_list_does_not_flood(world):
    world.write("old.gate", "")
    world.write("new.gate", "allow connect " + ", ".join(f"h{i}.test" for i in range(500)))
    changes = json.loads(world.postern("diff", "--json", "old.gate", "new.gate").stdout)["changes"]
    assert len(changes) == 20 and changes[-1]["more"]


def test_a_policys_text_stays_text_in_markdown_and_in_a_shell(world):
    compare(world, 'deny exec like "a|b `c` <img> $(d) @all"', "")
    comment = world.postern("diff", "--format", "markdown", "old.gate", "new.gate").stdout
    assert comment.startswith("### Postern: 1 change loosens")
    cells = re.split(r"(?<!\\)\|", comment.splitlines()[-1])[1:-1]
    assert len(cells) == 3 and all(not re.sub(r"(`+)(?!`).*?(?<!`)\1(?!`)", "", cell).strip() for cell in cells)
    line = re.search(r"allow: (.*) \(was", world.postern("diff", "old.gate", "new.gate").stdout)[1]
    assert shlex.split(line) == ["exec", "a|b", "`c`", "<img>", "$(d)", "@all"]


def test_a_large_policy_is_decided_and_its_comment_fits(world):
    world.write("old.gate", policies.text([]))
    world.write("new.gate", policies.text(policies.rules(600)))
    result = world.postern("diff", "--format", "markdown", "old.gate", "new.gate")
    assert result.returncode == 1 and "Undecided" not in result.stdout
    assert len(result.stdout) < 65536 and "not shown" in result.stdout


@pytest.mark.parametrize("words, says", [
    ("good.gate", "NEW"), ("good.gate bad.gate", "bad.gate:1"), ("missing.gate good.gate", "missing.gate"),
    ("--format markdwn good.gate good.gate", "did you mean `markdown`?"), ("--budget -1 good.gate good.gate", "steps")])
def test_unusable_input_is_explained(world, words, says):
    world.write("good.gate", "")
    world.write("bad.gate", "alow connect a.test\n")
    result = world.postern("diff", *words.split())
    assert (result.returncode, result.stdout) == (2, "") and says in result.stderr
