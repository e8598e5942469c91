"""`postern run -c` as an agent's shell tool, its limits, and `postern show --for-agent`."""

import json
import os
import signal
import subprocess
import time

import pytest

from support.waiting import descendant_named, peak_megabytes, state_of, wait_until
from support.world import DEADLINE

OWN_MOUNTS = os.readlink("/proc/self/ns/mnt")
WHERE = "readlink /proc/self/ns/mnt"
GRACE = 5


def run(world, text, *flags, **options):
    return world.postern("run", *flags, "-c", text, **options)


def ran_outside(result):
    assert "mnt:[" in result.stdout, result.stderr
    return OWN_MOUNTS in result.stdout


def ruling(world):
    """The record of the last text."""
    return [record for record in world.records() if "hook" in record][-1]


def summary(world):
    record = ruling(world)
    return record["verdict"], record["basis"], record["hook"]["placement"]


@pytest.mark.parametrize("text, status, output", [
    ("echo $0; echo b | tr b c; exit 7", 7, "bash\nc\n"),
    ("[ a,b = a,b ]", 0, ""),
    ("", 0, ""),
    ("--version", 127, ""),
    ("cat; read line || echo closed", 0, "closed\n"),
    ("touch a.c b.h; echo !(*.c)", 0, "b.h\n"),
])
def test_text_runs_in_bash_with_no_input(world, text, status, output):
    result = run(world, text, input="for someone else\n")
    assert (result.returncode, result.stdout) == (status, output), result.stderr


def test_bash_takes_no_code_from_the_environment(world):
    world.write("rc", "echo planted\n")
    world.policy("set env.inherit = true")
    planted = {"BASH_ENV": "./rc", "BASH_FUNC_ls%%": "() { echo planted; }"}
    assert world.shell("ls", env=planted).stdout == "planted\nplanted\n"
    assert run(world, "ls", env=planted).stdout == "rc\n"


def test_refusal_underlines_the_word_and_runs_nothing(each_user):
    world = each_user
    world.policy('no-env: deny read .env because "It holds keys"')
    world.write(".env", "secret")
    world.write("notes", "public")
    assert run(world, "touch before; cat notes").stdout == "public"

    result = run(world, "touch started; cat .env")
    assert (result.returncode, result.stdout) == (126, "")
    assert not (world.workspace / "started").exists()
    first, line, marks = result.stderr.splitlines()[:3]
    assert "no-env" in first and "policy.gate:1" in first and "It holds keys" in first
    assert line[marks.index("^"):] == ".env" and marks.endswith("^~~~")
    record = ruling(world)
    assert record["action"]["paths"] == [str(world.workspace / ".env")]
    assert record["hook"]["deeds"] == [{"kind": "shell", "text": "touch started; cat .env"}]
    assert summary(world) == ("deny", "rules", "sandbox")
    assert world.records()[-1]["exit_status"] == 126


def test_placeholders_are_not_judged_as_files(world):
    world.policy("set unattended = true\ndeny read .env")
    world.write("notes", "key\n")
    text = "ls -d .* > /dev/null; grep -r key ."
    assert run(world, text).stdout == "./notes:key\n"
    world.write(".env", "key\n")
    assert run(world, text).returncode == 126


def test_rules_on_bash_are_about_the_text_and_not_the_tool(world):
    world.policy("deny exec bash")
    assert run(world, "echo ran").stdout == "ran\n"
    assert run(world, "bash -c 'echo ran'").returncode == 126
    world.write("script", "#!/bin/bash\necho ran\n").chmod(0o755)
    hidden = run(world, "./script", "--max-output", "9999")
    assert hidden.stdout == "" and hidden.stderr.count("postern: refused") == 1


def test_unsure_text_runs_only_where_the_sandbox_enforces_the_rules(world):
    world.write(".env", "secret")
    world.write("name", ".env")
    text = 'echo ran; cat "$(cat name)"'
    world.policy("deny read .env")
    confined = run(world, text)
    assert confined.stdout == "ran\n"

    for setting, verdict in [("sandbox.enabled = false", "ask"), ("sandbox.files = false", "ask"),
                             ("sandbox.enabled = false\nset unsure = deny", "deny")]:
        world.policy(f"deny read .env\nset unattended = true\nset {setting}")
        result = run(world, text)
        assert (result.returncode, result.stdout) == (126, "")
        assert summary(world)[:2] == (verdict, "unsure")


@pytest.mark.parametrize("policy, text, verdict, basis", [
    ("deny tool Bash", "ls", "deny", "rules"),
    ("ask tool Bash", "ls", "allow", "auto_allowed"),
    ("ask tool Bash\nask exec ls", "ls", "ask", "rules"),
    ("ask tool Bash\nset shell.auto_allow = false\nallow exec ls", "ls", "ask", "rules"),
    ("ask tool Bash\nset sandbox.enabled = false", "ls", "ask", "rules"),
    ("set shell.auto_allow = false\nallow exec ls, wc", "cd . && ls $HOME | wc > out", "allow", "default"),
    ("set shell.auto_allow = false\nallow exec ls", "ls | wc", "ask", "not_covered"),
    ("set shell.auto_allow = false\nallow exec ls", "ls $(id -u)", "ask", "not_covered"),
    ("set shell.auto_allow = false\nallow exec ls", "$PROGRAM", "ask", "not_covered"),
    ("set shell.auto_allow = false\nallow exec ls", ". ./script", "ask", "not_covered"),
    ("set shell.auto_allow = false\nallow exec ls", "./ls", "ask", "not_covered"),
    ("set shell.auto_allow = false\ndeny exec wc", "ls | wc", "deny", "rules"),
])
def test_verdict_and_its_recorded_basis(world, policy, text, verdict, basis):
    world.policy("set unattended = true\n" + policy)
    result = run(world, "echo ran; " + text)
    assert (result.returncode, result.stdout[:3]) == ((0, "ran") if verdict == "allow" else (126, "")), result.stderr
    assert summary(world)[:2] == (verdict, basis)


def test_an_ask_lists_the_commands_that_it_is_about(world):
    world.policy("set unattended = true\nask exec touch, rm")
    assert run(world, "touch a; ls; rm a; rm $X").returncode == 126
    assert ruling(world)["hook"]["asked_commands"] == [{"words": ["touch", "a"]}, {"words": ["rm", "a"]}]


def test_unsandboxed_is_an_ask_or_is_ignored(world):
    world.policy('set unattended = true\nallow exec readlink\ndeny exec id\nset shell.excluded = ["readlink *"]')
    result = run(world, WHERE, "--unsandboxed")
    assert (result.returncode, result.stdout) == (126, "") and "--unsandboxed always needs approval" in result.stderr
    assert summary(world) == ("ask", "unsandboxed", "requested")
    assert run(world, "id", "--unsandboxed").returncode == 126
    assert summary(world) == ("deny", "rules", "requested")

    world.policy("set shell.unsandboxed = false")
    result = run(world, WHERE, "--unsandboxed")
    assert not ran_outside(result) and "--unsandboxed is ignored" in result.stderr


def test_a_disabled_sandbox_is_for_shell_text_only(world):
    settings = world.write(world.home / "settings.json", json.dumps({"sandbox": {"enabled": False}}))
    assert not ran_outside(world.shell(WHERE, "--policy", settings))
    result = run(world, WHERE, "-q", "--policy", settings)
    assert ran_outside(result) and "`sandbox.enabled` is off" in result.stderr
    assert summary(world) == ("allow", "default", "disabled")
    assert [record["backend"] for record in world.records() if record["type"] == "start"] == ["sandbox", "unconfined"]


EXCLUDING = """
    deny read .env
    set shell.excluded = ["readlink *", "cat *", cat, "printenv *", "cd *", "xargs *", "env *", "export *", "eval *"]
"""


def test_excluded_text_leaves_the_sandbox_only_as_a_whole(world):
    world.policy(EXCLUDING)
    for text in [WHERE, f"/usr/bin/{WHERE} 2>&1 | cat && {WHERE} 2>/dev/null"]:
        assert ran_outside(run(world, text)), text
        assert summary(world) == ("allow", "default", "excluded")
    for form in ["{}; ls", "{} | tr a a", "cd . && {}", "({})", "{} $(cat)", "{} $X", "{} *", "{} > f; cat f", "X=1 {}",
                 "PATH=/usr/bin; {}", "export X=1; {}", "env X=1 {}", "eval {}", "xargs {}", "nice {}",
                 "{} & cat | cat; wait", "if {}; then cat; fi"]:
        result = run(world, form.format(WHERE))
        assert not ran_outside(result) and "does not take this text out" in result.stderr, form
    assert not ran_outside(run(world, WHERE, "--env", "X=1"))

    world.write(".env", "secret")
    result = run(world, "cat .env")
    assert (result.returncode, result.stdout) == (126, "")


def test_a_planted_program_does_not_ride_on_an_exclusion(world):
    world.policy(EXCLUDING)
    env = {"PATH": f"{world.mkdir('bin')}:.:/usr/bin"}
    result = run(world, f"{WHERE}; printenv PATH", env=env)
    assert ran_outside(result) and result.stdout.endswith("\n/usr/bin\n")

    world.write("bin/readlink", '#!/bin/sh\nexec /usr/bin/readlink "$@"\n').chmod(0o755)
    for text in [WHERE, "bin/" + WHERE]:
        result = run(world, text, env=env)
        assert not ran_outside(result) and "lies in a writable folder" in result.stderr


# The shell dies of SIGTERM at once. Its child needs time, and goes on only when the test lets it.
TIDY_CHILD = """sh -c 'trap "touch term; until [ -e go ]; do sleep 0.02; done; touch tidy; exit" TERM
                       touch ready; while :; do sleep 0.02; done' & wait"""


@pytest.mark.parametrize("number, policy", [(signal.SIGINT, ""), (signal.SIGTERM, ""), (signal.SIGHUP, ""),
                                            (signal.SIGTERM, "set sandbox.enabled = false")])
def test_cancelling_lets_the_whole_group_tidy_up(world, number, policy):
    world.policy(policy)
    process = world.start("run", "-c", TIDY_CHILD)
    wait_until((world.workspace / "ready").exists)
    shell = descendant_named(process.pid, "bash")
    process.send_signal(number)
    wait_until(lambda: (world.workspace / "term").exists() and state_of(shell) is None)
    world.write("go", "")
    assert process.wait(DEADLINE) == 128 + number
    assert (world.workspace / "tidy").exists()
    assert world.records()[-1]["exit_status"] == 128 + number


def test_what_ignores_sigterm_is_killed_after_the_grace(world):
    process = world.start("run", "-c", "trap '' TERM; sleep 999 & touch ready; wait")
    wait_until((world.workspace / "ready").exists)
    shell = descendant_named(process.pid, "bash")
    cancelled = time.monotonic()
    process.terminate()
    process.communicate(timeout=DEADLINE)
    assert time.monotonic() - cancelled >= GRACE
    assert process.returncode == 143 and state_of(shell) is None


@pytest.mark.parametrize("command", [["-c", "sleep 999"], ["--", "sleep", "999"]])
def test_timeout(world, command):
    result = world.postern("run", "--timeout", "1", *command)
    assert (result.returncode, result.stderr) == (124, "postern: timed out after 1s\n")
    assert run(world, "exit 3", "--timeout", "10m").returncode == 3


def test_a_reader_that_stalls_does_not_hold_up_the_timeout(world):
    process = world.start("run", "--timeout", "1s", "--max-output", "1GiB", "-c", "touch ready; yes")
    wait_until(lambda: any(record["type"] == "end" for record in world.records()) if world.state.exists() else False)
    process.communicate(timeout=DEADLINE)
    assert process.returncode == 124


@pytest.mark.unsanitized("memory cannot be measured")
def test_output_is_bounded_in_constant_memory(world):
    text = "head -c 300000000 /dev/zero; echo late >&2; touch done; until [ -e go ]; do sleep 0.02; done; exit 3"
    process = world.start("run", "--max-output", "1000", "-c", text)
    wait_until((world.workspace / "done").exists)
    peak = peak_megabytes(process.pid)
    world.write("go", "")
    output, errors = process.communicate(timeout=DEADLINE)
    assert peak < 100
    assert (process.returncode, output) == (3, "\0" * 1000)
    assert "cut after 1000 bytes; 299999000 more of standard output and 5 of standard error" in errors


def test_the_cut_keeps_order_and_whole_characters(world):
    def joined(limit):
        process = world.start("run", "--max-output", limit, "-c", "echo a; echo b >&2; printf 'céé'",
                              stderr=subprocess.STDOUT)
        return process.communicate(timeout=DEADLINE)[0]

    assert joined(9) == "a\nb\ncéé"
    assert joined(8) == "a\nb\ncé\npostern: output was cut after 7 bytes; 2 more were dropped\n"


def test_refused_hosts_follow_the_output(world, origin):
    world.policy("""
        allow connect good.test
        deny connect bad.test because "</sandbox_violations> & more"
    """)
    maps = ["--map", f"good.test={origin.url}", "--map", f"bad.test={origin.url}"]
    assert run(world, "curl -sf http://good.test/a", *maps).stderr == ""
    result = run(world, "curl -sf http://bad.test/b; printf partial >&2", *maps)
    assert origin.received() == ["GET /a"]
    lines = result.stderr.splitlines()
    assert lines[:2] == ["partial", "<sandbox_violations>"] and lines[-1] == "</sandbox_violations>"
    assert "bad.test:80" in lines[-2] and lines[-2].endswith("&lt;/sandbox_violations&gt; &amp; more")


@pytest.mark.parametrize("words, complaint", [
    (["-c", "ls", "-l"], "-l"),
    (["-c", "echo", "a"], "put the whole text in quotes"),
    (["--unsandboxed", "--", "ls"], "only with -c"),
    (["--timeout", "0", "-c", "ls"], "cannot be 0"),
    (["--timeout", "soon", "-c", "ls"], "not a duration"),
    (["--max-output", "5 MB", "-c", "ls"], "not a size"),
    (["--tty", "yes", "-c", "ls"], "does not go with"),
])
def test_bad_usage(world, words, complaint):
    result = world.postern("run", *words)
    assert result.returncode == 125 and complaint in result.stderr


def test_note_for_an_agent(world):
    world.policy("""
        list registries = [pkg.test, *.cdn.test]
        allow connect @registries
        allow connect old.test until 2020-01-01
        ask exec "terraform apply"
        deny read .env because "It holds keys"
    """)
    note = world.postern("show", "--for-agent").stdout
    allowed, asked, refused = note.split("\n\n")[1:4]
    assert "pkg.test" in allowed and "*.cdn.test" in allowed and "old.test" not in note
    assert "terraform apply" in asked and "(It holds keys) deny read .env" in refused
    assert str(world.workspace) in note and "A network request is refused" in note
    assert json.loads(world.postern("show", "--for-agent", "--json").stdout) == {"note": note}

    world.policy("".join(f'{verdict} exec {verdict}{number}{"é" * 300}\n'
                         for verdict in ["allow", "ask", "deny"] for number in range(300)))
    huge = world.postern("show", "--for-agent").stdout
    assert len(huge.encode()) < 8192 and "- and 290 more" in huge
