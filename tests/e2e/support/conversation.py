"""One shell behind one wall, which is asked one thing after another."""

import time

from .world import DEADLINE


class Conversation:
    def __init__(self, world, *flags, **options):
        self.process = world.start("run", *flags, "--", "bash", **options)

    def send(self, script):
        self.process.stdin.write(f"{{ {script}\n}} 2>&1 </dev/null; echo \"<end>\"\n")
        self.process.stdin.flush()

    def answer(self):
        text = ""
        while not text.endswith("<end>\n"):
            line = self.process.stdout.readline()
            assert line, text + self.process.stderr.read()
            text += line
        return text.removesuffix("<end>\n").strip()

    def ask(self, script):
        self.send(script)
        return self.answer()

    def succeeds(self, command):
        return self.ask(f"({command}) >/dev/null 2>&1; echo $?") == "0"

    def wait_until_refused(self, command):
        deadline = time.monotonic() + DEADLINE
        while self.succeeds(command):
            assert time.monotonic() < deadline, f"{command} still works"

    def end(self):
        """Returns what Postern said."""
        return self.process.communicate(timeout=DEADLINE)[1]


def started_shell(world, *flags):
    """Returns once the sandbox is up, so that the test can change things outside."""
    shell = Conversation(world, *flags)
    assert shell.succeeds("true")
    return shell
