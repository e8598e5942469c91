"""postern lint: each finding beside a twin that is fine, the fixes, comments that silence, and the formats."""

import base64
import json
import re
from pathlib import Path

import jsonschema
import pytest

PROJECT = Path(__file__).parents[2]
SARIF_SCHEMA = PROJECT / "build-tools/sarif/package/lib/schemas/sarif-2.1.0-rtm.5.json"
MANUAL = (PROJECT / "docs/lint.md").read_text()
CODES = re.findall(r"^\| `([a-z][a-z-]+)` \|", MANUAL.partition("## Silencing")[0], re.M)


def approver(name):
    key = b"\0\0\0\x0bssh-ed25519\0\0\0\x20" + name.encode().ljust(32, b".")
    return f'approver {name} = "ssh-ed25519 {base64.b64encode(key).decode()}"\n'


PEOPLE = approver("ann") + approver("bo")


def findings(world, *words):
    result = world.postern("lint", "--json", *words)
    assert result.stderr == ""
    return json.loads(result.stdout)["findings"]


def lint_text(world, text, *flags, name="p.gate"):
    world.write(name, text)
    return findings(world, *flags, name)


def marked(text, found):
    """Each finding's code and the text under its span."""
    lines = text.splitlines()
    return [(each["code"], lines[each["line"] - 1][each["column"] - 1:each["end_column"] - 1]) for each in found]


def fixed(text, fix):
    def offset(line, column):
        return sum(map(len, text.splitlines(keepends=True)[:line - 1])) + column - 1

    (edit,) = fix["edits"]
    start, end = offset(edit["line"], edit["column"]), offset(edit["end_line"], edit["end_column"])
    return text[:start] + edit["text"] + text[end:]


def settings(**lists):
    return json.dumps({"permissions": lists}, indent=2)


# The code, the policy, what the span covers, and a twin without findings.
CASES = [
    ("invalid", "allow conect a.test", "conect", "allow connect a.test"),
    ("shadowed", "deny connect *.a.test\nallow http GET b.a.test/x # why", "allow http GET b.a.test/x",
     "deny connect *.a.test except b.a.test\nallow http GET b.a.test/x"),
    ("shadowed", "deny http GET a.test\ndeny http PUT a.test\nallow http GET, PUT a.test", "allow http GET, PUT a.test",
     "deny http GET a.test\nallow http GET, PUT a.test"),
    ("shadowed", "allow write ~/.ssh/config", "allow write ~/.ssh/config",
     "allow write ~/.ssh/config\nwaive std:credentials for ~/.ssh/config"),
    ("shadowed", "allow push a.test/r to main\ndeny push a.test/** to main", "allow push a.test/r to main",
     "allow push a.test/r to main, dev\ndeny push a.test/** to main"),
    ("shadowed", 'deny exec git\nask exec "git push"', 'ask exec "git push"', 'ask exec git\ndeny exec "git push"'),
    ("redundant", "allow connect b.a.test\nallow connect *.a.test", "allow connect b.a.test",
     "allow connect b.a.test private\nallow connect *.a.test"),
    ("redundant", "allow connect 10.1.2.3\nallow connect 10.0.0.0/8", "allow connect 10.1.2.3",
     "allow connect 10.1.2.3\nallow connect *"),
    ("redundant", "allow connect a.test until 2999-01-01\nallow connect a.test:1 until 2998-01-01",
     "allow connect a.test:1 until 2998-01-01", "allow connect a.test until 2999-01-01\nallow connect a.test:1"),
    ("redundant", "deny read a\ndeny read a/b", "deny read a/b", 'deny read a\ndeny read a/b because "Keys"'),
    ("redundant", "allow http a.test\nallow http a.test/x", "allow http a.test/x",
     "allow http a.test\nallow http a.test/x record query.q"),
    ("redundant", PEOPLE + "ask tool * by 2 of ann, bo\nask tool X by 1 of ann, bo", "ask tool X by 1 of ann, bo",
     PEOPLE + "ask tool * by 1 of ann, bo\nask tool X by 2 of ann, bo"),
    ("redundant", "allow read src", "read", "deny read ~/.ssh"),
    ("expired", "allow connect a.test until 2020-01-01", "2020-01-01", "allow connect a.test until 2999-01-01"),
    ("expired", "waive std:credentials for ~/.npmrc until 2020-01-01", "2020-01-01",
     "waive std:credentials for ~/.npmrc until 2999-01-01"),
    ("never-matches", "deny tool X when agent = a and agent absent", "deny tool X when agent = a and agent absent",
     "deny tool X when agent = a and agent present"),
    ("never-matches", "deny connect b.a.test except *.a.test", "deny connect b.a.test except *.a.test",
     "deny connect *.a.test except b.a.test"),
    ("never-matches", "list none = []\ndeny connect @none", "@none", "list one = [a.test]\ndeny connect @one"),
    ("never-matches", "deny http DELTE a.test", "DELTE", "deny http DELETE a.test"),
    ("idle-except", "deny connect *.a.test except a.test", "a.test", "deny connect *.a.test except b.a.test"),
    ("idle-except", "waive std:credentials for ~/.vimrc", "waive std:credentials for ~/.vimrc",
     "waive std:credentials for /home/ann/.npmrc"),
    ("unused-list", 'list a = [x]\ndeny tool "@a"', "a", "list a = [x]\nlist b = [@a]\ndeny tool X when agent = @b"),
    ("unused-approver", PEOPLE + "ask tool X by 1 of ann", "bo",
     PEOPLE + "list all = [ann, bo]\nask tool X by 1 of @all"),
    ("unmeetable-quorum", PEOPLE + "ask tool X by 3 of ann, bo", "3", PEOPLE + "ask tool X by 2 of ann, bo"),
    ("unmeetable-quorum", PEOPLE + "set unattended = true\nask tool X by 2 of ann, bo", "2",
     "set unattended = true\nask tool X"),
    ("unenforceable", "set sandbox.files = false\ndeny read x", "deny read x", "set sandbox.files = true\ndeny read x"),
    ("public-wildcard", "allow http GET a.test, *.github.io/x", "*.github.io/x", "allow http GET *.acme.github.io/x"),
    ("public-wildcard", "allow connect *.co.uk", "*.co.uk", "deny connect *.co.uk\nallow connect *.internal"),
    ("public-wildcard", "list l = [*.amazonaws.com]\nallow connect @l", "@l",
     "allow connect *.amazonaws.com\ndeny connect * except sts.amazonaws.com"),
    ("public-wildcard", 'allow connect like "acme-*.herokuapp.com"', '"acme-*.herokuapp.com"',
     'allow connect like "api-*.acme.com"'),
    ("public-wildcard", 'allow connect like "acme.*"', '"acme.*"', "allow connect *"),
    ("public-wildcard", "allow connect *.github.io\ndeny connect x.github.io", "*.github.io", "allow connect a.test"),
    ("public-wildcard", "allow connect *.co.uk\ndeny connect *.co.uk:443", "*.co.uk", "allow connect a.test"),
    ("writable-path", "allow write ~/bin\ndeny write ~/bin/p*", "~/bin", "allow write ~/src  # lint-ignored by CI"),
    ("credential-wildcard", "credential T for a.test, *.herokuapp.com", "*.herokuapp.com",
     "credential T for *.acme.com"),
    ("writable-path", "allow write ~/.cache, ~/.local", "~/.local",
     "allow write ~/.local except ~/.local/bin, ~/.local/share"),
    ("writable-path", "allow write ~/.cargo when agent = ci", "~/.cargo",
     "allow write ~/.cargo\ndeny write ~/.cargo/bin"),
    ("writable-path", "allow write /usr/local/bin/tool", "/usr/local/bin/tool", "allow write /usr/local/binder"),
    ("allowed-interpreter", "set default.exec = deny\nallow exec git, bash", "bash", "allow exec git, bash"),
    ("allowed-interpreter", 'set default.exec = deny\nallow exec like "/usr/bin/python3.11 *"',
     '"/usr/bin/python3.11 *"', 'set default.exec = deny\nallow exec "python3 tools/build.py"'),
    ("allowed-interpreter", 'set default.exec = deny\nallow exec like "python3 *"', '"python3 *"',
     'set default.exec = deny\nallow exec like "python3 -m pytest *", shellcheck'),
    ("undecided", f"deny read ./*a{'?' * 24}*\nallow write ./*a{'?' * 24}b", f"allow write ./*a{'?' * 24}b",
     "deny read ./*a??*\nallow write ./*ab"),
    ("bad-silence", "# lint-ignore shadowed: old\nallow connect a.test", "shadowed", 'deny tool "# lint-ignore"'),
]


@pytest.mark.parametrize("code, text, span, twin", CASES, ids=[case[0] for case in CASES])
def test_each_finding_has_its_code_and_span_and_its_twin_has_none(world, code, text, span, twin):
    assert marked(text, lint_text(world, text)) == [(code, span)]
    assert lint_text(world, twin) == []


@pytest.mark.parametrize("code, lists, entry, twin", [
    ("bare-command", {"allow": ["Bash(git)"]}, "Bash(git)", {"allow": ["Bash(pwd)", "Bash(git status)"]}),
    ("bare-command", {"deny": ["Bash(git push)"]}, "Bash(git push)", {"deny": ["Bash(git add .)", "Bash(git push:*)"]}),
    ("relative-path", {"allow": ["Read(/tmp/x)"]}, "Read(/tmp/x)", {"allow": ["Read(//tmp/x)", "Edit(/src/**)"]}),
    ("relative-path", {"deny": ["Edit(/etc/**)"]}, "Edit(/etc/**)", {"deny": ["Edit(/etc/**)", "Edit(//etc/**)"]}),
    ("settings-entry", {"deny": ["Write(.env)"]}, "Write(.env)",
     {"deny": ["Edit(.env)", "Read(.env)", "Read(~/.ssh)"]}),
    ("settings-entry", {"deny": ["Bash(git push * :*)"]}, "Bash(git push * :*)",
     {"deny": ["Bash(git push:*)", "Bash(git -C x push *)"]}),
    ("writable-path", {"additionalDirectories": ["~"]}, "~", {"additionalDirectories": ["..", "/tmp/x"]}),
    ("shadowed", {"allow": ["Bash(rm -i *)"], "deny": ["Bash(rm:*)"]}, "Bash(rm -i *)", {"allow": ["Bash"]}),
    ("redundant", {"allow": ["Bash(ls -l *)", "Bash(ls *)"]}, "Bash(ls -l *)",
     {"deny": ["Read(*.env)", "Read(!a.env)"]}),
])
def test_the_slips_of_settings_files(world, code, lists, entry, twin):
    text = settings(**lists)
    assert marked(text, lint_text(world, text, name="s.json")) == [(code, json.dumps(entry))]
    assert lint_text(world, settings(**twin), name="s.json") == []


def test_one_habit_in_a_settings_file_is_one_finding(world):
    (found,) = lint_text(world, settings(deny=[f"Write(f{n})" for n in range(5)]), name="s.json")
    assert found["line"] == 4 and found["message"].endswith("on lines 5, 6, 7, 8; `--all` shows each)")
    assert [each["line"] for each in findings(world, "--all", "s.json")] == [4, 5, 6, 7, 8]


@pytest.mark.parametrize("name, text, result", [
    ("p.gate", "deny read a\ndeny read a/b, # é\n  # more\n  a/c\n\n# Next\ndeny read z\n",
     "deny read a\n\n# Next\ndeny read z\n"),
    ("p.gate", "deny read a\nlist unused = [\n  x,\n]", "deny read a\n"),
    ("p.gate", 'deny read é* except "b" when agent absent and agent present\n  except éé because "x"\n',
     'deny read é*\n  except éé because "x"\n'),
    ("p.gate", "allow connect a.test until 2020-01-01\n", ""),
    ("s.json", '{"permissions": {"deny": ["Read(é)", "Bash(curl)"]}}',
     '{"permissions": {"deny": ["Read(é)", "Bash(curl *)"]}}'),
    ("s.json", settings(deny=["Read(/etc/x)"]), settings(deny=["Read(//etc/x)"])),
    ("s.json", settings(deny=["Read(a/b)", "Read(a)"]), settings(deny=["Read(a)"])),
    ("s.json", '{"permissions": {"ask": ["Read(a)", "Read(a)"]}}', '{"permissions": {"ask": ["Read(a)"]}}'),
])
def test_a_fix_leaves_a_policy_without_findings(world, name, text, result):
    (found,) = lint_text(world, text, name=name)
    assert fixed(text, found["fix"]) == result
    assert lint_text(world, result, name=name) == []


def test_no_fix_removes_a_rule_that_does_more_than_match(world):
    found = lint_text(world, "allow push a.test/r until 2020-01-01\nold: allow connect a.test until 2020-01-01\n")
    assert [(each["code"], each["fix"]) for each in found] == [("expired", None)] * 2


def test_a_finding_names_the_rule_that_is_responsible(world):
    text = "deny http TRACE *\ndeny http PUT a.test/x\nwall: deny http a.test\nallow http a.test/y\n"
    assert lint_text(world, text)[-1]["message"] == "this never decides: it is overruled by `wall` on line 3"
    found = lint_text(world, "deny read a/b\ndeny read a/b/c\ndeny read a\n")
    assert [each["message"] for each in found] == ["this adds nothing to `deny read a` on line 3"] * 2
    text = "deny http GET a.test\ndeny http PUT a.test\nallow http GET, PUT a.test"
    assert lint_text(world, text)[0]["message"].endswith("`deny http PUT a.test` on line 2, together with other rules")


def test_a_project_is_told_once_what_needs_trust(world):
    world.write(".postern/policy.gate", "deny read x\nallow connect a.test\nallow connect b.test\n")
    (found,) = findings(world, ".postern")
    assert (found["code"], found["line"]) == ("ignored", 2) and "and 1 more" in found["message"]
    assert findings(world, "--trusted", ".") == []
    (found,) = lint_text(world, "set sandbox.required = false\n", "--trusted", name=".postern/policy.gate")
    assert found["code"] == "ignored" and "only the managed or the user's layer" in found["message"]


def test_a_companys_layer_counts_but_is_not_itself_linted(world):
    world.write("company/policy.gate", "list spare = [x]\nset sealed = [approver]\ndeny connect *.a.test\n")
    text = approver("ann") + "ask tool X by 1 of ann\nallow connect b.a.test\n"
    assert lint_text(world, text) == []
    found = lint_text(world, text, "--layer", "managed=company")
    assert [(each["code"], each["line"]) for each in found] == [
        ("ignored", 1), ("unmeetable-quorum", 2), ("shadowed", 3)]
    assert "at company/policy.gate:3" in found[-1]["message"]


def test_an_included_file_is_reported_once_and_a_preset_never(world):
    world.write("shared.gate", "allow connect *.co.uk, a.test\nallow connect b.test\n")
    for name in "ab":
        world.write(f"{name}.gate", 'include "shared.gate"\ninclude "std:anthropic"\nallow connect b.test, c.test\n'
                                    "deny connect *.anthropic.com\n")
    assert [(each["file"], each["code"]) for each in findings(world, ".")] == [("shared.gate", "public-wildcard")]


def test_each_backend_has_its_own_gaps(world):
    text = "allow connect a.test\ndeny read x\ndeny exec rm\n"
    for backend, lines in {"sandbox": [], "unconfined": [2], "proxy": [2, 3]}.items():
        found = lint_text(world, text, "--backend", backend)
        assert [(each["code"], each["line"]) for each in found] == [("unenforceable", line) for line in lines]


def test_a_comment_with_a_reason_silences_its_own_statement_and_code(world):
    text = ("# lint-ignore public-wildcard, writable-path: our suppliers\n# More words.\n"
            "allow connect a.test,\n  *.co.uk\n"
            "allow connect *.github.io # lint-ignore public-wildcard: docs\n"
            "allow connect *.com\n"
            "# lint-ignore public-wildcard\nallow connect *.org\n"
            "# lint-ignore public-wildcart: slip\nallow connect *.net\n")
    expected = [("bad-silence", 1), ("public-wildcard", 6), ("bad-silence", 7), ("public-wildcard", 8),
                ("bad-silence", 9), ("public-wildcard", 10)]
    for saved in (text, "\ufeff" + text.replace("\n", "\r\n")):
        assert [(each["code"], each["line"]) for each in lint_text(world, saved)] == expected
    assert [each["code"] for each in lint_text(world, text, "--ignore", "bad-silence")] == ["public-wildcard"] * 3
    (error,) = lint_text(world, "allow connect a..test # lint-ignore invalid: no\n", "--ignore", "invalid")
    assert error["severity"] == "error"


def test_warnings_fail_only_when_strict(world):
    world.write("fine.gate", "allow connect a.test\n")
    world.write("warns.gate", "allow connect *.com\n")
    world.write("broken.gate", "allow\n")
    statuses = {name: tuple(world.postern("lint", *flags, f"{name}.gate").returncode for flags in ([], ["--strict"]))
                for name in ("fine", "warns", "broken", "missing")}
    assert statuses == {"fine": (0, 0), "warns": (0, 1), "broken": (1, 1), "missing": (2, 2)}
    for words in ([], ["--format", "xml", "fine.gate"], ["--backend", "vm", "fine.gate"], ["--explain", "shadow"]):
        result = world.postern("lint", *words)
        assert (result.returncode, result.stdout) == (2, "") and result.stderr


def test_the_text_shows_the_place_the_code_and_the_way_on(world):
    world.write("p.gate", "allow connect *.co.uk\n")
    assert world.postern("lint", "p.gate").stdout == """\
p.gate:1:15: warning: `*.co.uk` opens the hosts of strangers: anyone can get a name under co.uk [public-wildcard]
    1 | allow connect *.co.uk
      |               ^~~~~~~
      = help: name the hosts that you need
0 errors, 1 warning. For more on a code: postern lint --explain public-wildcard
"""


def test_the_manual_lists_every_code_and_each_is_explained(world):
    world.write("p.gate", "")
    (run,) = json.loads(world.postern("lint", "--format", "sarif", "p.gate").stdout)["runs"]
    assert sorted(rule["id"] for rule in run["tool"]["driver"]["rules"]) == sorted(CODES)
    for code in CODES:
        result = world.postern("lint", "--explain", code)
        assert result.returncode == 0 and result.stdout.startswith(f"{code}: ") and result.stdout.count("\n") > 3


def test_a_policys_text_cannot_become_a_command_to_the_runner(world):
    name = "a,b: 100%.json"
    world.write(name, settings(deny=["Bash(x%0A\n--y)", "Read(/tmp/%0A\n::error::\x1b)"]))
    lines = world.postern("lint", "--format", "github", name).stdout.splitlines()
    assert len(lines) == len(findings(world, name)) > 1
    shape = r"::warning file=a%2Cb%3A 100%25\.json,line=\d,col=7,endColumn=\d+,title=[a-z-]+::[ -~]+"
    assert all(re.fullmatch(shape, line) for line in lines), lines
    assert any("/tmp/%250A" in line for line in lines)
    assert "\x1b" not in world.postern("lint", name).stdout


@pytest.mark.skipif(not SARIF_SCHEMA.exists(), reason="`./dev test` fetches the SARIF schema")
def test_sarif_meets_the_published_schema(world):
    world.write("é one.gate", "deny read a\ndeny read a/b\n")
    braces = world.write("two.gate", "deny read {a}\n")
    result = world.postern("lint", "--format", "sarif", "é one.gate", braces, "missing.gate")
    log = json.loads(result.stdout)
    validator = jsonschema.Draft4Validator(json.loads(SARIF_SCHEMA.read_text()))
    validator.validate(log)
    (run,) = log["runs"]
    redundant, invalid, missing = run["results"]
    assert [run["tool"]["driver"]["rules"][each["ruleIndex"]]["id"] for each in run["results"]] == [
        each["ruleId"] for each in run["results"]] == ["redundant", "invalid", "invalid"]
    assert redundant["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "%C3%A9%20one.gate"},
        "region": {"startLine": 2, "startColumn": 1, "endLine": 2, "endColumn": 14}}
    assert redundant["fixes"][0]["artifactChanges"][0]["replacements"][0]["deletedRegion"]["endLine"] == 3
    assert invalid["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == braces.as_uri()
    assert invalid["message"]["text"].startswith("`{{` and `}}`")
    missing["level"] = "fatal"
    assert not validator.is_valid(log)


def test_the_suffix_list_is_inside_the_binary(world):
    libraries = world.host("ldd", world.binary).stdout
    assert "libc.so" in libraries and not re.search("psl|idn|unistring", libraries)
