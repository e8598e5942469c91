"""gRPC, HTTP/2's streams and WebSocket, through an inspected tunnel."""

import asyncio
import queue
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import grpc
import pytest
import websockets

from support.http2 import Http2Peer
from support.proxy import RawOrigin
from support.tls import Authority, HttpsProxy
from support.waiting import wait_until
from support.world import DEADLINE


@contextmanager
def grpc_origin(authority, secure):
    calls = []

    def echo(message, context):
        calls.append(message[:10])
        context.set_trailing_metadata([("checked", "yes")])
        return message

    def fail(message, context):
        context.abort(grpc.StatusCode.NOT_FOUND, "no such thing")

    def chat(messages, context):
        for message in messages:
            if message == b"bye":
                return
            yield message.upper()

    unary = grpc.unary_unary_rpc_method_handler
    methods = {"Echo": unary(echo), "Erase": unary(echo), "Fail": unary(fail),
               "Chat": grpc.stream_stream_rpc_method_handler(chat)}
    server = grpc.server(ThreadPoolExecutor(4), [grpc.method_handlers_generic_handler("t.T", methods)])
    certificate, key = authority.issue("a.test")
    keys = grpc.ssl_server_credentials([(key.read_bytes(), certificate.read_bytes())])
    port = server.add_secure_port("127.0.0.1:0", keys) if secure else server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        yield SimpleNamespace(url=f"{'https' if secure else 'http'}://127.0.0.1:{port}", calls=calls)
    finally:
        server.stop(0)


def grpc_channel(proxy, secure):
    options = [("grpc.http_proxy", proxy.url)]
    if not secure:
        return grpc.insecure_channel("a.test:80", options)
    return grpc.secure_channel("a.test:443", grpc.ssl_channel_credentials(proxy.certificate.read_bytes()), options)


@pytest.mark.parametrize("secure", [True, False])
def test_grpc_with_trailers_streams_and_refusals(world, secure):
    authority = Authority(world)
    with grpc_origin(authority, secure) as origin:
        proxy = HttpsProxy(authority, "allow http POST a.test\nkeep: deny http a.test/t.T/Erase", a=origin)
        with grpc_channel(proxy, secure) as channel:
            outbox = queue.Queue()
            chat = channel.stream_stream("/t.T/Chat")(iter(outbox.get, None), timeout=DEADLINE)
            outbox.put(b"one")
            assert next(chat) == b"ONE"

            for message in (b"small", bytes(range(256)) * 12_000):
                reply, call = channel.unary_unary("/t.T/Echo").with_call(message, timeout=DEADLINE)
                assert reply == message and ("checked", "yes") in call.trailing_metadata()
            for method, code, words in (("Fail", "NOT_FOUND", "no such thing"), ("Erase", "PERMISSION_DENIED", "keep")):
                with pytest.raises(grpc.RpcError) as failed:
                    channel.unary_unary(f"/t.T/{method}")(b"", timeout=DEADLINE)
                assert failed.value.code().name == code and words in failed.value.details()

            outbox.put(b"two")
            outbox.put(b"bye")
            assert list(chat) == [b"TWO"] and chat.code() == grpc.StatusCode.OK
            outbox.put(None)
            wait_until(lambda: sum(record["type"] == "outcome" for record in world.records()) == 4)
        assert len(origin.calls) == 2
    assert not [outcome for _, outcome in proxy.stop() if outcome and "error" in outcome]


def test_a_websocket_needs_its_own_method(world):
    authority = Authority(world)
    paths = []

    async def shout(connection):
        paths.append(connection.path)
        async for message in connection:
            await connection.send(message.upper())

    async def talk():
        async with websockets.serve(shout, "127.0.0.1", 0, ssl=authority.server_context("a.test")) as server:
            origin = SimpleNamespace(url=f"https://127.0.0.1:{server.sockets[0].getsockname()[1]}")
            proxy = HttpsProxy(authority, "allow http GET a.test\nallow http UPGRADE a.test/live", a=origin)

            def connect(path):
                tunnel = proxy.tunnel("a.test:443")
                tunnel.file.close()
                return websockets.connect(f"wss://a.test/{path}", sock=tunnel.socket, server_hostname="a.test",
                                          ssl=ssl.create_default_context(cafile=proxy.certificate),
                                          open_timeout=DEADLINE, compression=None)

            async with connect("live") as connection:
                for message in ("hello", "x" * 500_000):
                    await connection.send(message)
                    assert await connection.recv() == message.upper()
            with pytest.raises(websockets.InvalidStatusCode, match="403"):
                await connect("other")

    asyncio.run(talk())
    assert paths == ["/live"]


@pytest.fixture
def wired(world):
    """An HTTP/2 client, and a plain upstream that the test plays by hand."""
    raw = RawOrigin()
    proxy = HttpsProxy(Authority(world), "allow http GET, POST a.test\ndeny http a.test/admin", a=raw)
    return SimpleNamespace(raw=raw, proxy=proxy, client=Http2Peer(proxy.secure("a.test", protocols=["h2"])))


def test_a_waiting_or_unread_stream_holds_up_no_other(wired):
    waiting = wired.client.request("/waiting")
    waiting_server = wired.raw.accept()
    wired.client.unread.add(unread := wired.client.request("/unread"))
    unread_server = wired.raw.accept().send(b"HTTP/1.1 200 OK\r\nContent-Length: 9999999\r\n\r\n" + bytes(100_000))
    wired.client.wait(lambda: len(wired.client.streams[unread].body) == 65535)
    assert wired.client.finish(wired.client.request("/admin")).status == 403
    waiting_server.send("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\nSum: 7\r\n\r\n")
    answer = wired.client.finish(waiting)
    assert (answer.body, answer.trailers) == (b"ok", {"sum": "7"})
    unread_server.close()


def test_a_request_takes_the_shape_of_http1_and_loses_its_trailers(wired):
    stream = wired.client.request("/x", "POST", [("cookie", "a=1"), ("cookie", "b=2")], ends=False)
    wired.client.act("send_data", stream, b"abc")
    wired.client.act("send_headers", stream, [("authorization", "unjudged")], end_stream=True)
    assert wired.raw.accept().until(b"0\r\n\r\n") == (b"POST /x HTTP/1.1\r\nHost: a.test\r\ncookie: a=1; b=2\r\n"
                                                      b"Transfer-Encoding: chunked\r\n\r\n3\r\nabc\r\n0\r\n\r\n")


def test_malformed_requests_end_only_their_stream(wired):
    for path, headers in (("/", [("x", "a\r\nInjected: b")]), ("/", [("transfer-encoding", "chunked")]),
                          ("/a HTTP/1.1", []), ("/", [("content-length", "5")]), ("/", [("host", "b.test")]),
                          ("/", [(f"x{number}", "y" * 1000) for number in range(70)])):
        answer = wired.client.finish(wired.client.request(path, headers=headers))
        assert answer.was_reset or answer.status in (400, 431), (path, headers[:1])
    assert not wired.raw.was_dialled()
    wired.client.request("/fine")
    assert wired.raw.accept().head().startswith("GET /fine ")


def test_a_cancelled_stream_closes_its_upstream_and_a_cut_response_resets_its_stream(wired):
    cancelled = wired.client.request("/")
    server = wired.raw.accept()
    server.head()
    wired.client.act("reset_stream", cancelled)
    assert server.read() == b""

    cut = wired.client.request("/")
    server = wired.raw.accept().send("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n")
    wired.client.wait(lambda: wired.client.streams[cut].body)
    server.close()
    assert wired.client.finish(cut).was_reset
    assert all("error" in outcome for _, outcome in wired.proxy.stop())


def test_a_change_of_policy_ends_only_the_stream_that_it_forbids(wired):
    first, first_server = wired.client.request("/first"), wired.raw.accept()
    second, second_server = wired.client.request("/second"), wired.raw.accept()
    wired.proxy.world.policy("allow http GET a.test/second")
    assert wired.client.finish(first).status == 403
    second_server.send("HTTP/1.1 204 No Content\r\n\r\n")
    assert wired.client.finish(second).status == 204
    first_server.close()
