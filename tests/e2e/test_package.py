"""What `cmake --install` and the Debian package lay down, used from outside the checkout."""

import os
import re
import shlex
import shutil
import subprocess
import time

import pytest

from conftest import BUILT, new_world, scratch_folder
from support.world import DEADLINE, ORDINARY_UID

BUILD = BUILT.parent


def output(*words, **options):
    return subprocess.check_output([str(word) for word in words], text=True, timeout=DEADLINE, **options)


@pytest.fixture(scope="module")
def shelf():
    folder = scratch_folder()
    output("cmake", "--install", BUILD, "--prefix", folder / "installed")
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def share(shelf):
    return shelf / "installed/share"


@pytest.fixture(params=["installed", "package"])
def newcomer(request, shelf):
    prefix = shelf / "installed"
    if request.param == "package":
        output("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", shelf / "packages")
        [package] = (shelf / "packages").glob("postern_*.deb")
        assert re.search(r"bubblewrap.*libfido2.*libpq5", output("dpkg-deb", "--field", package, "Depends"))
        output("dpkg-deb", "--extract", package, shelf / "package")
        prefix = shelf / "package/usr"
    yield from new_world(prefix / "bin/postern", os.getuid() or ORDINARY_UID)


def test_an_ordinary_user_does_the_main_job(newcomer, origin):
    newcomer.policy("allow http GET docs.test/open\n")
    script = "for page in open shut; do curl -so /dev/null -w '%{http_code} ' https://docs.test/$page; done"
    result = newcomer.shell(script, "--map", f"docs.test=http://127.0.0.1:{origin.port}")
    assert result.stdout == "200 403 ", result.stderr
    assert origin.received() == ["GET /open"]
    assert newcomer.postern("audit", "verify").returncode == 0
    assert newcomer.postern("hub", "--version").returncode == 0
    prefix = newcomer.binary.parents[1]
    assert "ExecStart=postern-hub serve" in (prefix / "lib/systemd/system/postern-hub.service").read_text()


def every_help(binary, *words):
    text = output(binary, *words, "--help")
    yield " ".join(("postern", *words)), text
    listed = re.search(r"^Subcommands:\n((?:  .*\n)+)", text, re.MULTILINE)
    for name in re.findall(r"^  (\S+)", listed[1] if listed else "", re.MULTILINE):
        yield from every_help(binary, *words, name)


def test_each_help_has_an_example_whose_flags_exist(binary):
    helps = dict(every_help(binary))
    assert {"postern run", "postern audit verify", "postern hub serve"} <= helps.keys()
    for name, text in helps.items():
        examples = re.search(r"^Examples?:(.*)", text, re.MULTILINE | re.DOTALL)
        assert examples and name in examples[1], name
        assert "\x1b" not in text
        for example in re.findall(r"postern [^&>\n]*", examples[1]):
            command = max((each for each in helps if f"{example} ".startswith(f"{each} ")), key=len)
            for flag in re.findall(r" (--[a-z-]+)", example.partition(" -- ")[0]):
                assert re.search(rf"^  (\S+,)?{flag}\b", helps[command], re.MULTILINE), example


def test_the_man_page_has_every_command_and_flag(binary, share):
    shown = subprocess.run(["man", "--warnings", "-l", share / "man/man1/postern.1"], capture_output=True, text=True,
                           env={"PATH": os.defpath, "MANWIDTH": "200"})
    assert (shown.returncode, shown.stderr) == (0, "")
    for name, text in every_help(binary):
        assert name in shown.stdout
        for flag in set(re.findall(r"^  (?:-\w,)?(--[a-z-]+)", text, re.MULTILINE)) - {"--help", "--version"}:
            assert flag in shown.stdout


STARTS = {
    "bash": ("bash --norc", "source {share}/bash-completion/completions/postern"),
    "zsh": ("zsh -f", "fpath+=({share}/zsh/vendor-completions); autoload compinit; compinit -u -D"),
    "fish": ("fish --no-config", "source {share}/fish/vendor_completions.d/postern.fish"),
}
COMPLETED = {
    "postern doc": "postern doctor",
    "postern audit veri": "postern audit verify",
    "postern audit export --sin": "postern audit export --since",
    "postern hub publish --dry": "postern hub publish --dry-run",
    "postern run --tty ye": "postern run --tty yes",
    "postern check --policy one.g": "postern check --policy one.gate",
}


@pytest.mark.parametrize("shell", STARTS)
def test_the_tab_key_completes(world, share, shell):
    world.write("one.gate", "")
    heard = world.write("heard", "")
    world.write("bin/postern", f'#!/bin/sh\necho "postern $*" >> {heard}\n').chmod(0o755)
    program, setup = STARTS[shell]
    env = {"PATH": f"{world.workspace}/bin:{os.defpath}"}

    def tmux(*words):
        assert world.host("tmux", "-S", world.root / "tmux", *words, env=env).returncode == 0

    def type_and_wait(*keys):
        before = heard.read_text()
        tmux("send-keys", *keys, "Enter")
        deadline = time.monotonic() + DEADLINE
        while not (line := heard.read_text()[len(before):]).endswith("\n"):
            assert time.monotonic() < deadline
            time.sleep(0.02)
        return line.strip()

    tmux("new-session", "-d", *shlex.split(program))
    try:
        type_and_wait(setup.format(share=share) + "; postern ready")
        assert {typed: type_and_wait(typed, "Tab") for typed in COMPLETED} == COMPLETED
    finally:
        tmux("kill-server")
