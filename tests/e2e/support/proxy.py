"""`postern proxy` in the background, and raw connections on both sides of it."""

import http.client
import signal
import socket
import ssl
from contextlib import contextmanager

from .origin import Origin
from .waiting import peak_megabytes
from .world import DEADLINE


class Peer:
    """One end of a TCP connection."""

    def __init__(self, connected):
        self.socket = connected
        connected.settimeout(DEADLINE)
        connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.file = connected.makefile("rb")

    def send(self, data):
        self.socket.sendall(data if isinstance(data, bytes) else data.encode())
        return self

    def read(self, size=-1):
        """Exactly `size` bytes, or all up to the end of the stream."""
        return self.file.read(size)

    def until(self, ending):
        data = b""
        while not data.endswith(ending):
            byte = self.file.read(1)
            assert byte, f"the stream ended after {data!r}"
            data += byte
        return data

    def head(self):
        return self.until(b"\r\n\r\n").decode()

    def response(self):
        """The status line and the body of a response that has a Content-Length."""
        line = self.file.readline().decode().rstrip()
        return line, self.read(int(http.client.parse_headers(self.file)["Content-Length"])).decode()

    def end_writing(self):
        self.socket.shutdown(socket.SHUT_WR)

    def close(self):
        self.file.close()
        self.socket.close()


class RawOrigin:
    """A listening socket. The test plays the server by hand."""

    def __init__(self):
        self.socket = socket.create_server(("127.0.0.1", 0))
        self.port = self.socket.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"

    def accept(self):
        self.socket.settimeout(DEADLINE)
        return Peer(self.socket.accept()[0])

    def was_dialled(self):
        self.socket.setblocking(False)
        try:
            self.socket.accept()[0].close()
        except BlockingIOError:
            return False
        return True


class Proxy:
    """Each keyword maps NAME.test to an origin."""

    def __init__(self, world, policy, *flags, options=None, **origins):
        self.world = world
        world.policy(policy)
        maps = [word for name, origin in origins.items() for word in ("--map", f"{name}.test={origin.url}")]
        self._stderr = world.root / "proxy.stderr"
        with self._stderr.open("w") as stderr:
            self.process = world.start("proxy", "--listen", "127.0.0.1:0", *maps, *flags, stderr=stderr,
                                       **options or {})
        line = self.process.stdout.readline()
        assert line.startswith("listening on 127.0.0.1:"), self.said()
        self.port = int(line.rpartition(":")[2])
        self.url = f"http://127.0.0.1:{self.port}"

    def said(self):
        return self._stderr.read_text()

    def connect(self):
        return Peer(socket.create_connection(("127.0.0.1", self.port)))

    def request(self, method, url, headers="", body=""):
        return self.connect().send(f"{method} {url} HTTP/1.1\r\nHost: ignored\r\n{headers}\r\n{body}")

    def status(self, url):
        return int(self.request("GET", url).response()[0].split()[1])

    def tunnel(self, endpoint):
        client = self.request("CONNECT", endpoint)
        assert client.head().startswith("HTTP/1.1 200")
        return client

    def curl(self, *words, scheme="http"):
        return self.world.host("curl", "-sS", "--proxy", f"{scheme}://127.0.0.1:{self.port}", *words)

    def peak_megabytes(self):
        return peak_megabytes(self.process.pid)

    def stop(self, how=signal.SIGTERM):
        """Returns the log's decisions, each with its outcome or None."""
        self.process.send_signal(how)
        assert self.process.wait(DEADLINE) == 0, self.said()
        records = self.world.records()
        outcomes = {record["decision"]: record for record in records if record["type"] == "outcome"}
        return [(record, outcomes.get(record["seq"])) for record in records if record["type"] == "decision"]


@contextmanager
def tls_origin(world, name):
    """An HTTPS origin with a self-signed certificate for `name`, which is in its `certificate`."""
    key, certificate = world.root / f"{name}.key", world.root / f"{name}.pem"
    made = world.host("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
                      "-subj", "/O=Test", "-addext", f"subjectAltName=DNS:{name}", "-keyout", key, "-out", certificate)
    assert made.returncode == 0, made.stderr
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with Origin(tls=context) as origin:
        origin.certificate = certificate
        yield origin
