"""CONNECT and SOCKS5 through `postern proxy`."""

import hashlib
import socket
import ssl
import struct
import threading

import pytest

from support.proxy import Proxy, RawOrigin, tls_origin

OPEN = "allow connect a.test"


def client_hello(name):
    sent = ssl.MemoryBIO()
    with pytest.raises(ssl.SSLWantReadError):
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_bio(ssl.MemoryBIO(), sent, server_hostname=name).do_handshake()
    return sent.read()


def in_small_records(hello):
    fragments = [hello[at:at + 3] for at in range(5, len(hello), 3)]
    return b"".join(hello[:3] + len(fragment).to_bytes(2, "big") + fragment for fragment in fragments)


@pytest.mark.parametrize("scheme", ["http", "socks5h"])
def test_curl_reaches_only_the_allowed_host_and_port(world, scheme):
    with tls_origin(world, "a.test") as origin:
        proxy = Proxy(world, "allow connect a.test:443", a=origin, b=origin)
        for url in ("https://b.test/", "https://a.test:8443/"):
            assert proxy.curl("-kf", url, scheme=scheme).returncode != 0
        assert origin.connections == 0
        assert "hello" in proxy.curl("--cacert", origin.certificate, "https://a.test/", scheme=scheme).stdout

        fronted = proxy.curl("-k", "--connect-to", "b.test:443:a.test:443", "https://b.test/", scheme=scheme)
        assert fronted.returncode != 0 and origin.received() == ["GET /"]
    assert [decision["verdict"] for decision, _ in proxy.stop()] == ["deny", "deny", "allow", "allow"]


@pytest.mark.parametrize("split", [bytes, in_small_records])
@pytest.mark.parametrize("name", ["a.test", "b.test"])
def test_the_server_name_is_checked_in_pieces_and_after_a_greeting(world, split, name):
    raw = RawOrigin()
    proxy = Proxy(world, OPEN, a=raw)
    client = proxy.tunnel("a.test:443")
    server = raw.accept().send("220 first\r\n")
    assert client.until(b"\r\n") == b"220 first\r\n"
    hello = split(client_hello(name))
    for byte in hello:
        client.send(bytes([byte]))
    client.end_writing()
    assert server.read() == (hello if name == "a.test" else b"")
    server.close()
    assert client.read() == b""
    [(_, outcome)] = proxy.stop()
    if name == "a.test":
        assert (outcome["bytes_sent"], outcome["bytes_received"], "error" in outcome) == (len(hello), 11, False)
    else:
        assert outcome["bytes_sent"] == 0 and "b.test" in outcome["error"] and "b.test" in proxy.said()


def test_bytes_sent_with_the_connect_are_checked_too(world):
    raw = RawOrigin()
    proxy = Proxy(world, OPEN, a=raw)
    for name in ("a.test", "b.test"):
        hello = client_hello(name)
        client = proxy.connect().send(b"CONNECT a.test:443 HTTP/1.0\r\n\r\n" + hello)
        client.end_writing()
        assert raw.accept().read() == (hello if name == "a.test" else b"")


@pytest.mark.parametrize("first_to_end", ["client", "server"])
def test_each_direction_ends_by_itself(world, first_to_end):
    raw = RawOrigin()
    ends = [Proxy(world, OPEN, a=raw).tunnel("a.test:22"), raw.accept()]
    data = b"SSH-2.0" + hashlib.shake_128().digest(20 << 20)
    for sender, receiver in (ends, ends[::-1]) if first_to_end == "client" else (ends[::-1], ends):
        threading.Thread(target=lambda peer=sender: peer.send(data).end_writing(), daemon=True).start()
        assert receiver.read() == data


def test_a_reset_harms_no_other_connection(world):
    raw = RawOrigin()
    proxy = Proxy(world, OPEN, a=raw)
    other, other_server = proxy.tunnel("a.test:22"), raw.accept()
    client, server = proxy.tunnel("a.test:22"), raw.accept()
    client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    client.close()
    with pytest.raises(ConnectionError):
        for _ in range(10_000):
            server.send(bytes(65536))
    other.send("still here")
    assert other_server.read(10) == b"still here"


def test_an_upstreams_reset_does_not_pass_for_the_end(world):
    raw = RawOrigin()
    proxy = Proxy(world, OPEN, a=raw)
    client, server = proxy.tunnel("a.test:22"), raw.accept()
    server.send("half")
    assert client.read(4) == b"half"
    server.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    server.close()
    with pytest.raises(ConnectionResetError):
        client.socket.recv(1)


def test_a_host_whose_requests_differ_gets_no_unread_tunnel(world):
    raw = RawOrigin()
    proxy = Proxy(world, f"{OPEN}\ndeny http DELETE a.test\nallow http GET b.test\nallow http c.test",
                  a=raw, b=raw, c=raw)
    for host in ("a.test", "b.test"):
        assert "not HTTP" in proxy.tunnel(f"{host}:443").send("SSH-2.0\r\n").response()[0]
    assert not raw.was_dialled()
    proxy.tunnel("c.test:443")
    for decision, outcome in proxy.stop()[:2]:
        assert decision["verdict"] == "deny" or outcome["error"].startswith("refused")


def test_plain_http_in_a_tunnel_is_judged_request_by_request(world, origin):
    proxy = Proxy(world, "allow http GET a.test", a=origin, b=origin)
    assert "hello" in proxy.curl("http://a.test/1", scheme="socks5h").stdout
    assert "hello" in proxy.curl("--proxytunnel", "http://a.test/2").stdout
    assert "Postern refused" in proxy.curl("-X", "DELETE", "http://a.test/", scheme="socks5h").stdout
    assert "another host" in proxy.curl("-H", "Host: b.test", "http://a.test/", scheme="socks5h").stdout
    assert origin.received() == ["GET /1", "GET /2"]


def test_socks_replies(world):
    raw = RawOrigin()
    proxy = Proxy(world, f"allow connect 127.0.0.1:{raw.port}")
    port = raw.port.to_bytes(2, "big")
    assert proxy.connect().send(b"\5\1\2").read() == b"\5\xff"
    for request, code in [(b"\5\1\0\3\x06b.test" + port, 2), (b"\5\3\0\1\x7f\0\0\1" + port, 7)]:
        assert proxy.connect().send(b"\5\1\0" + request).read()[:4] == bytes([5, 0, 5, code])
    assert not raw.was_dialled()
    client = proxy.connect().send(b"\5\1\0\5\1\0\1\x7f\0\0\1" + port + b"early")
    assert client.read(12)[:4] == b"\5\0\5\0" and raw.accept().read(5) == b"early"
