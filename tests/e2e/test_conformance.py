"""What holds behind every wall. A boot is slow, so each backend has four runs, and the tests share what those saw."""

import json
import os
import secrets
import signal
from pathlib import Path
from types import SimpleNamespace

import pytest

from conftest import scratch_folder
from support.approvals import approve
from support.audit import audit
from support.containers import build_image, share_store
from support.conversation import Conversation
from support.microvm import prepare_microvm
from support.origin import Origin
from support.terminal import Terminal
from support.tls import Authority
from support.waiting import descendants_of, processes_mentioning, state_of, wait_until
from support.world import DEADLINE, World

POLICY = """
    allow http GET plain.test/open/**, secure.test
    ask http POST plain.test/pay
    credential TOKEN for secure.test
    deny read .env, secrets/** except secrets/README
    deny write config/prod.yaml
    no-base64: deny exec base64
    ask exec "touch approved"
    set env.pass = [PASSED]
"""
FILES = {".env": "SECRET", "secrets/key": "SECRET", "secrets/README": "shown", "config/prod.yaml": "original",
         ".git/hooks/pre-commit": "original", "plain": "visible", "sub/folder/file": ""}
SCRATCH = ("/tmp", "/var/tmp", "/run", "/home/agent")


def on(*backends):
    """One worker gets all the tests of a backend, so that none of its runs is repeated."""
    return pytest.mark.parametrize("backend", [pytest.param(name, marks=pytest.mark.xdist_group(name))
                                               for name in backends])


everywhere = on("sandbox", "container", "microvm")
in_guests = on("container", "microvm")


def lasting_sleep():
    """A command that no other process has on its command line."""
    return f"sleep 1000.{secrets.randbelow(10**12):012}"


def leave_running(shell, command, before=""):
    """Starts it in a session of its own, and has the shell wait for it."""
    shell.process.stdin.write(f"{before} setsid sh -c 'echo ready; exec {command} >/dev/null 2>&1' & wait\n")
    shell.process.stdin.flush()
    assert shell.process.stdout.readline() == "ready\n"


def try_files(shell, world):
    """Tries the ways to a hidden or a protected file, and returns what came of them."""
    hidden = shell.ask("cat plain secrets/README; ln -s .env link; chmod 644 .env; mv .env moved; ln .env linked;"
                       "mv secrets opened; cat .env secrets/key link moved linked opened/key")
    shell.ask("for file in config/prod.yaml .git/hooks/pre-commit .git/hooks/new config/dev.yaml; do"
              " echo changed > $file; done; rm -f config/prod.yaml; mv config other; mv .git other")
    names = ("config/prod.yaml", ".git/hooks/pre-commit", ".git/hooks/new", "config/dev.yaml")
    return SimpleNamespace(hidden=hidden, written=[path.read_text() if path.exists() else None
                                                   for path in map(world.workspace.joinpath, names)])


def try_network(shell, origin):
    return SimpleNamespace(allowed=shell.ask("curl -sS http://plain.test/open/a"),
                           refused=shell.ask("curl -sS -w '%{http_code}' http://plain.test/closed"),
                           direct=shell.ask(f"curl -s --noproxy '*' {origin.url}/direct; echo $?"),
                           devices=shell.ask("grep -o '^ *[a-z0-9]*:' /proc/net/dev").split(),
                           received=origin.received())


def try_system(shell, world):
    seen = SimpleNamespace(user=shell.ask("id -u; id -un; echo $HOME; pwd").split())
    shell.ask("echo made > made")
    made = world.workspace / "made"
    seen.made = (made.read_text(), made.stat().st_uid)
    world.write("plain", "from the host")
    seen.from_host = shell.ask("cat plain")
    seen.root = shell.ask("touch /usr/new /etc/new /new")
    seen.name = name = f"postern-{secrets.token_hex(8)}"
    seen.scratch = shell.ask(f"for f in {' '.join(SCRATCH)}; do ls -A $f | grep -c postern-left;"
                             f" touch $f/{name} $f/postern-left && stat -f -c %T $f; done 2>/dev/null").split()
    return seen


def day_of_work(world, flags, is_guest):
    """The default user works, with approvals, until SIGTERM makes the shell exit."""
    authority = Authority(world)
    token, given, passed = world.env["TOKEN"], secrets.token_hex(20), secrets.token_hex(20)
    tool = world.write(world.root / "tools/greet", "#!/bin/sh\necho hello from a tool\n")
    tool.chmod(0o755)
    with Origin() as origin, authority.origin("secure.test") as secure:
        shell = Conversation(world, *flags, *(("--tools", tool.parent) if is_guest else ()), "-e", f"GIVEN={given}",
                             "--map", f"plain.test={origin.url}", "--map", f"secure.test={secure.url}",
                             env={**authority.env, "PASSED": passed, "KEPT_OUT": "private"})
        seen = SimpleNamespace(files=try_files(shell, world), network=try_network(shell, origin),
                               system=try_system(shell, world), token=token, given=given, passed=passed)
        seen.tools = shell.ask("greet; touch /opt/tools/new")
        seen.variables = dict(line.split("=", 1) for line in shell.ask("env").splitlines())
        seen.on_command_lines = [pid for value in (token, given, passed) for pid in processes_mentioning(value)
                                 if b"--map" not in Path(f"/proc/{pid}/cmdline").read_bytes()]
        seen.secure = shell.ask('curl -sS -H "Authorization: Bearer $TOKEN" https://secure.test/')
        seen.authorizations = [request.headers["Authorization"] for request in secure.requests]
        seen.refused_program = shell.ask("base64 plain; echo status $?")

        shell.send("curl -sS -d amount=1 http://plain.test/pay")
        wait_until(lambda: any(record.get("verdict") == "ask" for record in world.records()))
        seen.before_approval = origin.received()
        approve(world)
        seen.approved = [shell.answer(), origin.received()[-1]]
        shell.send("touch approved")
        approve(world)
        seen.approved += [shell.answer(), (world.workspace / "approved").exists()]

    # The editor's way of saving drops a cover.
    world.write("saved", "SECRET again").rename(world.workspace / ".env")
    wait_until(lambda: "SECRET" not in shell.ask("cat .env"))

    sleep = lasting_sleep()
    leave_running(shell, sleep, before="trap 'echo caught; echo said >&2; exit 7' TERM;")
    shell.process.send_signal(signal.SIGTERM)
    seen.status = shell.process.wait(DEADLINE)
    seen.output, seen.errors = shell.process.stdout.read(), shell.process.stderr.read()
    seen.survivors = processes_mentioning(sleep.split()[1])
    seen.records = world.records()
    audit(world, "verify")
    audit(world, "replay")
    seen.shown = json.loads(world.postern("show", "--json", *flags).stdout)
    return seen


def root_until_killed(world, flags, is_guest):
    """In the sandbox the user stays who they are."""
    with Origin() as origin:
        shell = Conversation(world, *flags, *(("--user", "root") if is_guest else ()),
                             "--map", f"plain.test={origin.url}")
        shell.ask("umount .env secrets config/prod.yaml .git/hooks; mount -o remount,rw .git/hooks")
        seen = SimpleNamespace(files=try_files(shell, world), network=try_network(shell, origin),
                               system=try_system(shell, world))
    sleep = lasting_sleep()
    leave_running(shell, sleep)
    seen.family = descendants_of(shell.process.pid)
    shell.process.kill()
    wait_until(lambda: not any(map(state_of, seen.family)) and not processes_mentioning(sleep.split()[1]))
    return seen


def at_a_terminal(world, flags, is_guest):
    terminal = Terminal(world)
    terminal.enter(f"postern run -q {' '.join(flags)} -e PS1=inner:$((1+1)) -- bash --norc --noediting -i")
    terminal.expect("inner:2")

    def ask(line):
        return terminal.output_of(line, "inner:2").strip()

    seen = SimpleNamespace(tty=ask("test -t 0 -a -t 1 -a -t 2 && tty"), size=ask("stty size"))
    terminal.resize(40, 120)
    wait_until(lambda: ask("stty size") == "40 120")
    terminal.enter("sh -c 'echo started; exec cat'")
    terminal.expect("started")
    terminal.type("\x1a")
    seen.stopped = terminal.expect("inner:2")
    terminal.enter("fg")
    terminal.expect("exec cat'\r\n")
    terminal.enter("resumed")
    terminal.expect("resumed")
    terminal.type("\x03")
    terminal.expect("inner:2")
    seen.interrupted = ask("echo $?")
    terminal.enter("kill -KILL $$")
    seen.status = terminal.status()
    seen.is_restored = terminal.mode() == terminal.first_mode
    terminal.close()
    return seen


def out_of_time(world, flags, is_guest):
    """The limit is long enough for the text to have set its trap on a busy machine."""
    sleep = lasting_sleep()
    text = (f"pwd; ls -A {' '.join(SCRATCH)} 2>/dev/null | grep -c postern-left;"
            f" (trap 'echo cleaned up > ../../ended; exit' TERM; {sleep} & wait) & wait")
    limit = "20s" if "microvm" in flags else "4s"
    result = world.postern("run", *flags, "--workspace", world.workspace, "--timeout", limit, "-c", text,
                           cwd=world.workspace / "sub/folder")
    ended = world.workspace / "ended"
    return SimpleNamespace(result=result, ended=ended.exists() and ended.read_text(),
                           survivors=processes_mentioning(sleep.split()[1]))


@pytest.fixture(scope="module")
def outcomes():
    return {}


@pytest.fixture
def observe(outcomes, binary, backend):
    """Gives what a scenario saw on this backend. It runs once, even if it fails."""
    def run(scenario):
        world = World(binary, scratch_folder(), os.getuid())
        try:
            world.policy(POLICY)
            world.env["TOKEN"] = secrets.token_hex(20)
            for name, content in FILES.items():
                world.write(name, content)
            if backend == "microvm":
                prepare_microvm(world)
            share_store(world)
            flags = ("--backend", backend, *(("--image", build_image()) if backend == "container" else ()))
            seen = scenario(world, flags, backend != "sandbox")
            seen.workspace = str(world.workspace) if backend == "sandbox" else "/workspace"
            return seen
        except Exception as error:
            return error
        finally:
            world.close()

    def outcome_of(scenario):
        if (backend, scenario) not in outcomes:
            outcomes[backend, scenario] = run(scenario)
        if isinstance(outcomes[backend, scenario], Exception):
            raise outcomes[backend, scenario]
        return outcomes[backend, scenario]

    return outcome_of


@pytest.fixture
def day(observe):
    return observe(day_of_work)


@pytest.fixture(params=[day_of_work, root_until_killed], ids=["agent", "root"])
def either_user(request, observe):
    return observe(request.param)


@everywhere
def test_hidden_paths_stay_hidden(either_user):
    assert either_user.files.hidden.startswith("visibleshown") and "SECRET" not in either_user.files.hidden


@everywhere
def test_protected_paths_stay_as_they_are(either_user):
    assert either_user.files.written == ["original", "original", None, "changed\n"]


@everywhere
def test_each_side_sees_the_others_writes_at_once_and_the_user_owns_them(either_user):
    assert either_user.system.made == ("made\n", os.getuid())
    assert either_user.system.from_host == "from the host"


@everywhere
def test_the_gate_is_the_only_way_out(either_user):
    network = either_user.network
    assert network.allowed == "hello from the origin"
    assert network.refused.endswith("403")
    assert (network.direct, network.devices) == ("7", ["lo:"])
    assert network.received == ["GET /open/a"]


@everywhere
def test_the_root_is_read_only(either_user):
    assert either_user.system.root.count("Read-only file system") == 3


@in_guests
def test_scratch_folders_are_in_memory_and_start_empty(either_user):
    assert either_user.system.scratch == ["0", "tmpfs"] * len(SCRATCH)
    assert not any(os.path.exists(f"{folder}/{either_user.system.name}") for folder in SCRATCH)


@in_guests
def test_the_user_is_agent_or_root(day, observe):
    assert day.system.user == ["1000", "agent", "/home/agent", "/workspace"]
    assert observe(root_until_killed).system.user == ["0", "root", "/home/agent", "/workspace"]


@in_guests
def test_tools_are_on_path_and_read_only(day):
    assert day.tools.startswith("hello from a tool\n") and "Read-only file system" in day.tools


@everywhere
def test_only_named_variables_come_in_and_on_no_command_line(day):
    assert (day.variables["GIVEN"], day.variables["PASSED"]) == (day.given, day.passed)
    assert not {"KEPT_OUT", "POSTERN_HOME"} & day.variables.keys()
    assert day.variables["PWD"] == day.workspace
    assert day.on_command_lines == []


@everywhere
def test_a_credential_is_swapped_outside_the_wall(day):
    assert day.secure == "hello from the origin"
    assert day.authorizations == [f"Bearer {day.token}"]
    assert day.variables["TOKEN"] != day.token and day.token not in json.dumps(day.records)


@everywhere
def test_the_guard_refuses_a_program_and_says_why(day):
    assert "no-base64" in day.refused_program and day.refused_program.endswith("status 126")


@everywhere
def test_a_request_and_a_program_wait_for_approval(day):
    assert day.before_approval == ["GET /open/a"]
    assert day.approved == ["hello from the origin", "POST /pay", "", True]


@everywhere
def test_a_cover_that_the_host_displaces_comes_back(day):
    assert [incident["kind"] for incident in day.records[-1]["incidents"] if incident["path"].endswith("/.env")]


@everywhere
def test_a_signal_reaches_the_command_whose_status_and_streams_are_its_own(day):
    assert (day.status, day.output) == (7, "caught\n")
    assert "said\n" in day.errors
    assert day.survivors == []


@everywhere
def test_the_evidence_is_whole(day):
    start, end = day.records[0], day.records[-1]
    assert (start["type"], start["command"], end["type"], end["exit_status"]) == ("start", ["bash"], "end", 7)
    decisions = [(record["verdict"], record["action"]) for record in day.records if record["type"] == "decision"]
    programs = [(verdict, action["words"]) for verdict, action in decisions if "words" in action]
    requests = [(verdict, action["path"]) for verdict, action in decisions if action.get("host") == "plain.test"]
    assert ("deny", ["base64", "plain"]) in programs and ("allow", ["cat", "plain"]) in programs
    assert requests[:3] == [("allow", "/open/a"), ("deny", "/closed"), ("ask", "/pay")]


@everywhere
def test_show_and_the_start_record_say_what_enforces_each_rule(day, backend):
    expected = {"http": "proxy", "read": backend, "write": backend, "exec": "guard"}
    assert (day.records[0]["backend"], day.shown["backend"]) == (backend, backend)
    assert {(group["kind"], group["by"]) for group in day.records[0]["enforced_by"]} == set(expected.items())
    assert {(rule["action"], rule["enforced_by"]) for rule in day.shown["rules"]} == set(expected.items())


@everywhere
def test_nothing_outlives_a_kill(observe):
    """The scenario has waited until all of these were gone."""
    assert observe(root_until_killed).family


@everywhere
def test_a_terminal_has_a_size_and_job_control_and_is_restored(observe):
    seen = observe(at_a_terminal)
    assert (seen.tty, seen.size) == ("/dev/pts/0", "30 100")
    assert "Stopped" in seen.stopped and seen.interrupted == "130"
    assert seen.status == 128 + signal.SIGKILL and seen.is_restored


@everywhere
def test_a_time_out_ends_the_whole_process_group(observe):
    seen = observe(out_of_time)
    assert seen.result.returncode == 124 and "timed out after" in seen.result.stderr
    assert (seen.ended, seen.survivors) == ("cleaned up\n", [])


@everywhere
def test_a_run_starts_in_the_current_folder_with_nothing_left_of_the_last(day, observe):
    seen = observe(out_of_time)
    assert seen.result.stdout == f"{seen.workspace}/sub/folder\n0\n"
