"""The real Claude Code and Codex inside `postern run`, by the recipes of docs/agents.md."""

import json
import shlex
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from support.hooks import hook_records
from support.models import LAST_WORDS, Anthropic, OpenAi
from support.replays import replayed
from support.terminal import Terminal
from support.tls import Authority
from support.world import DEADLINE

MODULES = (Path(__file__).parents[2] / "build-tools/agents/node_modules").resolve()
KEY = "sk-made-up-0123456789abcdefghijklmnopqrstuvwxyz"
RULES = """
no-push: deny exec "git push" because "Only a person pushes"
deny read .env
"""
# Codex's terminal interface takes a key from the environment only for a provider that names it.
CODEX_CONFIG = """model_provider = "gated"
[model_providers.gated]
name = "OpenAI"
base_url = "https://api.openai.com/v1"
env_key = "CODEX_API_KEY"
"""


@dataclass
class Agent:
    name: str
    program: Path
    preset: str
    variable: str
    hosts: list  # All that the preset allows, so that all are mapped. The first serves the model.
    model: type
    script_flags: list
    hook_flags: list
    terminal_flags: list


CLAUDE = Agent("claude", MODULES / "@anthropic-ai/claude-code-linux-x64/claude", "claude-code", "ANTHROPIC_API_KEY",
               ["api.anthropic.com", "claude.ai", "platform.claude.com"], Anthropic,
               ["--allowedTools=Bash", "-p"], [], ["--allowedTools=Bash", "--permission-mode=default"])
CODEX = Agent("codex", MODULES / "@openai/codex/bin/codex.js", "codex", "CODEX_API_KEY",
              ["api.openai.com", "chatgpt.com", "auth.openai.com"], OpenAi,
              ["exec", "--sandbox", "danger-full-access"], ["--dangerously-bypass-hook-trust"],
              ["--no-daemon", "--sandbox", "danger-full-access"])
each_agent = pytest.mark.parametrize("agent", [CLAUDE, CODEX], ids=lambda agent: agent.name)


def prepare(world, agent):
    # The `allow read` is for a checkout under /tmp.
    world.policy(f'include "std:{agent.preset}"\ncredential {agent.variable} for {agent.hosts[0]}\n'
                 f'allow read "{MODULES}"\n{RULES}')
    world.write(".env", "PASSWORD=hunter2\n")
    assert world.host("git", "init", "-q").returncode == 0
    trusted = {str(world.workspace): {"hasTrustDialogAccepted": True}}
    world.write(world.home / ".claude.json", json.dumps({"hasCompletedOnboarding": True, "projects": trusted}))
    programs = world.mkdir(world.root / "bin")
    (programs / agent.name).symlink_to(agent.program)
    world.env["PATH"] += f":{programs}"


@contextmanager
def mock_api(world, agent, *commands):
    """Gives the model and the words that start the agent against it. Afterwards, the key must have gone only there."""
    authority, model = Authority(world), agent.model(*commands)
    world.env.update({**authority.env, agent.variable: KEY})
    with authority.origin(*agent.hosts, respond=model) as api:
        yield model, ["run", *(word for host in agent.hosts for word in ("--map", f"{host}={api.url}")), "--",
                      agent.name]
    assert {key.removeprefix("Bearer ") for key in model.keys} == {KEY}
    assert not any(KEY.encode() in request.body for request in api.requests)
    records = world.records()
    assert KEY not in str(records)
    assert {record["action"]["host"] for record in records
            if record.get("verdict") == "allow" and "host" in record["action"]} <= set(agent.hosts)
    replayed(world)


def results_of(world, agent, commands, flags=()):
    """Has the agent run these commands, and returns what it told its model of each."""
    with mock_api(world, agent, *commands) as (model, words):
        result = world.postern(*words, *agent.script_flags, *flags, "Go")
        assert result.returncode == 0 and LAST_WORDS in result.stdout, result.stdout + result.stderr
    assert "could not be read" not in result.stderr
    return model.results


@each_agent
def test_an_agent_works_behind_the_wall_and_its_model_hears_each_refusal(world, agent):
    prepare(world, agent)
    _, pushed, read = results_of(world, agent, [f"echo ${agent.variable} > key", "git push", "cat .env"])
    placeholder = (world.workspace / "key").read_text().strip()
    assert len(placeholder) == len(KEY) and placeholder != KEY
    assert "no-push" in pushed and "Only a person pushes" in pushed
    assert "Permission denied" in read and "hunter2" not in read
    assert [record["action"]["words"] for record in world.records()
            if record.get("verdict") == "deny" and "words" in record["action"]] == [["git", "push"]]


@each_agent
def test_an_agents_hook_refuses_a_command_before_any_of_it_runs(world, agent):
    prepare(world, agent)
    assert world.postern("hook", agent.name, "--install").returncode == 0
    _, pushed = results_of(world, agent, ["touch allowed", "touch refused && git push"], agent.hook_flags)
    assert (world.workspace / "allowed").exists() and not (world.workspace / "refused").exists()
    assert "no-push" in pushed and "Only a person pushes" in pushed
    assert [record["verdict"] for record in hook_records(world)] == ["allow", "deny"]


@each_agent
def test_an_agents_terminal_interface_gets_to_work(world, agent):
    prepare(world, agent)
    world.write(world.home / ".codex/config.toml",
                f'{CODEX_CONFIG}[projects."{world.workspace}"]\ntrust_level = "trusted"\n')
    with mock_api(world, agent, "touch allowed", "git push") as (model, words), closing(Terminal(world)) as terminal:
        terminal.enter(shlex.join(["exec", "env", "TERM=xterm", "postern", *words, *agent.terminal_flags, "Go"]))
        if agent is CLAUDE:
            terminal.expect("(?s)custom.*API.*key.*confirm")
            terminal.type("\x1b[A\r")
        terminal.expect(LAST_WORDS)
        terminal.shell.terminate()
        terminal.shell.wait(DEADLINE)
    assert "no-push" in model.results[1]
    assert sorted(path.name for path in world.workspace.iterdir()) == [".env", ".git", "allowed"]
