"""A scratch home folder, workspace and state folder, and the built binary run inside them."""

import json
import os
import shutil
import subprocess
import textwrap

ORDINARY_UID = 65534
DEADLINE = 120  # Seconds. It only ends a test that hangs.


class World:
    def __init__(self, binary, root, uid):
        self.binary = binary
        self.root = root
        self.uid = uid
        self.home = root / "home"
        self.workspace = root / "work"
        self.state = root / "state"
        self.policy_file = self.home / ".config/postern/policy.gate"
        self.env = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": str(self.home), "POSTERN_HOME": str(self.state),
                    "LANG": "C.UTF-8"}
        self._processes = []
        self._own(root)
        self.mkdir(self.home)
        self.mkdir(self.workspace)

    def close(self):
        for process in self._processes:
            process.kill()
            process.wait()
        # A sender that a run has left in the background may add a file meanwhile.
        shutil.rmtree(self.root, ignore_errors=True)
        if self.root.exists():
            shutil.rmtree(self.root)

    def _own(self, path):
        if self.uid != os.getuid():
            os.chown(path, self.uid, self.uid)

    def mkdir(self, path):
        """Makes a folder and those above it. A relative path is in the workspace."""
        path = self.workspace / path
        if not path.exists():
            self.mkdir(path.parent)
            path.mkdir()
            self._own(path)
        return path

    def write(self, path, content):
        path = self.workspace / path
        self.mkdir(path.parent)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        self._own(path)
        return path

    def policy(self, text):
        """Writes the user's policy."""
        return self.write(self.policy_file, textwrap.dedent(text))

    def _options(self, options):
        options = {"cwd": self.workspace, "text": True, **options, "env": {**self.env, **options.get("env", {})}}
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        if self.uid != os.getuid():
            options.update(user=self.uid, group=self.uid, extra_groups=[])
        return options

    def host(self, *words, **options):
        """Runs a program to its end, outside any sandbox, as this world's user."""
        return subprocess.run([str(word) for word in words], capture_output=True, timeout=DEADLINE,
                              **self._options(options))

    def postern(self, *words, **options):
        return self.host(self.binary, *words, **options)

    def start(self, *words, **options):
        return self.spawn(self.binary, *words, **options)

    def spawn(self, *words, **options):
        """Starts a program in the background. It is killed when the test ends."""
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        process = subprocess.Popen([str(word) for word in words], **self._options(options))
        self._processes.append(process)
        return process

    def shell(self, script, *flags, **options):
        """Runs a bash script inside `postern run`."""
        return self.postern("run", *flags, "--", "bash", "-c", script, **options)

    def records(self):
        """Everything in the log."""
        listing = self.postern("audit", "list", "--json")
        assert listing.returncode == 0, listing.stderr
        return [json.loads(line) for line in listing.stdout.splitlines()]
