"""What only the microVM has. The conformance suite has the rest. A boot is slow, so each one checks many things."""

import itertools
import lzma
import os
import re
import signal
import urllib.request
from contextlib import suppress
from pathlib import Path

import pytest

from support.conversation import Conversation
from support.mcp import Mcp
from support.microvm import prepare_microvm
from support.waiting import descendant_named, descendants_of, state_of, wait_until
from support.world import DEADLINE, ORDINARY_UID, World

BACKEND = ("--backend", "microvm")
QEMU = "qemu-system-x86"  # As the kernel shortens it.
# It prints a line, and then asks for its own number as a 32-bit program would.
OLD_SYSTEM_CALL = """#include <unistd.h>
int main() { int call = 20; write(1, "started\\n", 8); asm volatile("int $0x80" : "+a"(call)); }"""


@pytest.fixture
def vm(world):
    return prepare_microvm(world)


def test_an_ordinary_user_works_in_a_guest(vm):
    world = prepare_microvm(World(vm.binary, vm.mkdir(vm.root / "a,b"), os.getuid() or ORDINARY_UID))
    world.policy("deny read .env\n")
    world.write(".env", "SECRET")
    world.write(world.home / "diary", "private")
    world.write("replaced", "before")
    guest = Conversation(world, *BACKEND, "--publish", "0:8080")

    assert guest.ask("nproc; ls /sys/class/net").split() == ["2", "lo"]
    assert 1900 < int(guest.ask("awk '/MemTotal/ { print $2 }' /proc/meminfo")) // 1024 <= 2048
    assert guest.ask(f"test -e {world.home} || echo absent") == "absent"

    # The guard would not hear of a 32-bit `execve`, so no such call is allowed.
    assert world.host("g++", "-xc++", "-", "-o", "old", input=OLD_SYSTEM_CALL).returncode == 0
    lines = guest.ask("./old; echo $?").splitlines()
    assert (lines[0], int(lines[-1])) == ("started", 128 + signal.SIGSYS)
    assert "unshare failed" in guest.ask("unshare --user true")

    # Each side sees the other's changes at once.
    assert guest.ask("cat replaced; echo made > made") == "before"
    assert ((world.workspace / "made").read_text(), (world.workspace / "made").stat().st_uid) == ("made\n", world.uid)
    world.write("replaced", "afterwards")
    assert guest.ask("cat replaced") == "afterwards"

    # Git writes files that it creates read-only, and SQLite maps a file to write it.
    assert guest.ask("git init -q sub && cd sub && echo a > a && git add a && "
                     "git -c user.name=A -c user.email=a@example.test commit -qm first; cd ..") == ""
    assert world.host("git", "-C", "sub", "log", "--format=%s").stdout == "first\n"
    assert guest.ask("sqlite3 db 'pragma journal_mode=wal; create table t(a); insert into t values (7)'") == "wal"
    assert world.host("sqlite3", "db", "select a from t").stdout == "7\n"

    # A server in the guest is reached from the host, and through the gate.
    assert guest.ask("busybox httpd -p 127.0.0.1:8080 -h /workspace") == ""
    assert guest.ask("curl -sS --noproxy '' http://localhost:8080/made") == "made"
    notices = guest.process.stderr.readline() + guest.process.stderr.readline()
    assert "software emulation" in notices
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    assert direct.open(re.search(r"http://\S+", notices)[0] + "/made", timeout=DEADLINE).read() == b"made\n"

    # QEMU has the guest's folders and nothing else, and its command line has nothing of the command's.
    qemu = Path(f"/proc/{descendant_named(guest.process.pid, QEMU)}")
    assert "bash" not in (qemu / "cmdline").read_text() and (qemu / "environ").read_text() == ""
    assert re.search(r"CapEff:\s+0+\n.*Seccomp:\s+2", (qemu / "status").read_text(), re.DOTALL)
    assert os.listdir(f"{qemu}/root{world.root}") == ["work"]
    assert os.readlink(qemu / "ns/net") != os.readlink("/proc/self/ns/net")

    family = descendants_of(guest.process.pid)
    guest.process.kill()
    wait_until(lambda: not any(map(state_of, family)))
    world.close()


@pytest.mark.unsanitized("Postern does not fit into a small guest")
def test_root_in_a_guest_gains_nothing_outside_it(vm):
    vm.policy("deny read .env\nset sandbox.user_namespaces = true\n")
    vm.write(".env", "SECRET")
    vm.write("plain", "visible")
    hook = vm.write(".git/hooks/pre-commit", "original")
    tools = vm.write(vm.root / "tools/tool", "original").parent
    guest = Conversation(vm, *BACKEND, "--user", "root", "--cpus", "1", "--memory", "256", "--tools", tools)

    assert guest.ask("id -u; nproc").split() == ["0", "1"]
    assert int(guest.ask("awk '/MemTotal/ { print $2 }' /proc/meminfo")) // 1024 <= 256
    assert guest.ask("unshare --user id -u") == "65534"
    # The guest's own mounts are root's to change, so these refusals come from outside.
    assert guest.ask("mount -o remount,rw /opt/tools") == ""
    assert "Read-only file system" in guest.ask("echo changed > /opt/tools/tool")
    assert "Read-only file system" in guest.ask("echo changed > .git/hooks/pre-commit")
    assert guest.ask("cat plain") == "visible"
    assert "SECRET" not in guest.ask("chmod 644 .env; mv .env moved; ln .env linked; cat .env moved linked")
    assert (hook.read_text(), (tools / "tool").read_text()) == ("original", "original")

    # The guest switches itself off. That is no exit status of the command's.
    boot_id = Path("/proc/sys/kernel/random/boot_id")
    assert guest.ask(f"cat {boot_id}") != boot_id.read_text().strip()
    guest.send("echo b > /proc/sysrq-trigger")
    assert guest.process.wait(DEADLINE) == 125
    assert "the microVM ended before the command did" in guest.process.stderr.read()
    assert [record["exit_status"] for record in vm.records() if record["type"] == "end"] == [125]


def test_mcp_works_in_a_guest(vm):
    vm.policy('deny read .env\ndeny exec "touch refused"\n')
    vm.write(".env", "SECRET")
    vm.write("names", "allowed refused")
    with Mcp(vm, *BACKEND) as mcp:
        seen = mcp.output("echo kept > /tmp/note; pwd; id -u; ls /sys/class/net")
        assert seen.split() == ["/workspace", "1000", "lo"]
        assert mcp.call("read", path="/tmp/note")["content"] == "kept\n"
        assert not mcp.call("write", path="large", content="x" * 1_000_000).is_error
        assert (vm.workspace / "large").read_text() == "x" * 1_000_000
        hidden = mcp.call("read", path=".env")
        assert hidden.is_error and "SECRET" not in hidden.text
        assert "refused exec touch refused" in mcp.run("xargs -n1 touch < names")["stderr"]
        assert (vm.workspace / "allowed").exists() and not (vm.workspace / "refused").exists()

        call = mcp.begin("run", command="touch begun; sleep 1000")
        wait_until((vm.workspace / "begun").exists)
        os.kill(descendant_named(mcp.pid, QEMU), signal.SIGKILL)
        assert "unknown" in mcp.finish(call).text


def test_a_boot_can_be_interrupted_and_its_files_are_made_once(vm):
    def interrupted_boot():
        process = vm.start("run", *BACKEND, "--", "touch", "ran")
        wait_until(lambda: descendants_of(process.pid) or process.poll() is not None)
        process.send_signal(signal.SIGTERM)
        assert process.wait(DEADLINE) == 128 + signal.SIGTERM, process.stderr.read()
        return {file.name: file.stat().st_ino for file in (vm.state / "microvm").iterdir()}

    first = interrupted_boot()
    assert len(first) == 2 and interrupted_boot() == first
    assert not (vm.workspace / "ran").exists()

    # A module that has changed makes a new initramfs. Newer kernels have theirs packed.
    module = next(vm.root.glob("kernel/lib/modules/*/kernel/fs/9p/9p.ko"))
    module.with_suffix(".ko.xz").write_bytes(lzma.compress(module.read_bytes()))
    content = module.read_bytes()
    module.unlink()
    [new] = interrupted_boot().keys() - first.keys()
    assert content in (vm.state / "microvm" / new).read_bytes()


def test_a_guest_that_does_not_boot_is_given_up(vm):
    clock = vm.write(vm.root / "clock", "+0")
    process = vm.start("run", *BACKEND, "--", "touch", "ran", env={
        "LD_PRELOAD": next(map(str, Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))),
        "FAKETIME_TIMESTAMP_FILE": str(clock), "FAKETIME_NO_CACHE": "1"})

    def stops_qemu():
        with suppress(StopIteration, FileNotFoundError):
            os.kill(descendant_named(process.pid, QEMU), signal.SIGSTOP)
            return True

    def has_given_up(minutes=itertools.count(1)):
        vm.write(vm.root / "later", f"+{next(minutes)}m").replace(clock)
        return process.poll() is not None

    wait_until(stops_qemu)
    wait_until(has_given_up)
    assert process.returncode == 125 and "did not boot in 5 minutes" in process.stderr.read()
    assert not (vm.workspace / "ran").exists()


def refusal(world, *flags, **env):
    result = world.postern("run", *BACKEND, *flags, "--", "touch", "ran", env=env)
    assert result.returncode == 125 and not (world.workspace / "ran").exists()
    return result.stderr


def test_what_is_missing_or_unfit_is_named(vm):
    assert "--image does not go with the backend `microvm`" in refusal(vm, "--image", "debian")
    assert "at least 256 MiB" in refusal(vm, "--memory", "100")
    assert "`auto`, `kvm` or `emulation`" in refusal(vm, POSTERN_MICROVM_ACCEL="fast")
    assert "linux-image-amd64" in refusal(vm, POSTERN_MICROVM_KERNEL=str(vm.home))

    for setting in ("network.capture = true", "sandbox.local_binding = false"):
        vm.policy(f"set {setting}\n")
        assert f"a microVM cannot enforce `{setting.split()[0]}" in refusal(vm)
    vm.policy("")

    image = next(vm.root.glob("kernel/boot/vmlinuz-*"))
    image.write_bytes(image.read_bytes()[:1 << 20])
    assert "is damaged" in refusal(vm)

    planted = (vm.root / "kernel").rename(vm.workspace / "kernel")
    assert "could have written" in refusal(vm, POSTERN_MICROVM_KERNEL=str(planted))
    next(planted.glob("lib/modules/*/kernel/fs/9p/9p.ko")).unlink()
    assert "has no driver `9p`" in refusal(vm, POSTERN_MICROVM_KERNEL=str(planted))
