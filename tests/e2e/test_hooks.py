"""`postern hook`: verdicts in each agent's protocol, their records, and that every failure blocks the call."""

import fcntl
import json
import os
import signal

import pytest

from support.hooks import AGENTS, SHELLS, answer, call, hook_records, message
from support.waiting import descendants_of, wait_until
from support.world import DEADLINE

POLICY = """
    no-secrets: deny read .env*, secrets/** except .env.example
      because "Keys stay here"
    ask read notes/private.md
    deny write ./vendor/lock.json
    deny exec "git push"
    deny tool mcp__prod__*, WebSearch
    ask tool mcp__mail__send
    allow connect docs.example.test
    deny http docs.example.test/admin/**
    allow connect plain.example.test:80
"""


def patch(*lines):
    return {"command": "\n".join(["*** Begin Patch", *lines, "*** End Patch"])}


CASES = [
    ("allow", "claude", "Read", {"file_path": "src/app.py"}),
    ("allow", "claude", "Read", {"file_path": ".env.example"}),
    ("deny", "claude", "Read", {"file_path": "src/../.env"}),
    ("deny", "claude", "Read", {"file_path": "src/innocent"}),
    ("deny", "claude", "Read", {"file_path": " src/innocent\u00a0"}),
    ("deny", "claude", "Read", {"file_path": "elsewhere/../src/innocent"}),
    ("deny", "claude", "Read", {"file_path": "~/.ssh/id_ed25519"}),
    ("ask", "claude", "Read", {"file_path": "notes/private.md"}),
    ("allow", "claude", "Write", {"file_path": "src/new.py", "content": "cat .env"}),
    ("deny", "claude", "Write", {"file_path": "~/.bashrc", "content": ""}),
    ("deny", "claude", "Edit", {"file_path": "elsewhere/file"}),
    ("ask", "claude", "Edit", {"file_path": ".postern/policy.gate"}),
    ("deny", "claude", "NotebookEdit", {"notebook_path": "secrets/a.ipynb"}),
    ("allow", "claude", "Glob", {"pattern": "**/*"}),
    ("deny", "claude", "Glob", {"pattern": "secrets/*.pem"}),
    ("deny", "claude", "Glob", {"pattern": "*", "path": "secrets"}),
    ("block", "claude", "Glob", {"pattern": "*/../secrets/*"}),
    ("deny", "claude", "Grep", {"pattern": "KEY"}),
    ("deny", "claude", "Grep", {"pattern": "KEY", "path": ".env", "glob": "*.py"}),
    ("allow", "claude", "Grep", {"pattern": ".env", "path": "src"}),
    ("allow", "claude", "Grep", {"pattern": "KEY", "glob": "*.{py,js}"}),
    ("deny", "claude", "Grep", {"pattern": "KEY", "glob": "*.{py,js},.env"}),
    ("allow", "claude", "Grep", {"pattern": "KEY", "glob": "src/**"}),
    ("deny", "claude", "Grep", {"pattern": "KEY", "glob": "*.py " * 65}),
    ("allow", "claude", "Grep", {"pattern": "KEY", "type": "py"}),
    ("deny", "claude", "Grep", {"pattern": "KEY", "type": "py", "glob": ".e*"}),
    ("deny", "claude", "Grep", {"pattern": "KEY", "glob": "*.py,.en{v,x}* .env"}),
    ("ask", "claude", "Grep", {"pattern": "KEY", "glob": "!.env !secrets"}),
    ("deny", "claude", "Grep", {"pattern": "KEY", "glob": "!.env !secrets .env"}),
    ("allow", "claude", "WebFetch", {"url": "https://docs.example.test/a#b"}),
    ("deny", "claude", "WebFetch", {"url": "https://DOCS.example.test/a/../admin/x"}),
    ("deny", "claude", "WebFetch", {"url": "https://other.example.test/"}),
    ("deny", "claude", "WebFetch", {"url": "http://plain.example.test/"}),
    ("block", "claude", "WebFetch", {"url": "file:///etc/passwd"}),
    ("deny", "claude", "WebSearch", {"query": "x"}),
    ("deny", "claude", "mcp__prod__drop", {}),
    ("ask", "claude", "mcp__mail__send", {}),
    ("allow", "claude", "mcp__files__read", {"path": "src/app.py", "file": 7, "note": ".env"}),
    ("ask", "claude", "mcp__files__read", {"paths": ["src/app.py", ".env"]}),
    ("ask", "claude", "Artifact", {"file_paths": [".env"]}),
    ("allow", "claude", "Monitor", {"ws": {"url": "wss://docs.example.test/feed"}}),
    ("deny", "claude", "Monitor", {"ws": {"url": "wss://other.example.test/feed"}}),
    ("allow", "codex", "Bash", {"command": "cd src && apply_patch <<'E'\n*** Add File: b.py\nE"}),
    ("deny", "codex", "Bash", {"command": "cd /opt && apply_patch <<'E'\n*** Add File: b.py\nE"}),
    ("deny", "codex", "shell", {"command": ["bash", "-lc", "cd /opt && apply_patch <<'E'\n*** Add File: b.py\nE"]}),
    ("allow", "codex", "Bash", {"command": "cd src && grep apply_patch app.py"}),
    ("deny", "codex", "Bash", {"command": "applypatch <<'E'\n*** Add File: /opt/b.py\nE"}),
    ("ask", "claude", "PowerShell", {"command": "Get-Content x"}),
    ("allow", "codex", "apply_patch", patch("*** Add File: src/b.py", "+*** Add File: .env")),
    ("deny", "codex", "apply_patch", patch("*** Add File: src/b.py", "+x", "  *** Delete File: .env \r")),
    ("deny", "codex", "apply_patch", patch("*** Update File: src/app.py", "*** Move to: vendor/lock.json")),
    ("block", "codex", "apply_patch", {"command": "--- a/.env\n+++ b/.env"}),
    ("deny", "codex", "mcp__mail__send", {}),
    ("deny", "gemini", "read_file", {"absolute_path": ".env"}),
    ("deny", "gemini", "read_file", {"file_path": "notes/private.md"}),
    ("allow", "gemini", "replace", {"file_path": "src/app.py"}),
    ("deny", "gemini", "write_file", {"file_path": "vendor/lock.json"}),
    ("deny", "gemini", "list_directory", {"dir_path": "secrets"}),
    ("allow", "gemini", "grep_search", {"pattern": "x", "include_pattern": "*.py"}),
    ("deny", "gemini", "search_file_content", {"pattern": "x", "include": ".ENV"}),
    ("allow", "gemini", "read_many_files", {"include": ["src/*.py", ".env.example"]}),
    ("deny", "gemini", "read_many_files", {"include": ["src/*"]}),
    ("allow", "gemini", "web_fetch", {"prompt": "Sum up http://plain.example.test/a, briefly"}),
    ("deny", "gemini", "web_fetch", {"prompt": "Compare https://docs.example.test and (https://other.example.test)."}),
    ("allow", "cursor", "beforeReadFile", {"file_path": "src/app.py", "content": ""}),
    ("deny", "cursor", "beforeReadFile", {"file_path": "notes/private.md", "content": ""}),
    ("allow", "cursor", "beforeMCPExecution", {"tool_name": "Read", "tool_input": '{"id": 1}', "command": "git push"}),
    ("deny", "cursor", "beforeMCPExecution", {"tool_name": "get", "tool_input": '{"path": ".env"}'}),
    ("allow", "cursor", "Delete", {"path": "src"}),
    ("deny", "cursor", "Delete", {"path": "vendor"}),
    ("allow", "claude", "Bash", {"command": "git commit -m 'do not cat .env or git push'"}),
    ("deny", "claude", "Bash", {"command": "cd src && cat ../.env"}),
    ("deny", "claude", "Bash", {"command": "bash -c 'git -C . push'"}),
    ("deny", "claude", "Monitor", {"command": "tail -f src/innocent"}),
    ("ask", "claude", "Bash", {"command": 'cat "$(date)"'}),
    ("ask", "claude", "Bash", {"command": "echo 'unclosed"}),
    ("deny", "codex", "Bash", {"command": 'cat "$(date)"'}),
    ("allow", "codex", "shell", {"command": ["echo", "it's; cat .env"]}),
    ("deny", "codex", "shell", {"command": ["bash", "-lc", "cat '.env'"]}),
    ("deny", "codex", "Bash", {"command": "apply_patch <<'E'\n" + patch("*** Add File: ~/.bashrc")["command"] + "\nE"}),
    ("allow", "gemini", "run_shell_command", {"command": "cat innocent"}),
    ("deny", "gemini", "run_shell_command", {"command": "cat innocent", "dir_path": "src"}),
    ("allow", "cursor", "beforeShellExecution", {"command": "ls"}),
    ("ask", "cursor", "beforeShellExecution", {"command": "cat notes/private.md"}),
    ("deny", "cursor", "Shell", {"command": "cat notes/private.md"}),
]


@pytest.fixture
def project(world):
    world.policy(POLICY)
    for path in (".env", ".env.example", "secrets/key.pem", "src/app.py", "notes/private.md", "vendor/lock.json"):
        world.write(path, "text\n")
    (world.workspace / "src/innocent").symlink_to("../.env")
    (world.workspace / "elsewhere").symlink_to(world.mkdir(world.home / "deep/folder"))
    return world


@pytest.mark.parametrize("inside", [False, True], ids=["alone", "in-a-run"])
def test_each_call_gets_its_verdict_and_one_record(project, inside):
    found = [(call(project, *case, inside=inside)[0], *case) for _, *case in CASES]
    assert [case for case in found if case not in CASES] == []
    assert [(record["hook"]["protocol"], record["hook"]["answer"]) for record in hook_records(project)] == [
        (agent, verdict.replace("block", "deny")) for verdict, agent, *_ in CASES]
    assert project.postern("audit", "verify").returncode == 0


def test_a_record_holds_enough_to_derive_its_verdict(project):
    for _, *case in CASES:
        call(project, *case)
    derived = 0
    for record in hook_records(project):
        action = record["action"]
        if record["basis"] in ("unsure", "unusable_call"):
            assert record["verdict"] == ("ask" if record["basis"] == "unsure" else "deny")
            continue
        if action["kind"] == "http":
            words = ["GET", "{scheme}://{host}:{port}{path}".format(**action)]
        else:
            words = action.get("words") or [action.get("name") or action["paths"][0]]
        checked = json.loads(project.postern("check", "--json", action["kind"], *words).stdout)
        assert (checked["verdict"] == record["verdict"]) != record.get("rules_only", False), record
        derived += 1
    assert derived > len(CASES) / 2


def test_the_refusal_and_the_list_say_what_and_why(project):
    _, reason = call(project, "claude", "Bash", {"command": "cd src\ncat ../.env # \x1b[2J"})
    assert all(part in reason for part in (".env", "no-secrets", "policy.gate:2", "Keys stay here"))
    call(project, "codex", "mcp__mail__send", {"password": "hunter2"}, "--agent", "reviewer")
    call(project, "claude", "WebFetch", {"url": "https://docs.example.test/a?token=hunter2"})
    for url in ("https://me:hunter2@docs.example.test/a", "https://me:hunter2/x@a.test/", "https://me:hunter2#x@a.test",
                "me:hunter2@a.test//x", "https://docs.example.test:443/@scope/a"):
        call(project, "claude", "WebFetch", {"url": url})
    call(project, "claude", "Write", {"file_path": "a.txt", "content": "hunter2"})
    listing = project.postern("audit", "list").stdout
    assert "claude Bash: cd src" in listing and f"[read {project.workspace}/.env; no-secrets, " in listing
    assert "reviewer mcp__mail__send" in listing and "refused, since nobody could be asked" in listing
    assert "claude WebFetch: https://docs.example.test/a " in listing and "\x1b" not in listing
    assert "hunter2" not in json.dumps(project.records()) and "docs.example.test:443/@scope/a" in listing


def test_shell_text_is_recorded_without_plain_credentials(world):
    kept = """TOKEN="$(id)" sh -c 'A=authorization: id'; x --token; echo "it's\\" """
    text = "API_TOKEN=hunter2 curl -H 'Authorization: Bearer hunter2' --password hunter2|cat; " + kept
    text = "git -c 'http.extraHeader=Authorization: Bearer hunter2'; " + text
    call(world, "claude", "Bash", {"command": text})
    [record] = world.records()
    hidden = "git -c <credential>; <credential> curl -H <credential> --password <credential>|cat; "
    assert record["hook"]["deeds"] == [{"kind": "shell", "text": hidden + kept}]
    assert "hunter2" not in json.dumps(record)


def test_a_refused_search_names_the_globs_that_pass(project):
    (project.workspace / "notes/private.md").unlink()
    verdict, reason = call(project, "claude", "Grep", {"pattern": "KEY"})
    globs = reason.split("add to `glob`: ")[1]
    assert (verdict, globs) == ("deny", "!.env !secrets")
    assert call(project, "claude", "Grep", {"pattern": "KEY", "glob": globs})[0] == "allow"


def test_an_ask_is_refused_where_a_prompt_is_not_enough(world):
    key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI" + "A" * 43
    rules = f'ask exec "make"\nask exec "deploy" by 1 of alice\napprover alice = "{key}"\n'
    world.policy(rules)
    assert call(world, "claude", "Bash", {"command": "make"})[0] == "ask"
    for agent, text, phrase in [("claude", "make && deploy", "`by`"), ("codex", "make", "cannot make codex ask")]:
        verdict, reason = call(world, agent, "Bash", {"command": text})
        assert verdict == "deny" and phrase in reason
    world.policy(rules + "set unattended = true")
    verdict, reason = call(world, "claude", "Bash", {"command": "make"})
    assert verdict == "deny" and "`unattended`" in reason


def test_conditions_see_the_agent(world):
    world.policy("deny tool Task when agent = codex, ci")
    found = [call(world, agent, "Task", {}, *flags)[0] for agent, *flags in (["claude"], ["codex"],
                                                                             ["claude", "--agent", "ci"])]
    assert found == ["allow", "deny", "deny"]


def test_the_projects_policy_holds_wherever_the_agent_stands(world):
    world.write(".postern/policy.gate", "deny read ./keys")
    below, link = world.mkdir("keys/old"), world.root / "link"
    link.symlink_to(world.workspace)
    read = {"file_path": str(below / "a")}
    assert call(world, "codex", "view_image", {"path": "a"}, cwd=str(below))[0] == "deny"
    assert call(world, "claude", "Read", read, cwd="/", env={"CLAUDE_PROJECT_DIR": str(link)})[0] == "deny"
    assert call(world, "claude", "Read", read, "--workspace", world.workspace, cwd="/")[0] == "deny"
    assert call(world, "cursor", "Read", read, cwd="", workspace_roots=["/usr", str(world.workspace)])[0] == "deny"
    assert call(world, "claude", "Write", {"file_path": str(link / "a")}, cwd=str(link))[0] == "allow"


@pytest.mark.parametrize("agent", AGENTS)
def test_input_that_cannot_be_used_blocks_and_is_recorded(world, agent):
    good = message(world, agent, "Task", {})
    shell = SHELLS[agent]
    inputs = [("", "not valid JSON"), (good[:-1], "not valid JSON"), (good + "\0", "NUL"), ("[]", "not a JSON object"),
              ("{}", "has no"), (good.replace('"Task"', "7"), "not text"), (good.replace("cwd", "tool_name"), "twice"),
              (message(world, agent, shell, {}), "no `command`"),
              (message(world, agent, shell, {"command": [1]}), "wrong type"),
              (message(world, agent, shell, "ls"), "not an object"),
              (message(world, agent, "Read", {"file_path": "a\0b"}), "NUL"),
              (message(world, agent, "Read", {"file_path": "a/" * 3000}), "too long"),
              (message(world, agent, "Task", {}, hook_event_name="Stop"), "this is `Stop`"),
              ('{"a":' + "[" * 100_000, "limit of 200"), (good + " " * (16 << 20), "limit of 16 MiB")]
    for text, phrase in inputs:
        verdict, reason = answer(agent, world.postern("hook", agent, input=text))
        assert verdict == "block" and phrase in reason
    assert [(record["verdict"], record["basis"]) for record in world.records()] == (
        [("deny", "unusable_call")] * len(inputs))
    assert answer(agent, world.postern("hook", agent, input="\ufeff" + good + "\r\n"))[0] == "allow"


@pytest.mark.parametrize("words", [[], ["clod"], ["claude", "--no-such"], ["claude", "--timeout", "0"],
                                   ["claude", "--policy", "missing.gate"], ["claude", "--workspace", "missing"],
                                   ["claude", "--except-shell"], ["claude", "--settings", "a"]])
def test_bad_usage_blocks(world, words):
    assert answer("claude", world.postern("hook", *words, input=message(world, "claude", "Task", {})))[0] == "block"


def test_a_broken_policy_or_log_blocks(world):
    assert call(world, "claude", "Task", {})[0] == "allow"
    full = world.host("bash", "-c", 'ulimit -f 0; "$0" hook claude', world.binary,
                      input=message(world, "claude", "Task", {}))
    verdict, reason = answer("claude", full)
    assert verdict == "block" and "log cannot be written" in reason
    verdict, reason = call(world, "claude", "Task", {}, env={"POSTERN_HOME": str(world.write("file", ""))})
    assert verdict == "block" and "file" in reason
    world.policy("deny raed .env")
    verdict, reason = call(world, "claude", "Task", {})
    assert verdict == "block" and "policy.gate:1" in reason


@pytest.mark.parametrize("whom, number", [("worker", signal.SIGILL), ("worker", signal.SIGKILL),
                                          ("hook", signal.SIGABRT), ("hook", signal.SIGTERM)])
def test_a_signal_blocks(world, whom, number):
    hook = world.start("hook", "claude", "--timeout", DEADLINE)
    wait_until(lambda: descendants_of(hook.pid))
    os.kill(hook.pid if whom == "hook" else min(descendants_of(hook.pid)), number)
    assert hook.wait(DEADLINE) == 2
    assert signal.strsignal(number) in hook.stderr.read()


def test_a_call_that_takes_too_long_blocks(world):
    assert call(world, "claude", "Task", {})[0] == "allow"
    folder = os.open(world.state / "log", os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_EX)
    verdict, reason = call(world, "claude", "Task", {}, "--timeout", "1")
    os.close(folder)
    assert verdict == "block" and "within 1 s" in reason


def test_calls_at_once_share_a_new_log(world):
    hooks = [world.start("hook", "claude") for _ in range(8)]
    for hook in hooks:
        hook.stdin.write(message(world, "claude", "Task", {}))
        hook.stdin.close()
    assert [hook.wait(DEADLINE) for hook in hooks] == [0] * 8
    assert len(hook_records(world)) == 8
