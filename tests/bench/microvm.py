"""`postern run --backend microvm -- true` against booting the same kernel, on the same machine, to an empty init.

Postern keeps the kernel unpacked, which saves much of a boot. So the bare boot is timed from both files: the bar is for
the kernel as Debian ships it, and the other ratio shows what Postern adds to the boot itself.
"""

import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

BAR = 1.3
ROUNDS = int(os.environ.get("ROUNDS", 5))
KERNEL = Path(__file__).resolve().parents[2] / "build-tools" / "kernel"
EMPTY_INIT = b"#include <sys/reboot.h>\nint main() { return reboot(RB_AUTOBOOT); }\n"
KEPT_OPTIONS = ("-machine", "-accel", "-cpu", "-smp", "-m", "-append")


def seconds(words, **options):
    start = time.monotonic()
    subprocess.run(words, check=True, stdin=subprocess.DEVNULL, capture_output=True, timeout=600, **options)
    return time.monotonic() - start


def empty_initramfs(folder):
    subprocess.run(["g++", "-static", "-O2", "-xc++", "-", "-o", folder / "init"], input=EMPTY_INIT, check=True)
    archive = subprocess.run(["busybox", "cpio", "-o", "-H", "newc"], input=b"init\n", cwd=folder, check=True,
                             capture_output=True).stdout
    (folder / "empty.cpio").write_bytes(archive)
    return folder / "empty.cpio"


def family_of(pid):
    children = [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
    return [pid] + [member for child in children for member in family_of(child)]


def machine_of_a_run(run, **options):
    """The words that make Postern's machine, without its devices and files. This run also fills the cache."""
    with subprocess.Popen([*run, "sh", "-c", "echo; read line"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          **options) as process:
        process.stdout.readline()
        lines = [Path(f"/proc/{pid}/cmdline").read_text().split("\0") for pid in family_of(process.pid)]
    words = next(line for line in lines if "qemu-system" in line[0])
    kept = [word for option in KEPT_OPTIONS for word in (option, words[words.index(option) + 1])]
    return [words[0], *kept, *"-nodefaults -no-user-config -no-reboot -display none -nic none -serial null".split()]


def run(build):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        scratch = Path(name)
        (scratch / "work").mkdir()
        (scratch / "home").mkdir()
        options = {"cwd": scratch / "work",
                   "env": {"PATH": os.environ["PATH"], "HOME": str(scratch / "home"),
                           "POSTERN_HOME": str(scratch / "state"), "POSTERN_MICROVM_KERNEL": str(KERNEL)}}
        postern = [build / "postern", "run", "--backend", "microvm", "--"]
        bare = [*machine_of_a_run(postern, **options), "-initrd", empty_initramfs(scratch), "-kernel"]
        commands = [[*bare, next(KERNEL.glob("boot/vmlinuz-*"))], [*bare, next(scratch.glob("state/microvm/kernel-*"))],
                    [*postern, "true"]]
        rounds = [[seconds(words, **options) for words in commands] for _ in range(ROUNDS)]
    shipped, unpacked, confined = map(statistics.median, zip(*rounds))
    print(f"accelerator                  {bare[bare.index('-accel') + 1]}")
    print(f"empty init, Debian's file    {shipped:5.2f} s")
    print(f"empty init, unpacked kernel  {unpacked:5.2f} s")
    print(f"postern run -- true          {confined:5.2f} s, {confined / shipped:.2f} times the first (bar: {BAR}) "
          f"and {confined / unpacked:.2f} times the second")
    return confined <= BAR * shipped
