"""The `sandbox.*` settings, and Unix sockets. Every probe is aimed at something that the test itself set up."""

import contextlib
import json
import os
import shutil
import socket

import pytest

from support.waiting import descendants_of
from test_run_isolation import PRELUDE, python

REACH = "def reach(path): return outcome(socket.socket(socket.AF_UNIX).connect, path)\n"
UNTIL_BOTH = """
import collections, time
def until_both(attempt):
    seen = collections.Counter()
    for _ in range(50_000):
        seen[attempt()] += 1
        if min(seen["ok"], seen["ECONNREFUSED"] + seen["EACCES"]) >= 20:
            return True
        time.sleep(0)
"""


@contextlib.contextmanager
def host_socket(path):
    """Yields a function that counts the connections since it was last called."""
    def arrivals():
        count = 0
        with contextlib.suppress(BlockingIOError):
            while True:
                server.accept()[0].close()
                count += 1
        return count

    with socket.create_server(str(path), family=socket.AF_UNIX, backlog=4096) as server:
        os.chmod(path, 0o777)
        server.setblocking(False)
        try:
            yield arrivals
        finally:
            os.unlink(path)


def test_tmux_works(each_fence):
    result = each_fence.shell("tmux new -d -s one 'echo hi > said; tmux wait -S done; cat' && tmux wait done && "
                              "tmux ls -F '#S' && cat said", "-e", "SHELL=/bin/sh")
    assert result.stdout == "one\nhi\n", result.stderr


def test_multiprocessing_works(each_fence):
    assert python(each_fence, """
        import multiprocessing
        with multiprocessing.Manager() as manager, multiprocessing.get_context("forkserver").Pool(1) as pool:
            print(manager.list([7])[0], pool.apply(abs, [-8]))
    """) == ["7", "8"]


def test_datagram_sockets_are_refused_only_where_the_gate_connects(each_fence, request):
    abi, result = python(each_fence, """
        print(libc.syscall(444, None, 0, 1), outcome(socket.socket, socket.AF_UNIX, socket.SOCK_DGRAM))
    """)
    assert result == ("ok" if int(abi) >= 9 else "EPERM")
    assert abi == "-1" or "no landlock" not in request.node.name


def test_its_own_sockets_work_by_any_name_and_the_hosts_by_none(each_fence):
    with host_socket(each_fence.workspace / "host") as near, host_socket(each_fence.home / "host") as far:
        assert python(each_fence, REACH + f"""
servers = [socket.create_server(name, family=socket.AF_UNIX) for name in ("own", "/tmp/own", "\\0own")]
folder = os.open(".", os.O_PATH)
print(reach("/tmp/own"), reach("\\0own"), reach("missing"), reach("{each_fence.home}/host") == "ok")
for name in ("own", "host"):
    os.symlink(name, name + ".link")
    print(*(reach(path) == "ok" for path in (name, name + ".link", f"/proc/self/fd/{{folder}}/{{name}}")))
os.rename("host", "own")
print(reach("own") == "ok")
os.rename("own", "host")
""") == ["ok", "ok", "ENOENT", "False"] + ["True"] * 3 + ["False"] * 4
        assert (near(), far()) == (0, 0)


def test_a_link_that_keeps_changing_never_leads_to_the_host(each_fence):
    with host_socket(each_fence.workspace / "host") as arrivals:
        assert python(each_fence, REACH + UNTIL_BOTH + """
import itertools, threading
server = socket.create_server("own", family=socket.AF_UNIX, backlog=4096)
def swap():
    for target in itertools.cycle(["own", "host"]):
        os.symlink(target, "next")
        os.rename("next", "link")
threading.Thread(target=swap, daemon=True).start()
print(until_both(lambda: reach("link")))
""") == ["True"]
        assert arrivals() == 0


def test_an_address_or_a_descriptor_that_keeps_changing_never_leads_to_the_host(each_fence):
    with host_socket(each_fence.workspace / "host") as arrivals:
        assert python(each_fence, UNTIL_BOTH + """
import random, struct, threading
server = socket.create_server("mine", family=socket.AF_UNIX, backlog=4096)
address = ctypes.create_string_buffer(struct.pack("H", socket.AF_UNIX) + b"mine")
def swap():
    chance = random.Random(1)
    while True:
        address[2:6] = chance.choice([b"host", b"mine"])
        with socket.socket(chance.choice([socket.AF_UNIX, socket.AF_INET])) as fresh:
            os.dup2(fresh.fileno(), 99)
threading.Thread(target=swap, daemon=True).start()
print(until_both(lambda: outcome(libc.connect, 99, address, len(address))))
""") == ["True"]
        assert arrivals() == 0


def test_a_stream_that_the_host_accepted_does_not_open_its_socket(each_fence):
    path = str(each_fence.workspace / "host")
    with socket.create_server(path, family=socket.AF_UNIX) as server, socket.socket(socket.AF_UNIX) as client:
        os.chmod(path, 0o777)
        client.connect(path)
        with server.accept()[0] as stream:
            code = REACH + "print(outcome(libc.listen, 0, 1), reach('host') == 'ok')"
            assert python(each_fence, code, stdin=stream) == ["EINVAL", "False"]


def test_a_socket_that_could_still_connect_is_refused_as_a_stream(world):
    with socket.socket(socket.AF_UNIX) as loose:
        result = world.shell("true", stdin=loose)
    assert result.returncode == 125 and "not connected" in result.stderr
    ours, theirs = socket.socketpair()
    with theirs:
        with ours:
            ours.sendall(b"sent")
        assert world.shell("cat", stdin=theirs).stdout == "sent"


def test_a_connect_that_blocks_holds_up_nothing_else(each_fence):
    assert python(each_fence, REACH + """
import subprocess, threading
server = socket.create_server("own", family=socket.AF_UNIX, backlog=0)
print(reach("own"))
threading.Thread(target=reach, args=["own"], daemon=True).start()
tcp = socket.create_server(("127.0.0.1", 0))
print(subprocess.call("true"), outcome(socket.create_connection, tcp.getsockname()))
""") == ["ok", "0", "ok"]


def test_named_sockets_and_all_sockets(each_fence):
    world = each_fence
    hidden = f"/tmp/{world.root.name}.sock"
    paths = [str(world.home / "named"), hidden, str(world.home / "other")]
    code = REACH + f"print(*(reach(path) == 'ok' for path in {paths}))"
    (world.workspace / "planted").symlink_to(paths[2])
    with host_socket(paths[0]) as named, host_socket(hidden) as in_tmp, host_socket(paths[2]) as other:
        world.policy(f"set sandbox.socket_paths = [~/named, {hidden}, {world.workspace}/planted]")
        assert python(world, code) == ["True", "True", "False"]
        assert (named(), in_tmp(), other()) == (1, 1, 0)
        assert "could have made a link" in world.shell("true").stderr
        world.policy("set sandbox.host_sockets = true")
        assert python(world, code) == ["True", "False", "True"]
        assert (named(), in_tmp(), other()) == (1, 0, 1)


def test_local_binding(each_fence, origin):
    code = """print(outcome(socket.create_server, ("127.0.0.1", 0)), outcome(socket.socket().listen),
        outcome(lambda: socket.create_server("/tmp/own", family=socket.AF_UNIX)))"""
    assert python(each_fence, code) == ["ok"] * 3
    each_fence.policy("set sandbox.local_binding = false\nallow http good.test")
    assert python(each_fence, code) == ["EPERM", "EPERM", "ok"]
    assert "hello" in each_fence.shell("curl -s http://good.test/", "--map", f"good.test={origin.url}").stdout


def test_on_an_old_kernel_the_socket_settings_fail_closed(world):
    older_kernel = ("strace", "-fqq", "-o/dev/null", "-einject=landlock_create_ruleset,pidfd_getfd:error=ENOSYS")
    world.policy("set sandbox.local_binding = false\nset sandbox.socket_paths = [~/named]")
    with host_socket(world.home / "named"):
        result = world.host(*older_kernel, world.binary, "run", "--", "/usr/bin/python3", "-c", PRELUDE +
                            "print(outcome(socket.socket().listen), outcome(socket.socket, socket.AF_UNIX))")
    assert result.stdout == "EPERM EPERM\n" and "needs Linux 5.19" in result.stderr


def test_without_file_rules_posterns_own_files_stay_closed(each_user):
    world = each_user
    world.policy("set sandbox.files = false\ndeny read notes\n")
    world.write("notes", "read\n")
    result = world.shell(f"cat notes; echo x > ~/new; ls {world.state}; echo >> {world.policy_file} || echo kept")
    assert (result.stdout, (world.home / "new").exists()) == ("read\nkept\n", True), result.stderr
    assert {group["by"] for group in world.records()[0]["enforced_by"]} == {"nothing"}
    assert {rule["enforced_by"] for rule in json.loads(world.postern("show", "--json").stdout)["rules"]} == {"nothing"}
    assert "sandbox.files = false" in world.postern("doctor").stdout


@pytest.mark.parametrize("weaker", ["true", "false"])
def test_user_namespaces(each_user, weaker):
    each_user.write("notes", "secret\n")
    policy = f"deny read notes\nset sandbox.weaker_nesting = {weaker}\n"
    script = "unshare --user --mount --keep-caps --propagation unchanged sh -c "
    script += "'mount --bind /usr /mnt && echo in; umount -l notes; cat notes'"
    each_user.policy(policy)
    assert "unshare failed" in each_user.shell(script).stderr
    each_user.policy(policy + "set sandbox.user_namespaces = true")
    assert each_user.shell(script).stdout == "in\n"


def test_weaker_nesting_starts_where_proc_is_masked(each_user):
    if os.getuid() != 0:
        pytest.skip("only root can mask /proc")
    # As a container does it, in a mount namespace of the test's own.
    masked = ("mount --bind /dev/null /proc/uptime && mount --bind -o ro /proc/sys /proc/sys && "
              f'exec setpriv --reuid {each_user.uid} --regid {each_user.uid} --clear-groups "$@"')

    def run():
        uid, each_user.uid = each_user.uid, 0
        result = each_user.host("unshare", "--mount", "sh", "-c", masked, "sh", each_user.binary, "run", "--", "bash",
                                "-c", "exec 3< /bin/echo; /proc/self/fd/3 ran")
        each_user.uid = uid
        return result

    assert "sandbox.weaker_nesting" in run().stderr
    each_user.policy("set sandbox.weaker_nesting = true")
    assert run().stdout == "ran\n"


@pytest.mark.parametrize("nested", ["true", "false"])
def test_the_hosts_proc_gives_nothing_of_postern_away(each_user, nested):
    each_user.policy(f"set sandbox.weaker_nesting = true\nset sandbox.user_namespaces = {nested}")
    run = each_user.start("run", "--", "bash", "-c", """
        read -r own _ < /proc/self/stat; echo $own; read -r others
        for pid in $own $others; do
            for part in environ mem root/etc/passwd cwd/. ns/net; do true < /proc/$pid/$part && echo $pid; done
            readlink /proc/$pid/fd/* > /dev/null && echo $pid
            test -w /proc/$pid/oom_score_adj && echo writable
        done""")
    own = int(run.stdout.readline())
    others = {run.pid, *descendants_of(run.pid)} - {own}
    assert len(others) >= 4
    opened = run.communicate(" ".join(map(str, others)) + "\n")[0].split()
    assert set(opened) == {str(own)}


def test_a_changed_setting_is_reported(world):
    world.policy("")
    run = world.start("run", "--quiet", "--", "bash", "-c", "echo up; read -r; /bin/true")
    assert run.stdout.readline() == "up\n"
    world.policy("set sandbox.local_binding = false")
    assert "`sandbox.local_binding` has changed" in run.communicate("\n")[1]


def test_the_managed_layer_names_bubblewrap(world):
    if os.getuid() != 0:
        pytest.skip("only root can stand in for /etc")

    def doctor(program):
        world.write(world.root / "etc/postern/policy.gate", f'set sandbox.bwrap = "{program}"')
        script = f'mount -t overlay -o lowerdir={world.root}/etc:/etc none /etc && exec "$0" doctor'
        return world.host("unshare", "--mount", "sh", "-c", script, world.binary).stdout

    assert f"({world.root}/bwrap)" in doctor(shutil.copy(shutil.which("bwrap"), world.root))
    assert "could have written" in doctor(shutil.copy(shutil.which("bwrap"), world.workspace))
    assert "is not a program" in doctor(world.root / "missing")
