"""A load balancer in front of a hub's replicas, all on loopback."""

import select
import socket
import socketserver
import threading
from contextlib import suppress


class Relay(socketserver.BaseRequestHandler):
    def handle(self):
        for port in self.server.ports:
            with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)) as replica:
                with suppress(ConnectionError):
                    self.relay(self.request, replica)
                return

    def relay(self, client, replica):
        is_upload = False
        while True:
            source = select.select([client, replica], [], [])[0][0]
            if not (data := source.recv(65536)):
                return
            if source is client:
                is_upload = is_upload or data.startswith(b"POST /api/v1/evidence/uploads")
            elif is_upload and data.startswith(b"HTTP/1.1 200") and self.server.loses_a_receipt():
                return
            (replica if source is client else client).sendall(data)


class Balancer(socketserver.ThreadingTCPServer):
    """Each connection goes to the first replica that takes it. The next `receipts_to_lose` uploads get no answer."""

    daemon_threads = True
    block_on_close = False

    def __init__(self, *replicas):
        super().__init__(("127.0.0.1", 0), Relay)
        self.ports = [replica.port for replica in replicas]
        self.url = f"http://localhost:{self.server_address[1]}"
        self.receipts_to_lose = 0
        self._lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def loses_a_receipt(self):
        with self._lock:
            if self.receipts_to_lose == 0:
                return False
            self.receipts_to_lose -= 1
            return True

    def __exit__(self, *failure):
        self.shutdown()
        self.server_close()
