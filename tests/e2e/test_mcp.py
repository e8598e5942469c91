"""postern mcp: commands, jobs, the policy's note and the environment's life, through the official client."""

import json
import os
import signal

import pytest

from support.approvals import approve, events, pending, the_request
from support.mcp import Mcp, calls
from support.replays import replayed
from support.waiting import descendant_named, descendants_of, state_of, wait_until
from support.world import DEADLINE

OWN_MOUNTS = os.readlink("/proc/self/ns/mnt")
BACKENDS = pytest.mark.parametrize("backend", ["sandbox", "local"])


def until(name):
    """Shell text that waits for a file."""
    return f"until [ -e {name} ]; do sleep 0.02; done"


def await_file(world, name):
    wait_until((world.workspace / name).exists)


def send(server, text, **arguments):
    """To a server that was started with no client library."""
    params = {"name": "run", "arguments": {"command": text, **arguments}}
    print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}), file=server.stdin)
    server.stdin.flush()


def converse(server, text):
    send(server, text)
    return json.loads(server.stdout.readline())["result"]["structuredContent"]


@BACKENDS
def test_commands_share_one_environment_and_each_is_on_record(each_user, backend):
    world = each_user
    world.mkdir("src")
    with Mcp(world, "--backend", backend, "-e", "BASE=b", env={"NOT_PASSED": "x"}) as mcp:
        assert mcp.server["name"] == "postern"
        assert {"run", "job_output", "job_kill", "job_list", "read", "write", "stat", "realpath"} < set(mcp.tools)
        assert ("text checks only" in mcp.instructions) == (backend == "local")
        assert (mcp.output("readlink /proc/self/ns/mnt").strip() == OWN_MOUNTS) == (backend == "local")

        answer = mcp.run("echo out; echo err >&2; cat; exit 7")
        assert answer == {"outcome": "exited", "exit_code": 7, "stdout": "out\n", "stderr": "err\n", "truncated": False}
        assert answer.is_error and answer.text == "out\n[stderr]\nerr\n[exit status 7]"
        assert mcp.run("kill -9 $$")["exit_code"] == 137
        assert mcp.output(r"printf 'a\xffb'") == "a\ufffdb"

        show = 'echo "$PWD $BASE ${X-unset} ${NOT_PASSED-unset}"'
        assert mcp.output(show, cwd="src", env={"X": "it's $here"}) == f"{world.workspace}/src b it's $here unset\n"
        assert mcp.output(show) == f"{world.workspace} b unset unset\n"

        pid = mcp.output(f"({until('go')}; echo dropped; touch went; sleep 1000) & echo $!").strip()
        mcp.output(f"touch go; {until('went')}; kill -0 {pid}")
        family = descendants_of(mcp.pid)
    assert not any(map(state_of, family))

    records = world.records()
    assert [(each["backend"], each["command"]) for each in records if each["type"] == "start"] == [
        (backend, ["postern", "mcp"])]
    assert (records[-1]["type"], records[-1]["exit_status"]) == ("end", 0)
    assert [outcome["status"] for _, outcome in calls(world)] == [0, 7, 137, 0, 0, 0, 0, 0]
    hook = calls(world)[4][0]["hook"]
    assert (hook["protocol"], hook["tool"], hook["folder"]) == ("mcp", "run", f"{world.workspace}/src")
    assert hook["deeds"] == [{"kind": "shell", "text": show}, {"kind": "variable", "text": "X"}]
    assert "$here" not in json.dumps(records)
    assert f"mcp run: {show}, with $X" in world.postern("audit", "list").stdout
    replayed(world)


@BACKENDS
def test_refused_text_runs_not_at_all(world, backend):
    world.policy('no-env: deny read .env because "It holds keys"\ndeny exec "git push"')
    world.write("app/.env", "secret")
    world.write("app/notes", "public")
    with Mcp(world, "--backend", backend) as mcp:
        assert mcp.output("cat $F", cwd="app", env={"F": "notes"}) == "public"
        for arguments in [{"command": "touch ran; cat app/.env"},
                          {"command": "touch ../ran; cat .env", "cwd": "app"},
                          {"command": "touch ran; cat $F", "env": {"F": "app/.env"}},
                          {"command": "touch ran; git log", "env": {"GIT_PAGER": "cat app/.env"}}]:
            answer = mcp.call("run", **arguments)
            assert (answer.is_error, answer["outcome"]) == (True, "refused"), answer.text
            assert "no-env" in answer.text and "It holds keys" in answer.text and "secret" not in answer.text
        assert not (world.workspace / "ran").exists()

        world.write("push.py", "import subprocess; subprocess.run(['git', 'push'])")
        assert "postern: refused exec git push" in mcp.run("python3 push.py")["stderr"]
    replayed(world)


def test_unsure_text_meets_the_wall_or_else_a_person(world):
    world.policy("deny read .env\nset unattended = true")
    world.write(".env", "secret")
    text = "cat $(echo LmVudg== | base64 -d)"
    with Mcp(world) as mcp:
        assert "Permission denied" in mcp.run(text)["stderr"]
    with Mcp(world, "--backend", "local") as mcp:
        assert mcp.run(text)["outcome"] == "refused"
    assert [(call["verdict"], call["hook"]["placement"]) for call, _ in calls(world)] == [
        ("allow", "sandbox"), ("ask", "text_only")]
    replayed(world)


def test_exec_rules_hold_for_what_the_text_starts_and_not_for_its_shell(world):
    world.policy("set default.exec = deny\nallow exec ls")
    with Mcp(world) as mcp:
        assert mcp.output("ls -d /") == "/\n"
        assert mcp.run("bash -c 'echo inner'")["outcome"] == "refused"
    programs = [record["action"]["words"] for record in world.records() if "action" in record and "hook" not in record]
    assert programs == [["ls", "-d", "/"]]


def test_tool_rules_know_each_tool_by_both_names(world):
    world.write("file", "text")
    with Mcp(world) as mcp:
        for rule, tool, arguments in [("Bash", "run", {"command": "true"}), ("run", "run", {"command": "true"}),
                                      ("Read", "read", {"path": "file"}), ("stat", "stat", {"path": "file"}),
                                      ("Write", "write", {"path": "file", "content": ""}), ("job_*", "job_list", {})]:
            world.policy(f"deny tool {rule}")
            assert f"deny tool {rule}" in mcp.call(tool, **arguments)["error"]
            world.policy("deny tool other")
            assert not mcp.call(tool, **arguments).is_error
    replayed(world)


def test_refused_hosts_follow_the_command_that_met_them(world, origin):
    world.policy("allow http GET open.example.test\ncredential TOKEN for open.example.test")
    maps = [word for host in ("open", "shut") for word in ("--map", f"{host}.example.test={origin.url}")]
    with Mcp(world, *maps, env={"TOKEN": "the-real-value-0123456789"}) as mcp:
        answer = mcp.run("curl -sf http://shut.example.test/a")
        assert answer["sandbox_violations"].startswith("<sandbox_violations>\n")
        assert "shut.example.test:80" in answer["sandbox_violations"] and answer["sandbox_violations"] in answer.text
        answer = mcp.run("curl -sf http://open.example.test/b")
        assert answer["stdout"] == "hello from the origin\n" and "sandbox_violations" not in answer
        assert "real-value" not in mcp.output("echo $TOKEN the-real-value-0123456789")
    assert origin.received() == ["GET /b"]
    assert "real-value" not in json.dumps(world.records())


def test_output_is_bounded_and_keeps_both_ends(world):
    with Mcp(world) as mcp:
        answer = mcp.run("printf start; head -c 50000000 /dev/zero; printf end; printf 0123456789 >&2", max_output=10)
        assert answer["stdout"] == "start\n[... 49999998 bytes left out ...]\n\0\0end"
        assert (answer["stderr"], answer["truncated"], answer["exit_code"]) == ("0123456789", True, 0)
        assert 30000 < len(mcp.output("seq 100000")) < 30100
        flood = "head -c 300000 /dev/zero"
        assert mcp.run(f"{flood}; {flood} >&2", max_output=262144)["truncated"]
    assert calls(world)[0][1]["bytes_received"] == 50000018


@BACKENDS
def test_a_timeout_ends_the_whole_group_and_nothing_else(world, backend):
    with Mcp(world, "--backend", backend) as mcp:
        job = mcp.run(f"{until('go')}; echo survived", background=True)["job"]
        mcp.run("mkfifo never")
        answer = mcp.run("cat never & cat never", timeout=1)
        assert (answer["outcome"], answer["exit_code"], answer.is_error) == ("timed_out", 124, True)
        with pytest.raises(OSError, match="No such device"):  # Nothing reads it any more.
            os.open(world.workspace / "never", os.O_WRONLY | os.O_NONBLOCK)
        world.write("go", "")
        assert mcp.call("job_output", job=job, wait=100)["stdout"] == "survived\n"
    assert calls(world)[2][1]["error"] == "timed out"


def test_jobs_give_their_output_once_and_can_be_killed(world):
    with Mcp(world) as mcp:
        first = mcp.run(f"echo one; touch began; {until('go')}; echo two; exit 3", background=True)["job"]
        stubborn = mcp.run("trap '' TERM; echo deaf; touch deaf; sleep 1000", background=True)["job"]
        await_file(world, "began")
        answer = mcp.call("job_output", job=first)
        assert (answer["outcome"], answer["stdout"], answer.is_error) == ("running", "one\n", False)
        world.write("go", "")
        answer = mcp.call("job_output", job=first, wait=100)
        assert (answer["outcome"], answer["stdout"], answer["exit_code"]) == ("exited", "two\n", 3)
        assert mcp.call("job_output", job=first)["stdout"] == ""
        assert [(job["job"], job["outcome"]) for job in mcp.call("job_list")["jobs"]] == [(1, "exited"), (2, "running")]

        await_file(world, "deaf")
        answer = mcp.call("job_kill", job=stubborn)
        assert (answer["outcome"], answer["stdout"], answer["exit_code"]) == ("killed", "deaf\n", 137)
        assert "there is no job 9" in mcp.call("job_kill", job=9).text

        mcp.run("mkfifo never")
        answers = [mcp.run("read line < never", background=True) for _ in range(33)]
        assert [answer.is_error for answer in answers] == [False] * 32 + [True] and "limit" in answers[-1].text
        assert mcp.call("job_kill", job=answers[0]["job"])["exit_code"] == 143
        assert not mcp.run("true", background=True).is_error
    assert all(outcome for call, outcome in calls(world) if call["verdict"] == "allow")
    replayed(world)


def test_a_cancelled_command_is_ended_while_others_go_on(world):
    with Mcp(world) as mcp:
        other = mcp.begin("run", command=f"{until('ended')}; echo other")
        cancelled = mcp.begin("run", command="trap 'touch ended' EXIT; touch began; sleep 1000")
        await_file(world, "began")
        mcp.cancel(cancelled)
        assert "error" in mcp.reply(cancelled)
        assert mcp.finish(other)["stdout"] == "other\n"
        wait_until(lambda: all(outcome for _, outcome in calls(world)))
        assert mcp.output("echo on") == "on\n"  # The client would object to an answer to the cancelled call.
    assert "killed on request" in [outcome.get("error") for _, outcome in calls(world)]


@pytest.mark.parametrize("backend, number", [("sandbox", signal.SIGKILL), ("sandbox", signal.SIGSTOP),
                                             ("local", signal.SIGKILL)])
def test_the_outcome_is_unknown_if_the_environment_dies(world, backend, number):
    with Mcp(world, "--backend", backend) as mcp:
        job = mcp.run("sleep 1000", background=True)["job"]
        call = mcp.begin("run", command="echo once >> count; touch began; sleep 1000")
        await_file(world, "began")
        family = descendants_of(mcp.pid)
        os.kill(descendant_named(mcp.pid, "postern-steward"), number)
        answer = mcp.finish(call)
        assert (answer["outcome"], answer.is_error) == ("unknown", True) and "exit_code" not in answer
        assert "outcome is unknown" in answer.text

        answer = mcp.run("cat count")
        assert answer["stdout"] == "once\n" and "this is a new one" in answer["notice"]
        assert not any(map(state_of, family))
        answer = mcp.call("job_output", job=job)
        assert answer["outcome"] == "unknown" and "notice" not in answer
    assert (world.workspace / "count").read_text() == "once\n"
    assert [outcome.get("error", "")[:8] for _, outcome in calls(world)] == ["unknown:", "unknown:", "", ""]
    assert [record["exit_status"] for record in world.records() if record["type"] == "end"] == [125, 0]
    replayed(world)


def test_a_command_cannot_write_to_the_link_between_its_environment_and_the_gate(each_user):
    with Mcp(each_user) as mcp:
        assert mcp.output("cat /proc/$PPID/comm; echo own > /proc/$$/fd/2") == "postern-steward\n"
        assert "Permission denied" in mcp.run("echo garbled > /proc/$PPID/fd/1")["stderr"]


def test_a_new_environment_keeps_the_policy_of_the_last(world):
    world.policy("")
    with Mcp(world) as mcp:
        world.policy("deny exec uname")
        assert mcp.run("uname")["outcome"] == "refused"
        world.policy("this is no policy")
        assert mcp.run("kill -9 $PPID; sleep 1000")["outcome"] == "unknown"
        assert mcp.run("uname")["outcome"] == "refused"
        world.policy("")
        assert mcp.output("uname") == "Linux\n"


def test_ending_the_environment_sheds_no_policy(world):
    """On `local` a command could have written the policy, so a change only tightens."""
    world.policy("deny exec uname")
    server = world.start("mcp", "--backend", "local")
    assert converse(server, "true")["exit_code"] == 0
    world.policy("deny exec nproc")
    assert [converse(server, text)["outcome"] for text in ("uname", "nproc")] == ["refused", "refused"]
    assert converse(server, "kill -9 $PPID; sleep 1000")["outcome"] == "unknown"
    assert server.wait(DEADLINE) == 125 and "no new one starts" in server.stderr.read()


@BACKENDS
def test_nothing_outlives_a_killed_server(world, backend):
    with Mcp(world, "--backend", backend) as mcp:
        mcp.run("setsid sleep 1000 & touch began; sleep 1000", background=True)
        await_file(world, "began")
        family = descendants_of(mcp.pid)
        os.kill(mcp.pid, signal.SIGKILL)
        wait_until(lambda: not any(map(state_of, family)))


def test_the_model_is_told_the_policy_and_each_change_once(world):
    world.policy('allow http GET first.example.test\ndeny exec curl because "Use wget"')
    with Mcp(world) as mcp:
        assert "first.example.test" in mcp.instructions and "Use wget" in mcp.instructions
        assert "--unsandboxed" not in mcp.instructions
        assert "notice" not in mcp.run("true")
        world.policy("allow http GET second.example.test")
        answer = mcp.run("true")
        assert "policy has changed" in answer["notice"] and answer["notice"] in answer.text
        assert "second.example.test" in answer["notice"] and "first.example.test" not in answer["notice"]
        assert "notice" not in mcp.run("true")
        assert "second.example.test" in mcp.call("policy").text


def test_asked_text_waits_for_one_approval(world):
    world.policy("ask exec touch")
    with Mcp(world) as mcp:
        call = mcp.begin("run", command="touch made", env={"MODE": "fast"})
        assert "MODE=fast" in json.dumps(the_request(world))
        assert mcp.output("ls") == ""
        approve(world)
        assert mcp.finish(call)["exit_code"] == 0 and (world.workspace / "made").exists()

        call = mcp.begin("run", command="touch other")
        assert world.postern("deny", the_request(world)["id"], "--reason", "Not today").returncode == 0
        assert "Not today" in mcp.finish(call)["error"]

        call = mcp.begin("run", command="touch other; true")
        the_request(world)
        mcp.cancel(call)
        wait_until(lambda: calls(world)[-1][1])
        approve(world)
        assert mcp.output("ls") == "made\n"
    assert events(world) == ["requested", "approved", "used", "requested", "denied", "requested", "approved", "expired"]
    assert len(replayed(world)["approved"]) == 1


def test_a_call_that_was_not_approved_in_time_can_be_sent_again(world):
    world.policy("ask exec touch")
    with Mcp(world, "--hold", "1s") as mcp:
        assert mcp.run("touch made")["outcome"] == "awaits_approval"
        approve(world)
        assert mcp.run("touch made", env={"OTHER": "1"})["outcome"] == "awaits_approval"
        assert mcp.run("touch made")["exit_code"] == 0
        assert len(pending(world)) == 1
    replayed(world)


def test_unusable_calls_are_explained_and_recorded(world):
    cases = [("run", {}, "`command` is missing"),
             ("run", {"command": 1}, "must be a string"),
             ("run", {"command": "a\0b"}, "NUL"),
             ("run", {"command": "#" * 130000}, "past the limit"),
             ("run", {"command": "", "timeot": 1}, "did you mean `timeout`"),
             ("run", {"command": "", "timeout": 0}, "from 1 to 86400"),
             ("run", {"command": "", "timeout": 86401}, "from 1 to 86400"),
             ("run", {"command": "", "max_output": 262145}, "to 262144"),
             ("run", {"command": "", "env": {"A": "a" * 65536}}, "past the limit"),
             ("run", {"command": "", "cwd": "missing"}, "not a folder"),
             ("run", {"command": "", "env": {"A=B": ""}}, "not the name of a variable"),
             ("run", {"command": "", "env": {"BASH_ENV": "rc"}}, "bash's own"),
             ("read", {"path": "a", "offset": -1}, "whole number"),
             ("write", {"path": "a", "content": "*", "encoding": "base64"}, "not base64")]
    with Mcp(world) as mcp:
        for tool, arguments, message in cases:
            answer = mcp.call(tool, **arguments)
            assert answer.is_error and message in answer.text
        assert mcp.reply(mcp.begin("rnu"))["error"]["code"] == -32602
        assert mcp.output("echo " + "x" * 120000 + " | wc -c", cwd=None) == "120001\n"
    assert [call["basis"] for call, _ in calls(world)[:-1]] == ["unusable_call"] * (len(cases) + 1)
    assert world.postern("audit", "replay").returncode == 0


def test_lines_that_no_client_library_would_send(world):
    def request(number, method, **params):
        return json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params})

    lines = ["\ufeff" + request(1, "initialize", protocolVersion="2024-11-05"), "", "{", "[]", '{"id": 2}',
             '{"a":' * 1000, " " * (17 << 20) + request(9, "ping"), request(3, "resources/list"),
             request("4", "initialize", protocolVersion="1999-01-01"),
             request(5, "tools/call", name="run", arguments={"command": "sleep 0.1; echo last"})]
    result = world.postern("mcp", input="\r\n".join(lines))
    replies = [json.loads(line) for line in result.stdout.splitlines()]
    assert (result.returncode, result.stderr) == (0, "")
    assert [(reply.get("id", "-"), reply.get("error", {}).get("code")) for reply in replies] == [
        (1, None), ("-", -32700), ("-", -32700), (2, -32600), ("-", -32700), ("-", -32600), (3, -32601),
        ("4", None), (5, None)]
    assert [replies[i]["result"]["protocolVersion"] for i in (0, -2)] == ["2024-11-05", "2025-11-25"]
    assert replies[-1]["result"]["structuredContent"]["stdout"] == "last\n"


def test_open_calls_are_limited_and_a_signal_ends_them_on_record(world):
    os.mkfifo(world.workspace / "never")
    server = world.start("mcp")
    params = {"name": "run", "arguments": {"command": "echo >> began; read line < never"}}
    for number in range(65):
        print(json.dumps({"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": params}), file=server.stdin)
    server.stdin.flush()
    assert json.loads(server.stdout.readline())["error"]["code"] == -32000
    await_file(world, "began")
    wait_until(lambda: len((world.workspace / "began").read_text()) == 64)
    server.terminate()
    outcomes = [json.loads(line)["result"]["structuredContent"]["outcome"] for line in server.stdout]
    assert (server.wait(), outcomes) == (143, ["unknown"] * 64)
    assert world.records()[-1]["exit_status"] == 143


def test_a_signal_ends_a_server_whose_answer_is_not_read(world):
    server = world.start("mcp")
    send(server, "seq 100000", max_output=262144)
    assert server.stdout.read(1) == "{"
    server.terminate()
    assert server.wait(DEADLINE) == 143 and world.records()[-1]["type"] == "end"


def test_no_wall_is_announced_and_a_sealed_policy_refuses_it(world):
    world.policy("deny exec uname")
    result = world.postern("mcp", "--backend", "local", "--quiet")
    assert result.returncode == 0 and "text checks only" in result.stderr
    assert {(each["kind"], each["by"]) for each in world.records()[0]["enforced_by"]} == {
        ("read", "text"), ("write", "text"), ("exec", "advisory")}
    shown = world.postern("show", "--backend", "local").stdout
    assert "layer; text checks only" in shown and "layer; advisory, since" in shown

    world.policy("set sealed = true")
    result = world.postern("mcp", "--backend", "local")
    assert (result.returncode, result.stdout) == (125, "") and "sealed" in result.stderr
    assert world.postern("mcp").returncode == 0
