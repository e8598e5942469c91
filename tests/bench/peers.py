"""What the benchmarks share: a scratch home, an origin, Squid and Postern on loopback, and what each of them costs."""

import json
import os
import re
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

CONNECTIONS = 32
ROUNDS = 5
SECONDS = 3

NGINX = """
daemon off; master_process off; pid {folder}/nginx.pid;
events {{}}
http {{
  access_log off; keepalive_requests 100000000; client_max_body_size 0; open_file_cache max=4;
  client_body_temp_path {folder}; proxy_temp_path {folder}; fastcgi_temp_path {folder};
  uwsgi_temp_path {folder}; scgi_temp_path {folder};
  server {{ root {folder}; listen 127.0.0.1:{port} {server} }}
}}
"""

# Every name here is an address, so Squid has nothing to look up.
SQUID = """
http_port 127.0.0.1:{port} {lines}
acl origin dst 127.0.0.1
http_access allow origin
http_access deny all
cache deny all
access_log daemon:{folder}/access.log
cache_log {folder}/cache.log
pid_filename none
netdb_filename none
pinger_enable off
visible_hostname localhost
dns_nameservers 127.0.0.1
shutdown_lifetime 0 seconds
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Server:
    def __init__(self, port, process):
        self.port = port
        self.process = process

    def peak_megabytes(self):
        return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())[1]) / 1024

    def cpu_seconds(self):
        user, system = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


class Stand:
    def __init__(self, build, folder, stack):
        self.build = build
        self.folder = folder
        self.stack = stack
        self.env = {"HOME": f"{folder}/home", "POSTERN_HOME": f"{folder}/state"}

    def write(self, name, text):
        (self.folder / name).write_text(text)
        return self.folder / name

    def project(self, policy):
        """Gives the user this policy. Returns an empty workspace, and the environment to run Postern in."""
        (self.folder / "home/.config/postern").mkdir(parents=True)
        self.write("home/.config/postern/policy.gate", policy)
        (self.folder / "work").mkdir()
        return self.folder / "work", {"PATH": os.environ["PATH"], **self.env}

    def serve(self, port, *words, **options):
        """Returns once it listens."""
        process = self.stack.enter_context(subprocess.Popen(
            list(map(str, words)), stdout=subprocess.DEVNULL, env=self.env, cwd=self.folder, **options))
        self.stack.callback(process.terminate)
        deadline = time.monotonic() + 180
        while not is_listening(port):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{words[0]} did not start")
            time.sleep(0.02)
        return Server(port, process)

    def nginx(self, server):
        """`server` goes on from the address in the `listen` directive."""
        port = free_port()
        settings = self.write("nginx.conf", NGINX.format(folder=self.folder, port=port, server=server))
        return self.serve(port, "/usr/sbin/nginx", "-e", "stderr", "-c", settings)

    def squid(self, lines=""):
        """`lines` go on from the address in the `http_port` directive."""
        logs = self.folder / "squid"
        logs.mkdir()
        logs.chmod(0o777)  # Started by root, Squid becomes another user.
        port = free_port()
        settings = self.write("squid.conf", SQUID.format(folder=logs, port=port, lines=lines))
        return self.serve(port, "/usr/sbin/squid", "-N", "-n", f"bench{os.getpid()}", "-f", settings)

    def postern(self, policy, *flags, **options):
        port = free_port()
        file = self.write("policy.gate", policy)
        time.sleep(0.02)  # A file that is as new as the process is loaded twice, in case it was still changing.
        return self.serve(port, self.build / "postern", "proxy", "--quiet", "--listen", f"127.0.0.1:{port}",
                          "--policy", file, *flags, **options)

    def count_decisions(self):
        words = [self.build / "postern", "audit", "list", "--json"]
        with subprocess.Popen(words, stdout=subprocess.PIPE, env=self.env) as listing:
            return sum(json.loads(line)["type"] == "decision" for line in listing.stdout)


@contextmanager
def stand(build):
    # /tmp may be in memory, where a commit costs nothing.
    with tempfile.TemporaryDirectory(prefix="postern-bench-", dir="/var/tmp") as name, ExitStack() as stack:
        Path(name).chmod(0o755)
        yield Stand(build, Path(name), stack)


def least_commit(descriptor):
    """The least that LMDB does: it syncs a page of data, then the page that points to it."""
    for offset in (4096, 0):
        os.pwrite(descriptor, bytes(4096), offset)
        os.fdatasync(descriptor)


def median_seconds(commands, runs, **options):
    """Of each command, by hyperfine."""
    with tempfile.NamedTemporaryFile() as results:
        subprocess.run(["hyperfine", "-N", "--style=none", f"--warmup={runs // 20 + 1}", f"--runs={runs}",
                        f"--export-json={results.name}", *commands], check=True, stderr=subprocess.DEVNULL, **options)
        return [result["median"] for result in json.loads(Path(results.name).read_text())["results"]]


def in_turns(servers, measure):
    """Calls `measure(server, seconds)` in rounds, so that noise meets all. The first of each list is the warm-up."""
    results = {name: [] for name in servers}
    for seconds in [1] + [SECONDS] * ROUNDS:
        for name, server in servers.items():
            results[name].append(measure(server, seconds))
    return results
