"""`postern mcp` behind the official client library."""

import json
import os
import queue
import shutil
import subprocess
import threading
from pathlib import Path

from support.waiting import state_of, wait_until
from support.world import DEADLINE

PROJECT = Path(__file__).parents[3]


class Answer(dict):
    """A result's `structuredContent`, with what else it holds."""

    def __init__(self, result):
        super().__init__(result["structuredContent"])
        self.is_error = result["isError"]
        self.text = "\n".join(part["text"] for part in result["content"])


class Mcp:
    def __init__(self, world, *flags, env=None):
        # Only the server becomes the world's user, who may have no way into the checkout.
        become = ["setpriv", f"--reuid={world.uid}", f"--regid={world.uid}", "--clear-groups"]
        words = [*(become if world.uid != os.getuid() else []), world.binary, "mcp", *flags]
        self._bridge = subprocess.Popen(
            [shutil.which("node"), PROJECT / "tests/mcp/bridge.js", *words], cwd=world.workspace, text=True,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            env={**world.env, **(env or {}), "NODE_PATH": str(PROJECT / "build-tools/mcp/node_modules")})
        self._lines = queue.Queue()
        self._replies = {}
        self._sent = 0
        threading.Thread(target=self._listen, daemon=True).start()
        hello = self._next()
        self.pid, self.server, self.instructions = hello["pid"], hello["server"], hello["instructions"]
        self.tools = {tool["name"]: tool for tool in hello["tools"]}

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._bridge.stdin.close()
        self._bridge.wait(DEADLINE)
        wait_until(lambda: state_of(self.pid) is None)

    def _listen(self):
        for line in self._bridge.stdout:
            self._lines.put(json.loads(line))
        self._lines.put({"fault": "the client has ended"})

    def _next(self):
        message = self._lines.get(timeout=2 * DEADLINE)
        assert "fault" not in message, message
        return message

    def _write(self, message):
        print(json.dumps(message), file=self._bridge.stdin, flush=True)

    def begin(self, tool, **arguments):
        self._sent += 1
        self._write({"id": self._sent, "name": tool, "arguments": arguments})
        return self._sent

    def cancel(self, number):
        self._write({"cancel": number})

    def reply(self, number):
        while number not in self._replies:
            message = self._next()
            self._replies[message["id"]] = message
        return self._replies.pop(number)

    def finish(self, number):
        return Answer(self.reply(number)["result"])

    def call(self, tool, **arguments):
        return self.finish(self.begin(tool, **arguments))

    def run(self, command, **arguments):
        return self.call("run", command=command, **arguments)

    def output(self, command, **arguments):
        """That of a command which must succeed."""
        answer = self.run(command, **arguments)
        assert answer.get("exit_code") == 0, answer.text
        return answer["stdout"]


def calls(world):
    """The decision on each call, with its outcome or None."""
    records = world.records()
    outcomes = {record["decision"]: record for record in records if record["type"] == "outcome"}
    return [(record, outcomes.get(record["seq"])) for record in records if "hook" in record]
