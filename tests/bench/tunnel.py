"""One download through a CONNECT tunnel, beside Squid."""

import socket
import statistics
import time

from peers import ROUNDS, in_turns, stand

BAR = 1.5
BYTES = 10**9


def megabytes_a_second(proxy, origin):
    site = f"127.0.0.1:{origin.port}"
    room = bytearray(1 << 20)
    with socket.create_connection(("127.0.0.1", proxy.port), timeout=60) as tunnel:
        tunnel.sendall(f"CONNECT {site} HTTP/1.1\r\nHost: {site}\r\n\r\n".encode())
        if not tunnel.recv(4096).startswith(b"HTTP/1.1 200"):
            raise RuntimeError("no tunnel")
        began = time.perf_counter()
        tunnel.sendall(f"GET /large HTTP/1.1\r\nHost: {site}\r\nConnection: close\r\n\r\n".encode())
        received = sum(iter(lambda: tunnel.recv_into(room), 0))
    if received < BYTES:
        raise RuntimeError(f"only {received} bytes came")
    return received / (time.perf_counter() - began) / 1e6


def run(build):
    with stand(build) as bench:
        with (bench.folder / "large").open("wb") as file:
            file.truncate(BYTES)
        origin = bench.nginx("; sendfile on;")
        proxies = {"squid": bench.squid(), "postern": bench.postern(f"allow connect 127.0.0.1:{origin.port}\n")}
        rounds = in_turns(proxies, lambda proxy, _: megabytes_a_second(proxy, origin))
    squid, postern = (statistics.median(rates[1:]) for rates in rounds.values())
    print(f"{BYTES / 1e9:g} GB, medians of {ROUNDS} rounds\nsquid    {squid:5.0f} MB/s")
    print(f"postern  {postern:5.0f} MB/s, {postern / squid:.2f} times that (bar: {BAR})")
    return postern >= BAR * squid
