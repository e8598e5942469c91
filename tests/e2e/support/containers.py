"""The image that the container tests use, built from this machine's own programs, and podman to look at it."""

import fcntl
import hashlib
import io
import os
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

IMAGE = "localhost/postern-test"
PODMAN = ("podman", "--runtime=runc", "--cgroup-manager=cgroupfs")
PROGRAMS = """bash sh curl env id whoami cat ls cp mv rm mkdir rmdir ln chmod touch stat head tail tr wc sort cut tee
    sleep true false echo printf test pwd readlink realpath dirname basename date seq yes dd grep sed find xargs stty
    tty uname nproc timeout setsid nohup mount umount unshare sha256sum base64 mktemp kill ps busybox""".split()
TEXTS = {
    "etc/passwd": "root:x:0:0:root:/root:/bin/bash\nnobody:x:65534:65534:nobody:/:/bin/false\n",
    "etc/group": "root:x:0:\nnogroup:x:65534:\n",
    "etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
    "etc/postern-test": "from the image\n",
}


def podman(*words, **options):
    return subprocess.run([*PODMAN, *map(str, words)], capture_output=True, **{"text": True, "check": True, **options})


def limits():
    """podman's own limits are higher than some machines allow."""
    return ["--ulimit=nofile=1024:1024", "--ulimit=nproc=1024:1024"]


def share_store(world):
    """An ordinary user's images are in their real home folder, and not in the world's."""
    if os.getuid() != 0:
        world.env["XDG_DATA_HOME"] = os.environ.get("XDG_DATA_HOME", str(Path.home() / ".local/share"))
        world.env.update({name: os.environ[name] for name in ("XDG_RUNTIME_DIR",) if name in os.environ})


def archive():
    programs = {f"usr/bin/{name}": path for name in PROGRAMS if (path := shutil.which(name, path="/usr/bin:/bin"))}
    linked = subprocess.run(["ldd", *programs.values()], capture_output=True, text=True).stdout
    libraries = {path[1:]: path for path in re.findall(r"(/\S+) \(0x", linked)}
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w", dereference=True) as tar:
        def add(name, data=b"", **properties):
            entry = tarfile.TarInfo(name)
            for key, value in {"size": len(data), **properties}.items():
                setattr(entry, key, value)
            tar.addfile(entry, io.BytesIO(data))

        for folder in ("etc", "root", "usr", "usr/bin", "var"):
            add(folder, type=tarfile.DIRTYPE, mode=0o755)
        add("tmp", type=tarfile.DIRTYPE, mode=0o1777)
        add("bin", type=tarfile.SYMTYPE, linkname="usr/bin")
        for name, text in TEXTS.items():
            add(name, text.encode())
        for name, path in {**programs, **libraries}.items():
            add(name, Path(path).read_bytes(), mode=0o755)
    return content.getvalue()


def build_image(run=podman):
    """Leaves the image in podman's store. It is built again only when its recipe has changed."""
    recipe = hashlib.sha256(repr((PROGRAMS, TEXTS)).encode()).hexdigest()
    with open(__file__) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if run("image", "inspect", "--format={{.Labels.recipe}}", IMAGE, check=False).stdout.strip() != recipe:
            run("import", f"--change=LABEL recipe={recipe}", "--change=ENV FROM_IMAGE=yes", "--change=CMD /bin/bash",
                "-", IMAGE, input=archive(), text=False)
    return IMAGE
