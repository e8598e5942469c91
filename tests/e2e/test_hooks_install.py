"""`postern hook AGENT --install`: the agent's settings gain a hook that works, and lose nothing."""

import json
import shutil

import pytest

from support.hooks import AGENTS, EVENTS, answer, message

FILES = {"claude": ".claude/settings.json", "codex": ".codex/hooks.json", "gemini": ".gemini/settings.json",
         "cursor": ".cursor/hooks.json"}


def entries(path, agent):
    found = json.loads(path.read_text(encoding="utf-8-sig"))["hooks"][EVENTS[agent]]
    return found if agent == "cursor" else [entry for group in found for entry in group["hooks"]]


def install(world, agent, *flags, **options):
    result = world.postern("hook", agent, "--install", *flags, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize("agent", AGENTS)
def test_the_installed_command_works_and_blocks_once_the_binary_is_gone(world, agent):
    world.binary = shutil.copy(world.binary, world.mkdir("it's here"))
    world.write("my rules.gate", "deny tool Task")
    path = world.home / FILES[agent]
    assert f"Installed the hook in {path}" in install(world, agent, "--policy", "my rules.gate")
    [entry] = entries(path, agent)
    assert entry["timeout"] == (30_000 if agent == "gemini" else 30)

    def verdict(tool):
        text = message(world, agent, tool, {})
        return answer(agent, world.host("sh", "-c", entry["command"], input=text, cwd="/"))[0]

    assert (verdict("Task"), verdict("Todo")) == ("deny", "allow")
    shutil.rmtree(world.workspace / "it's here")
    assert verdict("Todo") == "block"


@pytest.mark.parametrize("shell", ["sh", "zsh", "fish"])
def test_a_hook_that_fails_still_takes_all_of_codexs_message(world, shell):
    world.binary = shutil.copy(world.binary, world.mkdir("bin"))
    install(world, "codex")
    [entry] = entries(world.home / FILES["codex"], "codex")
    shutil.rmtree(world.workspace / "bin")
    script = 'head -c 1000000 /dev/zero | "$0" -c "$1"; echo "${PIPESTATUS[@]}"'
    result = world.host("bash", "-c", script, shell, entry["command"])
    assert result.stdout == "0 2\n" and "postern: the hook failed" in result.stderr


@pytest.mark.parametrize("agent", AGENTS)
def test_it_keeps_the_rest_and_is_added_once(world, agent):
    theirs = {"command": "audit && postern hook claude"}
    others = [theirs if agent == "cursor" else {"matcher": "*", "hooks": [theirs]}]
    settings = {"zeta": ["\u00e9", 1.5, None], "hooks": {"Stop": [], EVENTS[agent]: others}, "alpha": {"b": 1, "a": 2}}
    real = world.write("dotfiles/settings", "\ufeff" + json.dumps(settings, indent="\t").replace("\n", "\r\n"))
    real.chmod(0o640)
    path = world.home / FILES[agent]
    world.mkdir(path.parent)
    path.symlink_to(real)

    install(world, agent)
    first = real.read_bytes()
    assert "already" in install(world, agent) and real.read_bytes() == first
    assert first.startswith(b'\xef\xbb\xbf{\r\n\t"zeta"') and first.count(b"\n") == first.count(b"\r\n")
    assert path.is_symlink() and real.stat().st_mode & 0o777 == 0o640 and list(real.parent.iterdir()) == [real]

    install(world, agent, "--timeout", "5")
    kept, ours = entries(path, agent)
    assert kept == theirs and "--timeout 5" in ours["command"]
    after = json.loads(real.read_text(encoding="utf-8-sig"))
    after["hooks"][EVENTS[agent]].pop()
    after["hooks"] = dict(list(after["hooks"].items())[:2])
    assert json.dumps(dict(list(after.items())[:3])) == json.dumps(settings)


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_renamed_binary_knows_its_own_entry_and_no_other(world, agent):
    world.binary = shutil.copy(world.binary, world.mkdir("bin") / "gate")
    theirs = {"command": f"audit && {world.binary} hook {agent} || exit 2"}
    path = world.write(world.home / FILES[agent], json.dumps({"hooks": {EVENTS[agent]: [{"hooks": [theirs]}]}}))
    install(world, agent)
    install(world, agent, "--timeout", "5")
    kept, ours = entries(path, agent)
    assert kept == theirs and "--timeout 5" in ours["command"]


def test_cursor_judges_a_shell_call_once_where_it_can_ask(world):
    world.policy('ask exec "make"')
    install(world, "cursor")
    settings = json.loads((world.home / FILES["cursor"]).read_text())
    found = []
    for event, tool in [("preToolUse", "Shell"), ("beforeShellExecution", "beforeShellExecution")]:
        [entry] = settings["hooks"][event]
        assert entry["failClosed"] and settings["version"] == 1
        text = message(world, "cursor", tool, {"command": "make"})
        found.append(answer("cursor", world.host("sh", "-c", entry["command"], input=text))[0])
    assert found == ["allow", "ask"] and len(world.records()) == 1


@pytest.mark.parametrize("text, phrase", [
    ('{"a": 1,}', "not valid JSON"), ('{// mine\n}', "not valid JSON"), ("[]", "not a JSON object"),
    ('{"a": 1, "a": 2}', "twice"), ('{"hooks": []}', "`hooks` is not an object"),
    ('{"hooks": {"PreToolUse": {}}}', "`PreToolUse` is not an array"),
])
def test_a_file_that_it_cannot_read_is_left_alone(world, text, phrase):
    path = world.write("settings.json", text)
    result = world.postern("hook", "claude", "--install", "--settings", "settings.json")
    assert result.returncode == 2 and phrase in result.stderr and "settings.json" in result.stderr
    assert path.read_text() == text


def test_a_failed_write_leaves_the_old_file(world):
    path = world.write("config/settings.json", "{}")
    result = world.host("bash", "-c", 'trap "" XFSZ; ulimit -f 0; "$0" hook claude --install', world.binary,
                        env={"CLAUDE_CONFIG_DIR": str(path.parent)})
    assert result.returncode == 2 and path.read_text() == "{}" and list(path.parent.iterdir()) == [path]
