"""`postern run` as a command: its status, streams, signals and environment, and what it does when it cannot start."""

import json
import os
import shutil
import signal
import socket
import subprocess

import pytest

from support.waiting import descendant_named, descendants_of, state_of, wait_until
from support.world import DEADLINE


def environment_inside(world, *flags, **host):
    result = world.postern("run", *flags, "--", "env", "-0", env=host)
    assert result.returncode == 0, result.stderr
    return dict(entry.split("=", 1) for entry in result.stdout.split("\0") if entry)


def started(world, script):
    """Starts a script that prints `ready`, and waits for that."""
    run = world.start("run", "--", "bash", "-c", script)
    assert run.stdout.readline() == "ready\n"
    return run


def assert_nothing_ran(world, result, *phrases):
    assert (result.returncode, result.stdout) == (125, "")
    assert not (world.workspace / "ran").exists()
    for phrase in phrases:
        assert phrase in result.stderr


@pytest.mark.parametrize("script, status", [("true", 0), ("exit 1", 1), ("exit 255", 255), ("kill -TERM $$", 143)])
def test_the_status_is_the_commands_and_is_recorded(each_user, script, status):
    result = each_user.shell(script)
    assert (result.returncode, result.stdout, result.stderr) == (status, "", "")
    start, _, end = each_user.records()
    assert (start["type"], start["agent"], start["command"]) == ("start", "bash", ["bash", "-c", script])
    assert (end["type"], end["run"], end["exit_status"]) == ("end", start["run"], status)


def test_words_arrive_as_they_were_given(world):
    words = ["", "--help", "[a,b]", "a b\n", "-e", "--", "x" * 100_000]
    assert world.postern("run", "--", "printf", r"%s\0", *words).stdout.split("\0")[:-1] == words


@pytest.mark.parametrize("program, status, phrase", [
    ("no-such-program", 127, "`no-such-program`: there is no such command on PATH"),
    ("./missing", 127, "No such file"),
    ("./orphan", 127, "its interpreter is missing"),
    ("./plain", 126, "Permission denied"),
])
def test_a_command_that_cannot_be_started(each_user, program, status, phrase):
    each_user.write("plain", "text")
    each_user.write("orphan", "#!/no/such/interpreter\n").chmod(0o755)
    closed = each_user.mkdir("closed")
    closed.chmod(0)
    result = each_user.postern("run", "--", program, env={"PATH": f"{closed}:/usr/bin"})
    closed.chmod(0o700)
    assert result.returncode == status
    assert phrase in result.stderr


def test_streams_are_separate_and_exact(each_user):
    data = os.urandom(1 << 20)
    result = each_user.shell("cat; printf 'a\\r\\nb' >&2", input=data, text=False)
    assert (result.stdout, result.stderr) == (data, b"a\r\nb")


def test_closed_streams_become_dev_null(world):
    result = world.host("bash", "-c", f"{world.binary} run -- sh -c 'echo a; cat; echo $? > status' <&- >&- 2>&-")
    assert result.returncode == 0
    assert (world.workspace / "status").read_text() == "0\n"
    assert world.postern("audit", "verify").returncode == 0


def test_a_reader_that_leaves_ends_the_command_and_not_the_record(world):
    world.host("bash", "-c", f"{world.binary} run -- yes | head -1")
    assert world.records()[-1]["exit_status"] == 128 + signal.SIGPIPE


def test_a_file_on_stdin_is_exact_and_stays_read_only(each_user):
    data = os.urandom(300_000)
    outside = each_user.write(each_user.home / "input", data)
    with outside.open() as file:
        assert each_user.shell("cat; echo changed > /dev/stdin", stdin=file, text=False).stdout == data
    assert outside.read_bytes() == data


def test_what_the_command_leaves_unread_is_there_for_the_next(world):
    world.write("lines", "one\ntwo\n")
    assert world.host("bash", "-c", f"{{ {world.binary} run -- bash -c read; cat; }} < lines").stdout == "two\n"


def test_a_folder_or_a_network_socket_is_refused_as_a_stream(world):
    assert_nothing_ran(world, world.host("bash", "-c", f"{world.binary} run -- touch ran < ~"), "input is a folder")
    with socket.socket() as unconnected:
        assert_nothing_ran(world, world.shell("touch ran", stdin=unconnected), "input is a network socket")


@pytest.mark.parametrize("name", ["TERM", "INT", "HUP", "QUIT", "USR1", "USR2"])
def test_signals_reach_traps(each_user, name):
    run = started(each_user, f"trap 'echo caught; exit 7' {name}; echo ready; while :; do sleep 0.05; done")
    run.send_signal(signal.Signals["SIG" + name])
    assert run.communicate(timeout=DEADLINE)[0] == "caught\n"
    assert run.returncode == 7


def test_nohup_is_honoured(world):
    assert world.host("nohup", world.binary, "run", "--", "bash", "-c", "kill -HUP $$; echo alive").stdout == "alive\n"


def test_a_command_stopped_and_resumed_from_inside_does_not_stop_postern(world):
    script = "(until grep -q stopped /proc/$$/status; do :; done; kill -CONT $$) & kill -STOP $$; echo resumed"
    assert world.shell(script).stdout == "resumed\n"


@pytest.mark.parametrize("ending", ["exit", "kill"])
def test_everything_inside_dies_with_the_run(each_user, ending):
    run = started(each_user, "trap '' HUP TERM; setsid sleep 1000 & sleep 1000 & echo ready; read")
    inside = descendants_of(run.pid)
    assert len(inside) >= 5
    if ending == "kill":
        run.kill()
        wait_until(lambda: not any(map(state_of, inside)))
    else:
        run.communicate("\n", timeout=DEADLINE)
        assert not any(map(state_of, inside))


def test_a_sandbox_that_is_killed_is_posterns_failure(world):
    run = started(world, "echo ready; read")
    os.kill(descendant_named(run.pid, "bwrap"), signal.SIGKILL)
    assert run.wait(DEADLINE) == 125
    assert "the sandbox ended before the command did" in run.stderr.read()
    assert world.records()[-1]["exit_status"] == 125


def test_the_hosts_environment_stays_outside(each_user):
    each_user.policy("set env.pass = [CI_*]\n")
    inside = environment_inside(each_user, "-e", "A=b=c", "--env", "EMPTY=", SECRET="x", CI_JOB="7", TERM="vt100")
    assert "SECRET" not in inside and "POSTERN_HOME" not in inside
    expected = {"A": "b=c", "EMPTY": "", "CI_JOB": "7", "TERM": "vt100", "LANG": "C.UTF-8", "HOME": str(each_user.home)}
    assert expected.items() <= inside.items()


def test_env_inherit_passes_everything(world):
    world.policy("set env.inherit = true\n")
    assert environment_inside(world, SECRET="x")["SECRET"] == "x"


def test_the_current_folder_is_kept_only_inside_the_workspace(each_user):
    inner = each_user.mkdir("a/b")
    flags = ("--workspace", each_user.workspace)
    assert each_user.shell("pwd", *flags, cwd=inner).stdout == f"{inner}\n"
    assert each_user.shell("pwd", *flags, cwd=each_user.home).stdout == f"{each_user.workspace}\n"


def test_the_binary_need_not_be_visible_inside(world):
    hidden = shutil.copy(world.binary, world.mkdir(world.home / ".ssh"))
    assert world.host(hidden, "run", "--", "test", "!", "-e", hidden).returncode == 0


@pytest.mark.parametrize("words, phrase", [
    ((), "there is no command to run"),
    (("--no-such-flag", "--", "touch", "ran"), "--no-such-flag"),
    (("--tty", "maybe", "--", "touch", "ran"), "--tty cannot be `maybe`"),
    (("-e", "NAME", "--", "touch", "ran"), "KEY=VALUE"),
    (("--workspace", "../home", "--", "touch", "../work/ran"), "--workspace DIR"),
    (("--workspace", "/", "--", "touch", "ran"), "the workspace cannot be /"),
])
def test_bad_usage_runs_nothing(world, words, phrase):
    assert_nothing_ran(world, world.postern("run", *words), phrase)


def test_a_broken_policy_runs_nothing(world):
    world.policy("alow connect a.test\n")
    assert_nothing_ran(world, world.shell("touch ran"), "policy.gate:1")


def test_nothing_runs_without_a_log(world):
    world.write(world.state, "not a folder")
    assert_nothing_ran(world, world.shell("touch ran"), str(world.state))
    assert checks_of(world, 1)["state"]["result"] == "failed"


def fake_bwrap(world, folder, script):
    world.write(folder / "bwrap", "#!/bin/sh\n" + script).chmod(0o755)
    return str(folder)


def checks_of(world, status, **options):
    result = world.postern("doctor", "--json", **options)
    report = json.loads(result.stdout)
    assert (result.returncode, report["ok"]) == (status, status == 0), report
    return {check["name"]: check for check in report["checks"]}


@pytest.mark.parametrize("script, cause, cure", [
    (None, "there is no `bwrap` on PATH", "apt install bubblewrap"),
    ("echo bubblewrap 0.11.1", "0.11.1, which is too old", "0.12.0 or later"),
    ("[ $1 = --version ] && echo bubblewrap 0.12.0 || echo bwrap: Creating new namespace failed >&2",
     "user namespaces are not available", ""),
])
def test_run_and_doctor_give_cause_and_cure(each_user, script, cause, cure):
    folder = each_user.mkdir(each_user.root / "bin")
    env = {"PATH": fake_bwrap(each_user, folder, script) if script else str(folder)}
    assert_nothing_ran(each_user, each_user.postern("run", "--", "/bin/touch", "ran", env=env), cause, cure)
    check = checks_of(each_user, 1, env=env)["sandbox"]
    assert check["result"] == "failed" and cause in check["detail"] and cure in check["cure"]


@pytest.mark.parametrize("cause, failures, status, launches", [
    ("Unable to apply mount flags", 4, 0, 5), ("Unable to apply mount flags", 5, 125, 5), ("No such file", 1, 125, 1)])
def test_bubblewrap_starts_again_if_a_mount_goes(world, cause, failures, status, launches):
    tally = world.root / "tally"
    folder = fake_bwrap(world, world.mkdir(world.root / "bin"), f"""
        if [ $1 = --args ]; then
            echo >>{tally}
            [ $(/usr/bin/wc -l <{tally}) -le {failures} ] && echo "bwrap: Can't bind mount / on /: {cause}" && exit 1
        fi
        exec {shutil.which("bwrap")} "$@"
        """)
    result = world.postern("run", "--", "/bin/touch", "ran", env={"PATH": folder})
    assert (result.returncode, len(tally.read_text())) == (status, launches), result.stderr
    assert (world.workspace / "ran").exists() == (cause not in result.stderr) == (status == 0)


def test_a_machine_without_user_namespaces(each_user):
    without = ("bwrap", "--unshare-user", "--disable-userns", "--dev-bind", "/", "/", each_user.binary)
    result = each_user.host(*without, "run", "--", "touch", "ran")
    assert_nothing_ran(each_user, result, "user namespaces are not available")
    assert each_user.records()[-1]["exit_status"] == 125


def test_one_run_does_not_start_inside_another(world):
    result = world.postern("run", "--", world.binary, "run", "--", "touch", "ran")
    assert_nothing_ran(world, result, "already inside `postern run`")


def test_on_an_old_kernel_no_unix_socket_can_be_made(world):
    older_kernel = ("strace", "-fqq", "-o/dev/null", "-einject=landlock_create_ruleset,pidfd_getfd:error=ENOSYS")
    code = "import socket; socket.socketpair(); print('pair'); socket.socket(socket.AF_UNIX)"
    result = world.host(*older_kernel, world.binary, "run", "--", "/usr/bin/python3", "-c", code)
    assert result.stdout == "pair\n" and "Operation not permitted" in result.stderr


def test_a_planted_bwrap_is_not_used(each_user):
    each_user.policy("allow write ~/bin\n")
    script = f"touch {each_user.root}/planted; echo bubblewrap 0.12.0"
    in_workspace = fake_bwrap(each_user, each_user.workspace / "bin", script)
    in_writable = fake_bwrap(each_user, each_user.home / "bin", script)
    (each_user.root / "link").symlink_to(in_workspace)
    path = f"bin:{in_workspace}:{in_writable}:{each_user.root}/link:/usr/bin"
    assert each_user.shell("echo ran", env={"PATH": path}).stdout == "ran\n"
    assert not (each_user.root / "planted").exists()


def test_doctor_on_a_healthy_machine(each_user):
    assert {name: check["result"] for name, check in checks_of(each_user, 0).items()} == {
        "sandbox": "ok", "state": "ok", "policy": "ok", "workspace": "ok"}
    assert "ran a command with bubblewrap" in each_user.postern("doctor").stdout
    assert each_user.records() == []


def test_doctor_tests_the_machine_even_from_home_or_with_a_broken_policy(world):
    checks = checks_of(world, 0, cwd=world.home)
    assert (checks["sandbox"]["result"], checks["workspace"]["result"]) == ("ok", "warning")
    world.policy("alow connect a.test\n")
    checks = checks_of(world, 1)
    assert (checks["sandbox"]["result"], checks["policy"]["result"]) == ("ok", "failed")


def test_tty_yes_makes_a_terminal_out_of_pipes(each_user):
    script = "test -t 0 -a -t 1 -a -t 2 && stty size && wc -c"
    result = each_user.shell(script, "--tty", "yes", input=b"one\ntwo", text=False)
    assert result.returncode == 0
    assert b"24 80\r\n" in result.stdout and result.stdout.endswith(b"7\r\n")
    assert each_user.shell("test -t 0 -o -t 1 -o -t 2", stdin=subprocess.DEVNULL).returncode == 1
