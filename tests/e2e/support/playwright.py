"""Playwright's pages, in Debian's Chromium, by way of tests/browser/driver.js."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

from .world import DEADLINE

PROJECT = Path(__file__).parents[3]
FLAGS = ["--disable-gpu", "--disable-quic", "--no-proxy-server",
         "--host-resolver-rules=MAP localhost 127.0.0.1, MAP * ~NOTFOUND"]
DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 360, "height": 740}, "isMobile": True, "hasTouch": True, "deviceScaleFactor": 2}


class Remote:
    """One of Playwright's objects. Names are in snake case, and keyword arguments are the object of options."""

    def __init__(self, browser, number, calls=()):
        self._browser, self._number, self._calls = browser, number, calls

    def __getattr__(self, name):
        name = camel_case(name)
        if name == "keyboard":
            return Remote(self._browser, self._number, (*self._calls, (name, None)))

        def method(*values, **options):
            options = {camel_case(key): value for key, value in options.items()}
            calls = (*self._calls, (name, [*values, *([options] if options else [])]))
            if name.startswith("getBy") or name in ("locator", "filter", "first"):
                return Remote(self._browser, self._number, calls)
            return self._browser.ask(self._number, calls)
        return method


def camel_case(name):
    return re.sub("_(.)", lambda match: match[1].upper(), name)


class Browser:
    def __init__(self):
        env = {**os.environ, "NODE_PATH": str(PROJECT / "build-tools/browser/node_modules")}
        self._driver = subprocess.Popen(["node", PROJECT / "tests/browser/driver.js", shutil.which("chromium"), *FLAGS],
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=env)

    def close(self):
        self._driver.communicate(timeout=DEADLINE)

    def ask(self, number, calls):
        print(json.dumps({"object": number, "calls": calls}), file=self._driver.stdin, flush=True)
        answer = json.loads(self._driver.stdout.readline())
        assert "error" not in answer, answer["error"]
        return answer.get("value")

    def open(self, device):
        """A page with cookies and a virtual authenticator of its own."""
        return Remote(self, self.ask(0, [("open", [device, DEADLINE * 1000])]))
