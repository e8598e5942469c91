"""Programs and shell text that wait for a person; the terminal; four eyes."""

import hashlib
import json
import os
import pwd
import signal

import pytest

from support.approvals import approve, asks, events, make_key, pending, the_request
from support.terminal import Terminal
from support.waiting import wait_until
from support.world import DEADLINE, ORDINARY_UID, World

ME = pwd.getpwuid(os.getuid()).pw_name


def start(world, script, *flags, hold="10m"):
    return world.start("run", "--hold", hold, *flags, "--", "bash", "-c", script)


def exists(world, name):
    return (world.workspace / name).exists()


def test_a_program_starts_once_for_each_approval(each_user):
    world = each_user
    world.policy("ask exec touch")
    run = start(world, "touch 'a b'; touch c")
    assert the_request(world)["action"] == "exec touch 'a b'" and not exists(world, "a b")
    approve(world)
    assert world.postern("deny", the_request(world)["id"], "--reason", "Enough").returncode == 0
    errors = run.communicate(timeout=DEADLINE)[1]
    assert run.returncode == 126 and "Enough" in errors and "postern: holding exec touch c" in errors
    assert exists(world, "a b") and not exists(world, "c")
    assert events(world) == ["requested", "approved", "used", "requested", "denied"]


def test_the_approver_sees_a_script_that_looks_like_a_credential(world):
    world.policy("ask exec sh")
    run = start(world, "sh -c 'A=authorization: touch a' 'Authorization: Bearer hunter2'; true")
    assert the_request(world)["action"] == "exec sh -c 'A=authorization: touch a' <masked, 29 bytes>"
    approve(world)
    assert run.wait(DEADLINE) == 0 and exists(world, "a")


def test_a_programs_retry_must_be_in_the_same_folder(world):
    world.policy("ask exec touch")
    run = start(world, "mkdir d; touch a; read; (cd d; touch a); touch a", hold="0")
    wait_until(lambda: any(record["type"] == "outcome" for record in world.records()))
    approve(world)
    assert "try again later" in run.communicate("\n", DEADLINE)[1]
    assert exists(world, "a") and not exists(world, "d/a")


def test_an_approved_script_does_not_take_a_denied_interpreter_along(world):
    world.policy("ask exec deploy\ndeny exec dash")
    world.write("deploy", "#!/bin/dash\necho ran").chmod(0o755)
    result = world.shell("./deploy", "--hold", "10m")
    assert (result.returncode, result.stdout, events(world)) == (126, "", [])


def test_nothing_inside_can_list_or_answer(world):
    world.policy("ask exec touch")
    probe = "import socket, sys; sys.exit(socket.socket(socket.AF_UNIX).connect(chr(0) + sys.argv[1]))"
    run = start(world, f"touch a; read id name; {world.binary} pending; {world.binary} approve $id; "
                       f"grep -c postern/ /proc/net/unix; python3 -c '{probe}' $name; echo $?; touch a", hold="0")
    request = the_request(world)
    with open("/proc/net/unix") as sockets:
        name = next(line.split("@")[1].strip() for line in sockets if request["run"] in line)
    output, errors = run.communicate(f"{request['id']} {name}\n", DEADLINE)
    assert output == "0\n1\n" and errors.count("cannot be listed or answered inside") == 2 and not exists(world, "a")


def test_approved_text_starts_each_of_its_asked_commands_once(world):
    world.policy("ask exec touch, ln")
    run = world.start("run", "--hold", "10m", "-c", "touch a; ln -s a b; echo 'touch a' > again; sh < again")
    assert approve(world)["action"].startswith("shell touch a; ln")
    again = the_request(world)
    assert again["action"] == "exec touch a" and exists(world, "b")
    approve(world)
    assert run.wait(DEADLINE) == 0 and events(world) == ["requested", "approved", "used"] * 2


def test_text_leaves_the_sandbox_only_once_approved(world):
    words = ("run", "--unsandboxed", "-c", "echo x > ../outside")
    assert world.postern(*words, "--hold", "0").returncode == 126
    run = world.start(*words, "--hold", "10m")
    the_request(world)
    run.send_signal(signal.SIGTERM)
    assert run.wait(DEADLINE) != 0 and not exists(world, "../outside")
    run = world.start(*words, "--hold", "10m")
    assert {"name": "runs", "value": "OUTSIDE the sandbox"} in approve(world)["details"]
    assert run.wait(DEADLINE) == 0 and exists(world, "../outside") and events(world).count("used") == 1


def test_a_command_is_notified_unless_the_agent_could_write_it(world):
    for folder, is_run in [(world.home, True), (world.workspace, False)]:
        script = world.write(folder / "notify", '#!/bin/sh\ncat > "$0.tmp" && mv "$0.tmp" "$0.json"')
        script.chmod(0o755)
        world.policy(f'ask exec touch\nset notify = "{script}"')
        run = start(world, "touch '$(id)'")
        if is_run:
            wait_until((folder / "notify.json").exists)
            assert json.loads((folder / "notify.json").read_text())["action"] == "exec touch $(id)"
        else:
            assert any("could have written" in line for line in run.stderr) and not exists(world, "notify.json")
        approve(world)
        assert run.wait(DEADLINE) == 0


@pytest.fixture
def terminal(world):
    terminal = Terminal(world)
    yield terminal
    terminal.close()


def test_a_full_screen_program_gets_a_bell_and_no_lines(world, terminal):
    world.policy("ask exec touch")
    world.write("draw", r"printf '\e[?1049hdrawn'; read -s; touch a; printf 'done\e[?1049l'; read")
    terminal.enter("postern run --hold 10m -- bash draw")
    terminal.expect("drawn")
    terminal.type("\r")
    terminal.expect("Approval needed")
    approve(world)
    assert "holding" not in terminal.expect("done\x1b\\[\\?1049l")
    terminal.expect("postern: holding exec touch a")
    terminal.type("\r")
    assert terminal.status() == 0


def test_the_live_inbox_answers_with_one_key(world, terminal):
    world.policy("ask exec touch")
    terminal.enter("postern pending --watch")
    terminal.expect("Nothing waits")
    stream = world.start("pending", "--watch", "--json")
    run = start(world, "touch a; touch b; touch c")
    assert json.loads(stream.stdout.readline())["action"] == "exec touch a"
    for name, key, then in [("a", "a", "Approved"), ("b", "d", "Denied"), ("c", "r", "Reason: ")]:
        terminal.expect(f"exec touch {name}")
        terminal.expect("pprove")
        terminal.type(key)
        terminal.expect(then)
    terminal.type("Not c\r")
    assert "Not c" in run.communicate(timeout=DEADLINE)[1]
    assert [exists(world, name) for name in "abc"] == [True, False, False]
    terminal.expect("Nothing waits")
    terminal.type("q")
    assert terminal.status() == 0 and not terminal.is_raw()


def with_approvers(world, rules, *names):
    keys = {name: make_key(world, world.home / ".ssh" / name) for name in names}
    world.policy(rules + "".join(f'\napprover {name} = "{key}"' for name, key in keys.items()))
    return keys


def refusal(world, *words):
    result = world.postern(*words)
    assert result.returncode == 2
    return result.stderr


def test_two_others_must_sign_and_ssh_keygen_alone_can_check_them(world):
    keys = with_approvers(world, "ask exec touch by 2 of ann, bob, cy", "ann", "bob", "cy", "di")
    unnamed = world.shell("echo ran")
    assert (unnamed.returncode, unnamed.stdout) == (125, "") and "--as NAME" in unnamed.stderr
    assert world.shell("echo ran", "--as", "ann", "--key", world.home / ".ssh/bob").returncode == 125

    run = start(world, "touch é", "--as", "ann")
    id = the_request(world)["id"]
    assert "--as NAME" in refusal(world, "approve", id)
    assert "ann started the run" in refusal(world, "approve", id, "--as", "ann")
    assert "not one of its approvers" in refusal(world, "approve", id, "--key", world.home / ".ssh/di")
    approve(world, "--as", "bob")
    assert "approved it already" in refusal(world, "approve", id, "--as", "bob")
    assert the_request(world)["approved_by"] == ["bob"] and not exists(world, "é")
    approve(world, "--key", world.home / ".ssh/cy")
    assert run.wait(DEADLINE) == 0 and exists(world, "é")
    assert events(world) == ["requested", "approved", "approved", "used"]

    [decision] = asks(world)
    action = world.host("jq", "-acjS", ".action, .hook // empty", input=json.dumps(decision)).stdout
    digest = hashlib.sha256(action.encode())
    text = f"postern approval 1\nrun {decision['run']}\ndecision {decision['seq']}\naction {digest.hexdigest()}\n"
    world.write("signers", "".join(f"{name} {key}\n" for name, key in keys.items()))
    world.write("signature", next(r["signature"] for r in world.records() if r.get("approver") == "bob"))
    verify = "ssh-keygen -Y verify -f signers -I bob -n postern -s signature".split()
    assert world.host(*verify, input=text + "answer approve\n").returncode == 0
    assert world.host(*verify, input=text + "answer deny\n").returncode != 0


def test_the_linux_user_stays_a_requester_and_one_denial_ends_it(world):
    with_approvers(world, f"ask exec touch by 2 of {ME}, ann, bob, cy", ME, "ann", "bob", "cy")
    run = start(world, "touch a", "--as", "ann")
    id = approve(world, "--as", "bob")["id"]
    assert f"{ME} started the run" in refusal(world, "approve", id)
    assert world.postern("deny", id, "--as", "cy", "--reason", "No").returncode == 0
    assert "denied by cy: No" in run.communicate(timeout=DEADLINE)[1] and not exists(world, "a")
    assert events(world) == ["requested", "approved", "denied"]


def test_text_needs_every_by_that_it_meets(world):
    with_approvers(world, "ask exec touch by 1 of bob\nask exec ln by 1 of cy", ME, "bob", "cy")
    run = world.start("run", "--hold", "10m", "-c", "touch a; ln -s a b")
    approve(world, "--as", "bob")
    assert not exists(world, "a")
    approve(world, "--as", "cy")
    assert run.wait(DEADLINE) == 0 and events(world) == ["requested", "approved", "approved", "used"]


def test_a_key_may_be_in_an_agent_or_behind_a_passphrase(world, terminal):
    keys = {ME: make_key(world, world.root / "me"), "bob": make_key(world, world.root / "bob"),
            "cy": make_key(world, world.home / ".ssh/cy", "open sesame")}
    world.policy("ask exec touch by 2 of bob, cy" + "".join(f'\napprover {n} = "{key}"' for n, key in keys.items()))
    run = start(world, "touch a")
    id = the_request(world)["id"]
    assert "--key FILE" in refusal(world, "approve", id, "--as", "bob")
    signed = world.host("ssh-agent", "sh", "-c", f"ssh-add ../bob && {world.binary} approve {id} --as bob")
    assert signed.returncode == 0, signed.stderr
    terminal.enter(f"postern approve {id} --as cy")
    terminal.expect("passphrase")
    terminal.type("open sesame\r")
    assert terminal.status() == 0 and run.wait(DEADLINE) == 0


@pytest.mark.skipif(os.getuid() != 0, reason="only root can be two users")
def test_another_linux_user_sees_and_signs_only_what_names_them(world):
    other = World(world.binary, world.mkdir(world.root / "other"), ORDINARY_UID)
    other.env["POSTERN_HOME"] = str(world.state)
    name = pwd.getpwuid(ORDINARY_UID).pw_name
    keys = {ME: make_key(world, world.root / "me"), name: make_key(other, other.home / ".ssh/id_ed25519"),
            "bob": make_key(other, other.home / "stolen")}
    world.policy(f"ask exec ln\nask exec touch by 1 of {name}, bob"
                 + "".join(f'\napprover {n} = "{key}"' for n, key in keys.items()))
    run = start(world, "ln -s a b; touch a")
    id = the_request(world)["id"]
    assert not pending(other) and "no waiting request" in refusal(other, "approve", id)
    approve(world)
    request = the_request(other)
    assert request["user"] == ME
    assert "another approver's key" in refusal(other, "approve", request["id"], "--key", other.home / "stolen")
    approve(other)
    assert run.wait(DEADLINE) == 0 and events(world).count("used") == 2
    assert [r["user"]["name"] for r in world.records() if r.get("event") == "approved"] == [ME, name]
