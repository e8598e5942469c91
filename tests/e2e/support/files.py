"""What the tests of the file wall share."""

import os
import shlex

GIT_IDENTITY = "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n"


def works(world, script, *flags, **options):
    """Runs a script in the sandbox, stopping at its first failure, and returns what it printed."""
    result = world.shell("set -e\n" + script, *flags, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def refused(world, *commands, flags=()):
    """Each command must fail in the sandbox. Returns their messages."""
    script = "".join(f"if bash -c {command} 2>&1; then echo {command} worked >&2; exit 1; fi\n"
                     for command in map(shlex.quote, commands))
    return works(world, script, *flags)


def repository(world, files):
    """Commits `files` in the workspace. They are dated well before the index, as most files in a checkout are."""
    world.write(world.home / ".gitconfig", GIT_IDENTITY)
    for path, content in files.items():
        os.utime(world.write(path, content), (1e9, 1e9))
    result = world.host("bash", "-c", "git init -q && git add -A && git commit -qm first")
    assert result.returncode == 0, result.stderr
