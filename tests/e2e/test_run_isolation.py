"""What a confined command is cut off from. Every probe is aimed at something that the test itself set up."""

import os
import socket
import textwrap
from contextlib import suppress
from pathlib import Path

import pytest

from support.waiting import descendant_named, wait_until
from support.world import DEADLINE

PRELUDE = """
import ctypes, errno, fcntl, os, socket, termios
libc = ctypes.CDLL(None, use_errno=True)

def outcome(action, *arguments):
    try:
        return errno.errorcode[ctypes.get_errno()] if action(*arguments) == -1 else "ok"
    except OSError as error:
        return errno.errorcode[error.errno]
"""


def python(world, code, *flags, **options):
    """The words that a Python program prints inside."""
    result = world.postern("run", *flags, "--", "/usr/bin/python3", "-c", PRELUDE + textwrap.dedent(code), **options)
    assert result.returncode == 0, result.stderr + result.stdout
    return result.stdout.split()


def test_it_has_namespaces_of_its_own(each_user):
    links = [f"/proc/self/ns/{name}" for name in ("user", "mnt", "pid", "ipc", "uts", "net")]
    inside = each_user.postern("run", "--", "readlink", *links).stdout.split()
    assert len(inside) == len(links)
    assert not set(inside) & set(map(os.readlink, links))
    assert each_user.shell("id -u; echo /proc/[0-9]*").stdout == f"{each_user.uid}\n/proc/1 /proc/2\n"


def test_it_has_no_capabilities_and_cannot_gain_any(each_user):
    status = dict(line.split(":\t") for line in each_user.shell("cat /proc/self/status").stdout.splitlines())
    assert [int(status[f"Cap{kind}"], 16) for kind in ("Inh", "Prm", "Eff", "Bnd", "Amb")] == [0] * 5
    assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")
    assert each_user.host("unshare", "--user", "true").returncode == 0
    assert "unshare failed" in each_user.shell("unshare --user true").stderr


def test_the_kernels_settings_are_read_only(each_user):
    # /proc/pressure is writable for everyone, and a write there only subscribes to a notification.
    script = "find /proc /sys/kernel -regex '/proc/[0-9]+\\|/proc/pressure' -prune -o -type f -writable -print"
    writable = each_user.shell(script).stdout.split()
    # An ordinary user may change the settings of the sandbox's own IPC and PID namespaces.
    own = tuple(f"/proc/sys/{name}" for name in ("fs/mqueue/", "kernel/shm", "kernel/msg", "kernel/sem",
                                                 "kernel/auto_msgmni", "kernel/ns_last_pid", "kernel/pid_max"))
    assert [path for path in writable if each_user.uid == 0 or not path.startswith(own)] == []
    assert each_user.shell("cat /proc/sys/kernel/ostype").stdout == "Linux\n"


def test_no_descriptor_is_inherited(each_user):
    with each_user.write(each_user.home / "open", "x").open() as file:
        os.dup2(file.fileno(), 700)
        result = each_user.shell("ls /proc/$$/fd; true", pass_fds=[file.fileno(), 700])
        os.close(700)
    assert result.stdout.split() == ["0", "1", "2"]


def test_no_process_inside_shows_the_hosts_environment(each_user):
    script = "cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline"
    seen = each_user.shell(script, "-e", "GIVEN=visible", env={"SECRET": "hunter2"}).stdout
    assert "GIVEN=visible" in seen and "hunter2" not in seen


def test_the_stage_is_out_of_the_commands_reach(each_user):
    assert python(each_user, """
        print(outcome(os.readlink, "/proc/1/exe"), outcome(os.readlink, "/proc/1/fd/3"), outcome(open, "/proc/1/mem"))
        os.kill(1, 9)
        os.kill(1, 19)
    """) == ["EACCES"] * 3


@pytest.mark.parametrize("kind", [socket.SOCK_STREAM, socket.SOCK_DGRAM])
@pytest.mark.parametrize("place", ["work/socket", "home/socket", "abstract"])
def test_a_unix_socket_of_the_host_is_out_of_reach(each_fence, kind, place):
    address = "\0" + str(each_fence.root) if place == "abstract" else str(each_fence.root / place)
    code = f"""
def reach():
    if {int(kind)} == socket.SOCK_STREAM:
        socket.socket(socket.AF_UNIX).connect({address!r})
    else:
        socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b"x", {address!r})
print(outcome(reach))
"""
    with socket.socket(socket.AF_UNIX, kind | socket.SOCK_NONBLOCK) as server:
        server.bind(address)
        if place != "abstract":
            os.chmod(address, 0o777)
        if kind == socket.SOCK_STREAM:
            server.listen()
        arrival = (lambda: server.accept()[0].close()) if kind == socket.SOCK_STREAM else (lambda: server.recv(1))

        assert python(each_fence, code)[0] in ("EPERM", "EACCES", "ECONNREFUSED")
        with pytest.raises(BlockingIOError):
            arrival()
        assert each_fence.host("/usr/bin/python3", "-c", PRELUDE + code).stdout == "ok\n"
        arrival()


def test_files_can_move_between_folders(each_user):
    each_user.write("a/file", "x")
    each_user.mkdir("b")
    assert python(each_user, 'print(outcome(os.rename, "a/file", "b/file"), outcome(os.link, "b/file", "a/file"))') == [
        "ok", "ok"]


def test_calls_that_reach_past_the_namespaces_are_refused(each_user):
    assert python(each_user, """
        number = ctypes.CDLL("libseccomp.so.2").seccomp_syscall_resolve_name
        for name in (b"io_uring_setup", b"keyctl", b"add_key", b"request_key", b"bpf", b"perf_event_open"):
            print(outcome(libc.syscall, number(name), 0, 0, 0, 0, 0))
        print(outcome(socket.socket, socket.AF_VSOCK), outcome(socket.socket), outcome(socket.socketpair))
    """) == ["ENOSYS"] * 4 + ["EPERM"] * 3 + ["ok"] * 2


def test_it_cannot_type_into_a_terminal(each_user):
    assert python(each_user, 'print(outcome(fcntl.ioctl, 0, termios.TIOCSTI, b"x"))', "--tty", "yes") == ["EPERM"]


def test_there_is_no_route_so_nothing_leaves_not_even_a_name_look_up(each_user):
    def rows(table):
        return [line.split() for line in each_user.shell(f"cat /proc/net/{table}").stdout.splitlines()]

    assert [row[0] for row in rows("route")] == ["Iface"]
    assert {row[-1] for row in rows("ipv6_route")} <= {"lo"}
    assert python(each_user, """
        for _, name in socket.if_nameindex():
            flags = fcntl.ioctl(socket.socket(), 0x8913, name.encode().ljust(40, b"\\0"))  # SIOCGIFFLAGS
            if flags[16] & 1:
                print(name)
    """) == ["lo"]


def test_the_hosts_loopback_is_not_the_sandboxs(each_user, origin):
    code = f"print(outcome(socket.create_connection, ('127.0.0.1', {origin.port})))"
    assert python(each_user, code) == ["ECONNREFUSED"]
    assert origin.connections == 0
    assert each_user.host("curl", "-s", origin.url).stdout == "hello from the origin\n"


@pytest.mark.parametrize("each_fence", ["no landlock"], indirect=True)
def test_connect_calls_past_the_limit_wait_their_turn(each_fence):
    code = """
import threading
server = socket.socket(socket.AF_UNIX)
server.bind("/tmp/busy")
server.listen(0)
callers = [threading.Thread(target=socket.socket(socket.AF_UNIX).connect, args=["/tmp/busy"]) for _ in range(100)]
for caller in callers:
    caller.start()
print("calling", flush=True)
input()
print(len([server.accept() for _ in callers]))
"""
    run = each_fence.start("run", "--", "/usr/bin/python3", "-c", PRELUDE + code)
    assert run.stdout.readline() == "calling\n"
    tasks = Path(f"/proc/{descendant_named(run.pid, 'postern')}/task")

    def blocked():
        with suppress(OSError):
            return sum("unix_wait_for_peer" in (task / "wchan").read_text() for task in tasks.iterdir())

    wait_until(lambda: (blocked() or 0) >= 64)
    assert blocked() == 64
    assert run.communicate("\n", timeout=DEADLINE)[0] == "100\n"
