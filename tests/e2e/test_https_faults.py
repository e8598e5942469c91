"""Upstreams and clients that are slow, silent, resetting or lying, inside TLS."""

import socket
import struct
from types import SimpleNamespace

import pytest

from support.http2 import Http2Peer
from support.proxy import Peer, RawOrigin
from support.tls import Authority, HttpsProxy

GET = "GET / HTTP/1.1\r\nHost: a.test\r\n\r\n"
POST = "POST / HTTP/1.1\r\nHost: a.test\r\n"


class Stage:
    """A proxy, and a TLS upstream that the test plays by hand. `b.test` is a sound one."""

    def __init__(self, world, sound):
        authority = Authority(world)
        self.raw = RawOrigin()
        self.context = authority.server_context("a.test")
        self.context.set_alpn_protocols(["h2", "http/1.1"])
        self.proxy = HttpsProxy(authority, "allow http GET, POST a.test, b.test", b=sound,
                                a=SimpleNamespace(url=f"https://127.0.0.1:{self.raw.port}"))
        self.bystander = self.proxy.secure("b.test")

    def accept(self):
        plain = self.raw.accept()
        plain.file.close()
        return Peer(self.context.wrap_socket(plain.socket, server_side=True))

    def http2_client(self):
        return Http2Peer(self.proxy.secure("a.test", protocols=["h2"]))


@pytest.fixture
def stage(world, origin):
    made = Stage(world, origin)
    yield made
    assert "hello" in made.bystander.send(GET.replace("a.test", "b.test")).response()[1]
    made.proxy.stop()


def reset(peer):
    peer.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    peer.close()


def test_a_lying_upstream_gets_502_and_the_client_keeps_its_connection(stage):
    client = stage.proxy.secure("a.test")
    for lie in ("SSH-2.0\r\n", "HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nab",
                "HTTP/1.1 101 Switching\r\nUpgrade: x\r\n\r\n", "HTTP/1.1 200 OK\r\nX: " + "x" * 66_000,
                "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n"):
        client.send(GET)
        server = stage.accept()
        server.head()
        server.send(lie)
        assert " 502 Postern: bad response" in client.response()[0], lie[:60]
    client.send(GET)
    server = stage.raw.accept().send("HTTP/1.1 400 This is not TLS\r\n\r\n")
    assert " 502 Postern: TLS" in client.response()[0]


def test_bytes_after_a_response_never_answer_the_next_request(stage):
    client = stage.proxy.secure("a.test").send(GET)
    answer = "HTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\n"
    liar = stage.accept().send(f"{answer}1{answer}X")
    assert client.response()[1] == "1"
    client.send(GET)
    honest = stage.accept().send(f"{answer}2")
    assert client.response()[1] == "2"
    liar.close()
    honest.close()


def test_a_request_that_was_written_is_never_sent_again(stage):
    client = stage.proxy.secure("a.test").send(GET)
    server = stage.accept()
    server.head()
    reset(server)
    assert " 502 " in client.response()[0] and not stage.raw.was_dialled()


@pytest.mark.parametrize("fault", ["refuses", "goes away", "resets", "lies", "is not HTTP/2"])
def test_an_http2_upstream_that_fails_gets_502_and_no_second_try(stage, fault):
    client = stage.http2_client()
    stream = client.request("/")
    server = Http2Peer(stage.accept(), is_client=False)
    server.finish(1)
    {"refuses": lambda: server.act("reset_stream", 1, 7),
     "goes away": lambda: server.act("close_connection", last_stream_id=0),
     "resets": lambda: reset(server.peer),
     "lies": lambda: server.act("send_headers", 1, [(":status", "200"), ("content-length", "9")], end_stream=True),
     "is not HTTP/2": lambda: server.peer.send("HTTP/1.1 200 OK\r\n\r\n")}[fault]()
    assert client.finish(stream).status == 502 and not stage.raw.was_dialled()


def test_a_silent_upstream_gets_504_and_a_silent_client_408(stage):
    stage.proxy.world.policy("allow http GET, POST a.test, b.test\nset network.timeout = 2s")
    waiting, silent = stage.proxy.secure("a.test").send(GET), stage.accept()
    stalled, unserved = stage.proxy.secure("a.test").send(POST + "Content-Length: 9\r\n\r\nabc"), stage.accept()
    client = stage.http2_client()
    stream = client.request("/")
    server = stage.accept()
    assert " 504 " in waiting.response()[0] and " 408 " in stalled.response()[0]
    assert client.finish(stream).status == 504
    assert unserved.read().endswith(b"\r\n\r\nabc")
    silent.close()
    server.close()
    stage.proxy.world.policy("allow http GET b.test")


def test_a_lying_client_gets_400_or_431(stage):
    for lie, status in ((POST + "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n", 400),
                        (POST + "Transfer-Encoding: chunked\r\n\r\nzz\r\n", 400),
                        ("CONNECT b.test:443 HTTP/1.1\r\nHost: a.test\r\n\r\n", 400),
                        (POST + "X: " + "x" * 66_000, 431)):
        assert f" {status} " in stage.proxy.secure("a.test").send(lie).response()[0]
    assert not stage.raw.was_dialled()


def test_a_client_that_resets_frees_its_upstream(stage):
    client = stage.proxy.secure("a.test").send(POST + "Content-Length: 9\r\n\r\n")
    server = stage.accept()
    server.head()
    reset(client)
    assert server.read() == b""

    client = stage.http2_client()
    client.request("/")
    server = stage.accept()
    reset(client.peer)
    server.read()


def test_many_streams_that_are_cancelled_at_once_leave_the_connection_sound(stage):
    client = stage.http2_client()
    for _ in range(300):
        client.act("reset_stream", client.request("/", "DELETE"))
    while (answer := client.finish(client.request("/", "DELETE"))).was_reset:
        pass
    assert answer.status == 403 and not stage.raw.was_dialled()
