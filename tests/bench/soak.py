"""Twenty minutes of mixed load on one proxy, with reloads, slow clients and failing origins. It has no peer."""

import http.client
import itertools
import os
import re
import socket
import ssl
import statistics
import struct
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from https import start_origin
from peers import free_port, stand

MINUTES = 20
BAR = 1.1  # The last quarter, beside the second.
POLICY = """
set hold = 1s
set approval.expiry = 5s
allow http GET, PUT 127.0.0.1:{secure}/**, 127.0.0.1:{faulty}/**, 127.0.0.1:{closed}/**
allow connect localhost:{secure}
ask http POST 127.0.0.1:{faulty}/** when body.amount > 5
deny http GET 127.0.0.1:{faulty}/denied, 127.0.0.1:{faulty}/edition/{edition}
"""
REPLIES = {
    b"good": b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\nConnection: close\r\n\r\nok",
    b"garbled": b"HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\n",
    b"cut": b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nok",
    b"mute": b"",
    b"reset": b"",
    b"silent": b"",
}


def misbehave(listener):
    """Plays an origin, as the request's path says."""
    def answer(connection):
        with connection:
            path = connection.recv(4096).split()[1][1:]
            if path == b"reset":
                connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            if path == b"silent":
                connection.recv(1)
            connection.sendall(REPLIES[path])

    while True:
        threading.Thread(target=answer, args=[listener.accept()[0]], daemon=True).start()


class Clients:
    """Each public method is one kind of client. It raises if it gets the wrong answer."""

    def __init__(self, bench, proxy, ports):
        self._bench, self._proxy, self._ports = bench, proxy, ports
        self._editions = itertools.count(1)
        self._trust = ssl.create_default_context(cafile=bench.folder / "state/proxy/ca.pem")
        self._trust.load_verify_locations(bench.folder / "origin.pem")
        self._trust.check_hostname = False

    def _expect(self, status, path, origin="faulty", method="GET", body=None):
        connection = http.client.HTTPConnection("127.0.0.1", self._proxy.port, timeout=60)
        connection.request(method, f"http://127.0.0.1:{self._ports[origin]}/{path}", body,
                           {"Content-Type": "application/json"})
        with connection.getresponse() as response:
            assert response.status == status, f"{path}: {response.status} {response.reason}"
        connection.close()

    def _secure(self, host, path):
        connection = http.client.HTTPSConnection("127.0.0.1", self._proxy.port, timeout=60, context=self._trust)
        connection.set_tunnel(host, self._ports["secure"])
        connection.request("GET", path)
        return connection

    def _kept(self, host):
        connection = self._secure(host, "/data")
        for _ in range(20):
            assert len(connection.getresponse().read()) == 1024
            connection.request("GET", "/data")
        connection.close()  # With a request under way.

    def inspected(self):
        self._kept("127.0.0.1")

    def tunnelled(self):
        self._kept("localhost")

    def http2(self):
        urls = [f"https://127.0.0.1:{self._ports['secure']}/data"] * 10
        got = subprocess.check_output(["curl", "-fsSZ", "--no-progress-meter", "--http2", "--noproxy", "", "--cacert",
                                       "state/proxy/ca.pem", "--proxy", f"http://127.0.0.1:{self._proxy.port}", *urls],
                                      cwd=self._bench.folder, env=self._bench.env, timeout=60)
        assert len(got) == 10 * 1024
        time.sleep(1)

    def plain(self):
        self._expect(200, "good")
        self._expect(403, "denied")

    def unapproved(self):
        self._expect(403, "good", method="POST", body=f'{{"amount": {time.time_ns()}}}')

    def failing(self):
        for path in ("garbled", "mute", "reset"):
            self._expect(502, path)
        self._expect(200, "cut")
        self._expect(502, "good", origin="closed")

    def slow_writer(self):
        with socket.create_connection(("127.0.0.1", self._proxy.port)) as client:
            for letter in f"GET http://127.0.0.1:{self._ports['faulty']}/silent HTTP/1.1\r\nHost: a\r\n\r\n":
                client.sendall(letter.encode())
                time.sleep(0.03)

    def slow_reader(self):
        connection = self._secure("127.0.0.1", "/large")
        with connection.getresponse() as response:
            for _ in range(20):
                assert len(response.read(10_000)) == 10_000
                time.sleep(0.1)
        connection.close()

    def reload(self):
        draft = self._bench.write("draft.gate", POLICY.format(**self._ports, edition=(edition := next(self._editions))))
        draft.rename(self._bench.folder / "policy.gate")
        self._expect(403, f"edition/{edition}")
        time.sleep(2)


def usage(proxy):
    """Its own memory in MB, without the pages of files, and its descriptors."""
    process = Path(f"/proc/{proxy.process.pid}")
    memory = int(re.search(r"RssAnon:\s+(\d+)", (process / "status").read_text())[1]) / 1024
    return memory, len(os.listdir(process / "fd"))


def run(build):
    with stand(build) as bench, socket.create_server(("127.0.0.1", 0)) as faulty:
        threading.Thread(target=misbehave, args=[faulty], daemon=True).start()
        ports = {"secure": start_origin(bench).port, "faulty": faulty.getsockname()[1], "closed": free_port()}
        with (bench.folder / "large").open("wb") as file:
            file.truncate(10**8)
        proxy = bench.postern(POLICY.format(**ports, edition=0), stderr=subprocess.DEVNULL)
        clients, done = Clients(bench, proxy, ports), threading.Event()

        def repeat(client):
            try:
                while not done.wait(0.1):
                    client()
            finally:
                done.set()

        kinds = [getattr(clients, name) for name in dir(clients) if not name.startswith("_")]
        with ThreadPoolExecutor(len(kinds)) as pool:
            running = [pool.submit(repeat, kind) for kind in kinds]
            samples = []
            while len(samples) < 60 * MINUTES and not done.wait(1):
                samples.append(usage(proxy))
            done.set()
        for each in running:
            each.result()
        print(f"{bench.count_decisions()} decisions in {MINUTES} minutes, each client with the right answers")

    size = len(samples) // 4
    quarters = [[statistics.median(each) for each in zip(*samples[at * size:][:size])] for at in range(4)]
    for number, (memory, descriptors) in enumerate(quarters, 1):
        print(f"quarter {number}: {memory:.1f} MB, {descriptors:.0f} descriptors")
    return all(last <= BAR * second for last, second in zip(quarters[3], quarters[1]))
