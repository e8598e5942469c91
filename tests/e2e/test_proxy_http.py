"""Forward HTTP through `postern proxy`."""

import hashlib
import socket
import threading
from types import SimpleNamespace

import pytest

from support.proxy import Proxy, RawOrigin, tls_origin

OPEN = "allow connect a.test"
OK = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
UPGRADE = "Connection: Upgrade\r\nUpgrade: websocket\r\n"


@pytest.fixture
def raw():
    return RawOrigin()


def test_an_allowed_request_arrives_and_a_denied_one_explains_itself(world, origin):
    proxy = Proxy(world, """\
        allow http a.test
        keep: deny http DELETE a.test/repos/*
          because "Only a person deletes"
        """, a=origin, b=origin)
    assert proxy.curl("http://a.test/repos/x").stdout == "hello from the origin\n"
    status_line, body = proxy.request("DELETE", "http://a.test/other/../repos/%78").response()
    assert status_line.startswith("HTTP/1.1 403 Postern: ")
    for text in (status_line, body, proxy.said()):
        assert "keep" in text and "policy.gate:2" in text and "Only a person deletes" in text
    assert len(body.splitlines()) == 2
    assert proxy.status("http://b.test/") == 403
    assert origin.received() == ["GET /repos/x"]

    (allowed, outcome), (denied, nothing), _ = proxy.stop()
    assert (allowed["verdict"], outcome["status"], "error" in outcome) == ("allow", 200, False)
    assert outcome["bytes_sent"] > 0 and outcome["bytes_received"] > len("hello from the origin\n")
    assert (denied["verdict"], denied["action"]["path"], nothing) == ("deny", "/repos/x", None)
    assert "refused 2 network requests" in proxy.said()
    assert world.postern("audit", "verify").returncode == 0


def test_python_shows_the_reason(world, origin):
    proxy = Proxy(world, f'{OPEN}\ndeny connect b.test because "Not ours"', a=origin, b=origin)
    script = "import sys, urllib.request as u; print(u.urlopen(sys.argv[1]).read())"
    env = {"http_proxy": proxy.url, "https_proxy": proxy.url, "SSL_CERT_FILE": str(world.state / "proxy/ca.pem")}
    assert "hello" in world.host("python3", "-c", script, "http://a.test/", env=env).stdout
    for url in ("http://b.test/", "https://b.test/"):
        assert "Not ours" in world.host("python3", "-c", script, url, env=env).stderr
    assert origin.received() == ["GET /"]


def test_git_clones_what_is_allowed(world, origin):
    script = "git init -q r && cd r && git -c user.name=a -c user.email=a@a.test commit -qm first --allow-empty"
    assert world.host("sh", "-c", script + " && git update-server-info").returncode == 0

    def serve_file(handler, request):
        file = world.workspace / "r/.git" / request.target.partition("?")[0].split("/", 2)[2]
        handler.reply(*((file.read_bytes(),) if file.is_file() else (b"", 404)))

    origin.respond = serve_file
    env = {"http_proxy": Proxy(world, "allow http GET a.test/open/**", a=origin).url}
    refused = world.host("git", "clone", "http://a.test/closed", env=env)
    assert "remote: Postern refused" in refused.stderr and not origin.requests
    assert world.host("git", "clone", "http://a.test/open", env=env).returncode == 0
    assert "first" in world.host("git", "-C", "open", "log").stdout


def test_conditions_see_the_agent_headers_and_query(world, origin):
    proxy = Proxy(world, "allow http a.test when agent = bot and header.x-team = red and query.n < 10",
                  "--agent", "bot", a=origin)
    for headers, query, status in [("X-Team: red\r\n", "n=9", 200), ("X-Team: red\r\n", "n=9&n=11", 403),
                                   ("X-Team: blue\r\n", "n=9", 403),
                                   ("X-Team: red\r\nConnection: x-team\r\n", "n=9", 403)]:
        assert f" {status} " in proxy.request("GET", f"http://a.test/?{query}", headers).response()[0]
    assert origin.received() == ["GET /?n=9"]


def test_the_record_names_the_address(world, origin):
    proxy = Proxy(world, f"allow http localhost:{origin.port}")
    assert [proxy.status(f"http://localhost:{origin.port}/") for _ in range(2)] == [200, 200]
    assert [decision["action"]["address"] for decision, _ in proxy.stop()] == ["127.0.0.1"] * 2


def test_a_wildcard_does_not_open_loopback(world, raw):
    proxy = Proxy(world, "allow connect *")
    for host, status in [("localhost", 403), ("127.0.0.1", 403), ("[::ffff:127.0.0.1]", 403), ("127.1", 400),
                         ("0x7f000001", 400), ("user@127.0.0.1", 400)]:
        assert proxy.status(f"http://{host}:{raw.port}/") == status, host
    assert not raw.was_dialled()


def test_an_ask_is_refused_and_its_record_says_so(world, origin):
    proxy = Proxy(world, "ask http a.test\nset unattended = true", a=origin)
    assert "unattended" in proxy.request("GET", "http://a.test/").response()[0]
    [(decision, outcome)] = proxy.stop()
    assert decision["verdict"] == "ask" and outcome["error"].startswith("refused")
    assert origin.connections == 0


def test_pipelined_requests_are_each_judged_and_share_one_upstream(world, origin):
    proxy = Proxy(world, f"{OPEN}\ndeny http a.test/no", a=origin)
    paths = ["1", "no", "2"]
    client = proxy.connect().send("".join(f"GET http://a.test/{p} HTTP/1.1\r\nHost: b.test\r\n\r\n" for p in paths))
    client.end_writing()
    assert [client.response()[0].split()[1] for _ in paths] == ["200", "403", "200"]
    assert origin.received() == ["GET /1", "GET /2"] and origin.connections == 1
    assert origin.requests[0].headers.get_all("Host") == ["a.test"]


POST = "POST http://a.test/ HTTP/1.1\r\nHost: a.test\r\n"
CHUNKED = "Transfer-Encoding: chunked\r\n"
AMBIGUOUS = [
    POST + "Content-Length: 5\r\n" + CHUNKED + "\r\n0\r\n\r\n",
    POST + CHUNKED + "Content-Length: 5\r\n\r\n0\r\n\r\n",
    POST + "Transfer-Encoding: gzip\r\nContent-Length: 1\r\n\r\nx",
    POST + "Transfer-Encoding: chunked, gzip\r\n\r\n0\r\n\r\n",
    POST + "Transfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n",
    POST + CHUNKED + CHUNKED + "\r\n0\r\n\r\n",
    POST.replace("1.1", "1.0") + CHUNKED + "\r\n0\r\n\r\n",
    POST + "Content-Length: 1, 1\r\n\r\nx",
    POST + "Content-Length: 1\r\nContent-Length: 1\r\n\r\nx",
    POST + "Content-Length: +1\r\n\r\nx",
    POST + "Content-Length: 99999999999999999999\r\n\r\n",
    POST + "Content-Length : 1\r\n\r\nx",
    POST + "Host: b.test\r\n\r\n",
    POST + "X: a\nY: b\r\n\r\n",
    POST + "X: a\rY: b\r\n\r\n",
    POST + "X: a\0b\r\n\r\n",
    POST + CHUNKED + "\r\nzz\r\n",
    POST + CHUNKED + "\r\n1\r\nxx\r\n0\r\n\r\n",
    "GET http://a.test/ HTTP/1.1\r\n\r\n",
    "GET http://a.test/ HTTP/1.1\nHost: a.test\n\n",
    "GET http://a.test/#x HTTP/1.1\r\nHost: a.test\r\n\r\n",
    "GET http://a.test/%zz HTTP/1.1\r\nHost: a.test\r\n\r\n",
    "GET / HTTP/1.1\r\nHost: a.test\r\n\r\n",
    "UPGRADE http://a.test/ HTTP/1.1\r\nHost: a.test\r\n\r\n",
    "CONNECT a.test:443 HTTP/1.1\r\nContent-Length: 1\r\n\r\nx",
    "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
    "\x16\x03\x01\x02\x00",
]


def test_ambiguous_requests_get_400_and_reach_nothing(world, origin):
    proxy = Proxy(world, OPEN, a=origin)
    for text in AMBIGUOUS:
        client = proxy.connect().send(text + "GET http://a.test/smuggled HTTP/1.1\r\nHost: a.test\r\n\r\n")
        assert client.response()[0].startswith("HTTP/1.1 400"), text
        assert client.read() == b"", text
    assert " 431 " in proxy.request("GET", "http://a.test/", f"X: {'x' * 70_000}\r\n").response()[0]
    assert " 417 " in proxy.request("GET", "http://a.test/", "Expect: more\r\n").response()[0]
    assert origin.connections == 0
    assert " 200 " in proxy.request("GET", "http://a.test/", f"X: {'x' * 60_000}\r\n").response()[0]


@pytest.mark.parametrize("body", [f"0\r\nX: {'x' * 70_000}\r\n\r\n", f"1;{'x' * 3_000_000}\r\nx\r\n0\r\n\r\n"],
                         ids=["trailer", "extension"])
def test_oversized_chunk_framing_gets_400_and_never_ends_the_request(world, raw, body):
    proxy = Proxy(world, OPEN, a=raw)
    assert " 400 " in proxy.request("POST", "http://a.test/", CHUNKED, body).response()[0]
    assert raw.accept().read().decode() == "POST / HTTP/1.1\r\nHost: a.test\r\n" + CHUNKED + "\r\n"


def test_only_what_was_understood_is_passed_on(world, raw):
    proxy = Proxy(world, OPEN, a=raw)
    client = proxy.request("post", "http://a.test/x/../a\\é", CHUNKED + "Proxy-Authorization: z\r\nX: a\r\n b\r\n",
                           "2;e=1\r\nhi\r\n0\r\nAuthorization: z\r\n\r\n")
    server = raw.accept()
    assert server.head() == "POST /a%5C%C3%A9 HTTP/1.1\r\nHost: a.test\r\nX: a b\r\n" + CHUNKED + "\r\n"
    assert server.head() == "2\r\nhi\r\n0\r\n\r\n"
    server.send("HTTP/1.1 200 OK\r\nConnection: x-hop\r\nX-Hop: 1\r\nKeep-Alive: max=1\r\nContent-Length: 0\r\n\r\n")
    assert client.head() == "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"


def test_responses_without_a_body_keep_both_connections_in_step(world, raw):
    client, server = Proxy(world, OPEN, a=raw).connect(), None
    for method, answer in [("HEAD", "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n"),
                           ("GET", "HTTP/1.1 204 None\r\n\r\n"),
                           ("GET", "HTTP/1.1 304 Same\r\nContent-Length: 9\r\n\r\n"),
                           ("GET", "HTTP/1.1 103 Hints\r\nLink: </a>\r\n\r\n" + OK)]:
        client.send(f"{method} http://a.test/ HTTP/1.1\r\nHost: a.test\r\n\r\n")
        server = server or raw.accept()
        assert server.head().startswith(method)
        server.send(answer)
        assert client.read(len(answer)).decode() == answer
    client.send("HEAD http://localhost/ HTTP/1.1\r\nHost: a.test\r\nConnection: close\r\n\r\n")
    assert " 403 " in client.head() and client.read() == b""


def test_a_body_that_ends_with_the_connection_suits_each_client(world, raw):
    proxy = Proxy(world, OPEN, a=raw)
    for version, expected in [("1.1", b"3\r\nabc\r\n0\r\n\r\n"), ("1.0", b"abc")]:
        client = proxy.connect().send(f"GET http://a.test/ HTTP/{version}\r\nHost: a\r\nConnection: close\r\n\r\n")
        server = raw.accept()
        server.head()
        server.send("HTTP/1.0 200 OK\r\n\r\nabc").close()
        client.head()
        assert client.read() == expected


def test_both_bodies_stream_at_once(world, raw):
    client = Proxy(world, OPEN, a=raw).request("POST", "http://a.test/", CHUNKED)
    server = raw.accept()
    server.head()
    server.send("HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n" + CHUNKED + "\r\n")
    client.head()
    for piece in (b"4\r\nping\r\n", b"4\r\npong\r\n", b"0\r\n\r\n"):
        client.send(piece)
        assert server.read(len(piece)) == piece
        server.send(piece)
        assert client.read(len(piece)) == piece


@pytest.mark.unsanitized("memory cannot be measured")
def test_large_bodies_take_constant_memory(world, raw):
    proxy = Proxy(world, OPEN, a=raw)
    block, blocks = hashlib.shake_128().digest(1 << 20), 128
    length = f"Content-Length: {len(block) * blocks}\r\n"

    def pass_on(sender, receiver):
        threading.Thread(target=lambda: [sender.send(block) for _ in range(blocks)], daemon=True).start()
        receiver.head()
        assert all(receiver.read(len(block)) == block for _ in range(blocks))

    client = proxy.request("PUT", "http://a.test/", length)
    server = raw.accept()
    pass_on(client, server)
    pass_on(server.send(f"HTTP/1.1 200 OK\r\n{length}\r\n"), client)
    assert proxy.peak_megabytes() < 40


def test_continue_is_sent_only_after_the_decision(world, origin):
    proxy = Proxy(world, "allow http PUT a.test", a=origin)
    headers = "Expect: 100-continue\r\nContent-Length: 2\r\n"
    refused = proxy.request("POST", "http://a.test/", headers)
    assert " 403 " in refused.response()[0] and refused.read() == b""
    client = proxy.request("PUT", "http://a.test/", headers)
    assert client.head() == "HTTP/1.1 100 Continue\r\n\r\n"
    assert " 200 " in client.send("hi").response()[0]
    assert [(request.body, request.headers["Expect"]) for request in origin.requests] == [(b"hi", None)]


def test_an_early_answer_ends_the_upload(world, raw):
    client = Proxy(world, OPEN, a=raw).request("PUT", "http://a.test/", "Content-Length: 1000\r\n", "part")
    server = raw.accept()
    server.until(b"part")
    server.send("HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n")
    assert " 413 " in client.response()[0]
    assert client.read() == b"" and server.read() == b""


def test_an_upgrade_needs_its_own_method(world, raw):
    proxy = Proxy(world, "allow http GET a.test\nallow http UPGRADE a.test/ws/**\ndeny http GET a.test/ws/secret",
                  a=raw)
    for path in ("page", "ws/secret"):
        assert " 403 " in proxy.request("GET", f"http://a.test/{path}", UPGRADE).response()[0]
    assert not raw.was_dialled()
    client = proxy.request("GET", "http://a.test/ws", UPGRADE, "early")
    server = raw.accept()
    assert server.head() == f"GET /ws HTTP/1.1\r\nHost: a.test\r\n{UPGRADE}\r\n"
    server.send(f"HTTP/1.1 101 Switching\r\n{UPGRADE}\r\nhello")
    assert UPGRADE in client.head() and client.read(5) == b"hello"
    client.send(" and late").end_writing()
    assert server.read() == b"early and late"


def test_a_bad_upstream_gets_502_and_no_request_twice(world, raw):
    proxy = Proxy(world, OPEN, a=raw)
    for answer in ["", "garbage\r\n\r\n", f"HTTP/1.1 101 Unasked\r\n{UPGRADE}\r\n",
                   f"HTTP/1.1 200 OK\r\n{CHUNKED}Content-Length: 1\r\n\r\n"]:
        client = proxy.request("GET", "http://a.test/")
        server = raw.accept()
        server.head()
        server.send(OK)
        assert client.response()[1] == "ok"
        client.send("GET http://a.test/again HTTP/1.1\r\nHost: a.test\r\n\r\n")
        assert "/again" in server.head()
        server.send(answer).close()
        assert " 502 " in client.response()[0]
        assert not raw.was_dialled()


@pytest.mark.parametrize("fault", ["closes", "says more"])
def test_a_spoiled_upstream_connection_is_not_used_again(world, raw, fault):
    proxy = Proxy(world, f"allow connect 127.0.0.1:{raw.port}")
    for _ in range(2):
        client = proxy.request("POST", raw.url, "Content-Length: 0\r\n")
        server = raw.accept()
        server.head()
        server.send(OK).close() if fault == "closes" else server.send(OK + "HTTP/1.1 500 Stray\r\n\r\n")
        assert client.response()[1] == "ok"
    assert len(proxy.stop()) == 2


def test_a_body_that_is_cut_short_stays_cut_short(world, raw):
    proxy = Proxy(world, OPEN, a=raw)
    client = proxy.request("GET", "http://a.test/")
    server = raw.accept()
    server.head()
    server.send(f"HTTP/1.1 200 OK\r\n{CHUNKED}\r\n2\r\nab\r\n").close()
    client.head()
    assert client.read() == b"2\r\nab\r\n"
    assert "before the end" in proxy.stop()[0][1]["error"]


def test_a_closed_port_gets_502_and_the_proxys_own_508(world):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        proxy = Proxy(world, f"{OPEN}\nallow connect 127.0.0.1",
                      a=SimpleNamespace(url=f"http://127.0.0.1:{closed.getsockname()[1]}"))
        assert "502 Postern: cannot connect" in proxy.request("GET", "http://a.test/").response()[0]
    assert proxy.status(proxy.url) == 508
    assert " 508 " in proxy.request("CONNECT", f"127.0.0.1:{proxy.port}").response()[0]


def test_an_https_upstream_must_prove_the_mapped_name(world):
    with tls_origin(world, "a.test") as good, tls_origin(world, "c.test") as untrusted:
        good.respond = lambda handler, request: handler.reply(request.body * 2)
        proxy = Proxy(world, "allow connect *.test", options={"env": {"SSL_CERT_FILE": str(good.certificate)}},
                      a=good, b=good, c=untrusted)
        world.write("body", "x" * 3_000_000)
        for scheme in ("http", "socks5h"):
            assert len(proxy.curl("--data-binary", "@body", "http://a.test/", scheme=scheme).stdout) == 6_000_000
        assert "hostname mismatch" in proxy.request("GET", "http://b.test/").response()[0]
        assert "self-signed" in proxy.request("GET", "http://c.test/").response()[0]
        assert good.received() == ["POST /"] * 2 and not untrusted.requests
