"""The exec guard: every program in `postern run` is judged and recorded before it starts."""

import hashlib
import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from support.world import DEADLINE

PYTHON = "/usr/bin/python3"
POLICY = """
    no-touch: deny exec "touch bad"
      because "It is bad"
    no-push: deny exec "git push"
"""

# Each starts `touch` with the one argument $1.
WAYS = {
    "shell": "touch $1",
    "path": "cd /usr/bin && ./../bin//touch $1 -c; cd - && /bin/touch $1",
    "wrappers": "echo $1 | env nice timeout 100 xargs touch",
    "make": "printf 'all:\\n\\ttouch $(F)\\n' > Makefile; make -s F=$1",
    "script": "printf '#!/bin/sh\\ntouch $1' > s; chmod +x s; ./s $1",
    "interpreter": "echo \"#!/usr/bin/touch $1\" > i; chmod +x i; ./i",
    "nested interpreter": "echo \"#!/usr/bin/touch $1\" > i; echo '#!./i' > j; chmod +x i j; ./j",
    "link": "ln -sf /usr/bin/touch one; ln -sf one two; ./two $1",
    "link in the private tmp": "ln -s /usr/bin/touch /tmp/t; PATH=/tmp t $1",
    "false name": "exec -a ls touch $1",
    "link in proc": "/proc/self/fd/5 $1 5< /usr/bin/touch",
    "subprocess": f"{PYTHON} -Sc \"import subprocess; subprocess.run(['touch', '$1'])\"",
    "descriptor": f"{PYTHON} -Sc \"import os; os.execve(os.open('/bin/touch', 0), ['x', '$1'], {{}})\"",
    "thread": f"{PYTHON} -Sc \"import os, threading as t; "
              "t.Thread(target=os.execv, args=('/bin/touch', ['touch', '$1'])).start()\"",
}


def decisions(world):
    return [record for record in world.records() if record["type"] == "decision"]


def commands(world, verdict="allow"):
    return [record["action"]["words"] for record in decisions(world) if record["verdict"] == verdict]


def python(world, code):
    result = world.postern("run", "--", PYTHON, "-Sc", code)
    assert result.returncode == 0, result.stderr
    return result


def converse(run, line):
    """Has a shell that reads its standard input run the line, and returns the status."""
    run.stdin.write(line + "; echo $?\n")
    run.stdin.flush()
    return int(run.stdout.readline())


@pytest.mark.parametrize("way", WAYS)
def test_a_rule_holds_however_the_program_is_started(each_user, way):
    each_user.policy(POLICY)
    refused, allowed = (each_user.postern("run", "--", "bash", "-c", WAYS[way], "-", name) for name in ("bad", "good"))
    assert not (each_user.workspace / "bad").exists()
    assert (each_user.workspace / "good").exists() and allowed.stderr == ""
    for phrase in ("postern: refused exec ", "no-touch", "policy.gate:2", "It is bad", "Permission denied"):
        assert phrase in refused.stderr
    denials = [record for record in decisions(each_user) if record["verdict"] == "deny"]
    assert {(record["action"]["paths"][-1], record["rules"][0]["name"]) for record in denials} == {
        ("/usr/bin/touch", "no-touch")}


def test_the_runs_own_command_is_refused_once_with_126(each_user):
    each_user.policy(POLICY)
    result = each_user.postern("run", "--", "touch", "bad")
    assert (result.returncode, result.stdout, result.stderr.count("no-touch")) == (126, "", 1)
    start, denial, end = each_user.records()
    assert {"kind": "exec", "by": "guard", "count": 2} in start["enforced_by"]
    assert (denial["verdict"], denial["action"]["words"], end["exit_status"]) == ("deny", ["touch", "bad"], 126)


@pytest.mark.parametrize("push", ["git -C . push", "git -c alias.p=push p", "$(git --exec-path)/git-push"])
def test_git_push_in_its_other_spellings(world, push):
    world.policy(POLICY)
    result = world.shell(f"git init -q && git stash list && echo ready && {push}")
    assert result.stdout == "ready\n" and "no-push" in result.stderr
    assert "push destination" not in result.stderr


def test_only_what_starts_is_recorded(each_user):
    each_user.write("plain/true", "not executable")
    each_user.mkdir("folder/true")
    each_user.write("orphan", "#!/no/such/interpreter\n").chmod(0o755)
    script = "PATH=/nowhere:plain:folder:$PATH; env true; ./orphan; ./missing; plain/true"
    assert each_user.postern("run", "--", "sh", "-c", script).returncode == 126
    assert [record["action"]["words"] for record in decisions(each_user)] == [
        ["sh", "-c", script], ["env", "true"], ["true"]]


def test_a_program_finds_its_own_record_on_disk(world):
    run = world.start("run", "--", "sh", "-c", "cat; :")
    run.stdin.write("started\n")
    run.stdin.flush()
    assert run.stdout.readline() == "started\n"
    assert commands(world)[-1] == ["cat"]


def test_bad_calls_fail_as_they_do_outside(each_user):
    each_user.write("loop", "#!./loop\n").chmod(0o755)
    (each_user.workspace / "knot").symlink_to("knot")
    code = """if True:
        import ctypes
        libc = ctypes.CDLL(None, use_errno=True)
        good = (ctypes.c_char_p * 2)(b"x", None)
        for path, words in [(None, good), (b"/bin/true", 8), (b"/bin/true", (ctypes.c_void_p * 2)(8, None)),
                            (b"", good), (b"/" * 5000, good), (b"x" * 300, good), (b"/etc/passwd/x", good),
                            (b"/usr", good), (b"/dev/null", good), (b"loop", good), (b"knot", good),
                            (b"/nowhere/../bin/true", good),
                            (b"/bin/true", (ctypes.c_char_p * 101)(*[b"x" * 100_000] * 100, None))]:
            print(libc.execve(path, words, None), ctypes.get_errno())
    """
    outside = each_user.host(PYTHON, "-Sc", code).stdout
    assert outside.count("-1") == 13
    assert python(each_user, code).stdout == outside
    assert len(decisions(each_user)) == 1


def test_an_interpreter_is_judged_with_the_words_that_the_kernel_gives_it(world):
    lines = ["/bin/cat\n", "/bin/cat", " \t/bin/cat \t\n", "/bin/cat -u\n", "/bin/cat  a  b \t\nc", "/bin/cat a\r\n",
             "/bin/cat a \0b\n", "/bin/cat\0a\n", "/bin/cat " + "long" * 100, "/bin/cat a  ", "/bin/cat \0"]
    for number, line in enumerate(lines):
        world.write(f"s{number:02}", "#!" + line).chmod(0o755)
    # cat prints the script, and then its own words.
    output = world.shell("for s in s??; do ./$s /proc/self/cmdline > $s.out; done; :")
    assert output.returncode == 0
    given = [re.search(r"(?s).*(/bin/cat\0.*)\0", (world.workspace / f"s{number:02}.out").read_bytes().decode())[1]
             for number in range(len(lines))]
    assert commands(world)[2::2] == [words.split("\0") for words in given]


def test_with_a_default_of_deny_only_installed_programs_that_a_rule_names_start(each_user):
    each_user.policy("""
        set default.exec = deny
        allow exec bash, sh, cp, ln, true
        allow exec like "./build *"
    """)
    each_user.write("build", "#!/bin/sh\n").chmod(0o755)
    each_user.write("other", "#!/bin/sh\n").chmod(0o755)
    statuses = {"/bin/true": 0, "./build all": 0, "./other": 126, "/bin/false": 126, "exec -a true /bin/false": 126,
                "ln -s /bin/false true; ./true": 126, "cp /bin/false /tmp/true; /tmp/true": 126,
                "cp /bin/false /dev/shm/true; /dev/shm/true": 126}
    result = each_user.shell("".join(f"({script}); echo $?\n" for script in statuses))
    assert dict(zip(statuses, map(int, result.stdout.split()))) == statuses
    assert "allow exec" in result.stderr and "writable folder" in result.stderr


def test_a_program_in_memory_is_recorded_as_writable(each_user):
    code = "import os; f = os.memfd_create('m'); os.write(f, open('/bin/echo', 'rb').read())\n"
    code += "os.execve(f, ['x', 'a'], {})"
    assert python(each_user, code).stdout == "a\n"
    action = decisions(each_user)[-1]["action"]
    assert (action["paths"][-1], action["program_is_writable"]) == ("/memfd:m", True)


def test_a_program_that_cannot_be_read_is_refused(each_user):
    result = each_user.shell("cp /bin/echo closed; ./closed one; chmod 100 closed; ./closed two")
    assert (result.returncode, result.stdout) == (126, "one\n")
    assert f"cannot read {each_user.workspace}/closed" in result.stderr


def test_a_copy_gets_past_a_deny_as_the_manual_says(world):
    world.policy(POLICY)
    assert world.shell("cp /usr/bin/touch copy && ./copy bad").returncode == 0
    assert commands(world)[-1] == ["./copy", "bad"]


def test_an_ask_is_refused_if_nobody_is_to_be_asked(world):
    world.policy("ask exec touch\nset unattended = true\n")
    result = world.shell("touch bad")
    assert result.returncode == 126 and "nobody is asked" in result.stderr
    assert not (world.workspace / "bad").exists()
    assert commands(world, "ask") == [["touch", "bad"]]


def test_a_reason_that_the_caller_hides_or_cannot_take_is_given_at_the_end(each_user):
    each_user.policy(POLICY)
    result = python(each_user, """if True:
        import fcntl, os, subprocess
        _, full = os.pipe()
        os.write(full, bytes(fcntl.fcntl(full, fcntl.F_GETPIPE_SZ)))
        for errors in (full, subprocess.DEVNULL):
            try:
                subprocess.run(["touch", "bad", "\\x1b[2J"], stderr=errors)
            except PermissionError:
                print("refused")
        print(subprocess.run("touch bad", shell=True, capture_output=True).stderr)
    """)
    assert result.stdout.startswith("refused\nrefused\n") and "It is bad" in result.stdout
    assert "refused 3 programs" in result.stderr and r"exec touch bad \x1b[2J (2 times): " in result.stderr


def test_a_changed_policy_applies_to_the_next_program(each_user):
    each_user.policy("")
    run = each_user.start("run", "--", "bash")
    assert converse(run, "touch bad") == 0
    each_user.policy(POLICY)
    assert converse(run, "touch bad") == 126
    each_user.policy("")
    assert converse(run, "touch bad") == 0


def test_nothing_starts_while_the_log_cannot_be_written(world):
    world.mkdir(world.state)
    small_disk = 'mount -t tmpfs -o size=1m tmpfs "$POSTERN_HOME" && exec "$@"'
    run = world.spawn("unshare", "--map-root-user", "--mount", "sh", "-c", small_disk, "-", world.binary, "run", "--",
                      "bash")
    assert converse(run, ":") == 0
    world.env["POSTERN_HOME"] = disk = f"/proc/{run.pid}/root{world.state}"
    subprocess.run(["dd", "if=/dev/zero", f"of={disk}/filler", "bs=4k", "count=256"], capture_output=True)
    # The store has a few free pages of its own to use up first.
    next(n for n in range(200) if converse(run, f"touch {n}") == 126)
    Path(disk, "filler").unlink()
    assert converse(run, "touch again") == 0
    assert {words[1] for words in commands(world)[1:]} == {file.name for file in world.workspace.glob("[!.]*")}
    assert re.search(r"refused exec touch \d+: the evidence log cannot be", run.communicate(timeout=DEADLINE)[1])


def test_huge_arguments_are_judged_whole_and_fit_a_record(each_user):
    each_user.policy("deny exec true with --last\n")
    result = python(each_user, """if True:
        import subprocess
        for words in ([b"x" * 130_000] * 8, [b"\\xff\\x01" * 50] * 5000, [b"a"] * 100_000):
            print(subprocess.run([b"true", *words]).returncode)
            try:
                subprocess.run([b"true", *words, b"--last"])
            except PermissionError:
                print("refused")
    """)
    assert result.stdout == "0\nrefused\n" * 3 and len(result.stderr) < 8000
    lines = each_user.postern("audit", "list", "--json").stdout.splitlines()
    assert max(map(len, lines)) < 65536
    assert [json.loads(line).get("attested") for line in lines[2:-1]] == [True] * 6
    assert each_user.postern("audit", "verify").returncode == 0


def test_an_argument_that_is_plainly_a_credential_is_stored_as_a_digest(world):
    secrets = [["Authorization: Bearer hunter2"], ["-H", "X-Api-Key: hunter2"], ["--header=Cookie: a=hunter2"],
               ["-c", "http.extraheader=AUTHORIZATION: basic hunter2"], ["--password", "hunter2"], ["--token=hunter2"],
               ["AWS_SECRET_ACCESS_KEY=hunter2"], ["https://me:hunter2@a.test/r"]]
    plain = ["--author=Ann", "--key=2", "-m", "auth: fix it", "TOKEN=$(cat t); make", "-H", "Accept: */*",
             "https://a.test:8/@b", "ssh://git@a.test:22/r", "--no-password", "--all", "token", "list"]
    words = ["true", *sum(secrets, []), *plain]
    assert world.postern("run", "--", *words).returncode == 0
    start, decision, _ = world.records()
    assert "hunter2" not in json.dumps([start, decision]) and decision["attested"]
    for word, stored in zip(words, decision["action"]["words"], strict=True):
        if "hunter2" in word:
            assert hashlib.sha256(bytes.fromhex(stored["salt"]) + word.encode()).hexdigest() == stored["sha256"]
        else:
            assert stored == word


@pytest.mark.parametrize("options, script", [
    ("sh -c", "A=authorization: true"), ("sh -c", "authorization:;true"), ("sh -uc -o noglob", "TOKEN=;true"),
    ("sh -o noglob +c", "TOKEN=;true"), ("bash -posix --rcfile ./none -c", "TOKEN=;true")])
def test_a_script_cannot_pass_for_a_credential(world, options, script):
    words = [*options.split(), script]
    assert world.postern("run", "--", *words).returncode == 0
    assert world.records()[1]["action"]["words"] == words


@pytest.mark.parametrize("program", ["./deploy.sh", "sh deploy.sh", "./publish -c x"])
def test_a_password_with_a_shells_characters_is_no_script(world, program):
    for name in ("deploy.sh", "publish"):
        (world.workspace / name).write_text("#!/bin/sh\n")
        (world.workspace / name).chmod(0o755)
    assert world.postern("run", "--", *program.split(), "--password", "hunter$2", "--token=hunter(2").returncode == 0
    recorded = json.dumps(world.records())
    assert "--password" in recorded and "hunter" not in recorded


def test_programs_that_start_together_share_commits(world):
    # Each commit is slowed, so that there are always calls waiting for the next.
    trace = world.root / "syncs"
    slow_disk = ("strace", "-fqq", f"-o{trace}", "-etrace=fdatasync", "-einject=fdatasync:delay_exit=200ms", "-bexecve")
    script = "for n in {1..40}; do /bin/true $n & done; wait"
    assert world.host(*slow_disk, world.binary, "run", "--", "bash", "-c", script).returncode == 0
    assert sorted(int(words[1]) for words in commands(world)[1:]) == list(range(1, 41))
    assert 3 <= trace.read_text().count("fdatasync(") < 40


def test_the_command_cannot_put_a_listener_of_its_own_in_the_guards_place(each_user):
    number = {"x86_64": 317, "aarch64": 277}[os.uname().machine]
    code = f"import ctypes as c; c.CDLL(None, use_errno=True).syscall({number}, 1, 8, None); print(c.get_errno())"
    assert python(each_user, code).stdout == "16\n"
