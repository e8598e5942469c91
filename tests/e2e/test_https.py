"""Requests inside HTTPS, through `postern proxy` and in a run."""

import json
import ssl
import threading
from pathlib import Path

import pytest

from support.origin import Origin
from support.proxy import Proxy, RawOrigin
from support.tls import Authority, HttpsProxy
from support.waiting import wait_until
from support.world import DEADLINE
from test_run_unconfined import unfit

READ_ONLY = 'allow http GET, POST a.test\nno-admin: deny http a.test/admin/** because "People only"'
each_version = pytest.mark.parametrize("version", ["--http1.1", "--http2"])


@pytest.fixture
def authority(world):
    return Authority(world)


@pytest.fixture
def site(authority):
    with authority.origin("a.test") as origin:
        yield origin


def get(path="/", host="a.test", headers=""):
    return f"GET {path} HTTP/1.1\r\nHost: {host}\r\n{headers}\r\n"


@each_version
def test_each_request_is_judged_and_recorded(authority, site, version):
    proxy = HttpsProxy(authority, READ_ONLY, a=site)
    shown = proxy.curl(version, "-w", "<%{http_code} %{http_version} %{num_connects}>", "https://a.test/1",
                       "https://a.test/x/%2e%2e/admin/users", "https://a.test/2").stdout
    number = version.removeprefix("--http")
    assert shown.count("hello") == 2 and "no-admin" in shown and "People only" in shown
    assert f"<403 {number} 0>" in shown and shown.endswith(f"<200 {number} 0>")
    assert "Postern refused" in proxy.curl(version, "-X", "DELETE", "https://a.test/").stdout
    assert site.received() == ["GET /1", "GET /2"]
    records = proxy.stop()
    assert [decision["verdict"] for decision, _ in records] == ["allow", "deny", "allow", "deny"]
    assert records[0][1]["status"] == 200


def test_only_what_must_be_read_is_read(authority, site):
    proxy = HttpsProxy(authority, "allow connect a.test", a=site)
    assert "hello" in Proxy.curl(proxy, "--cacert", authority.certificate, "https://a.test/unread").stdout
    proxy.world.policy("allow connect a.test\nset inspect = all")
    assert "hello" in proxy.curl("--capath", "/nonexistent", "https://a.test/read").stdout
    actions = [json.dumps(decision["action"]) for decision, _ in proxy.stop()]
    assert len(actions) == 2 and "/unread" not in actions[0] and "/read" in actions[1]


def test_socks_and_other_ports_are_inspected_too(authority, site):
    proxy = HttpsProxy(authority, "allow http GET a.test:9000", a=site)
    assert "hello" in proxy.curl("https://a.test:9000/", scheme="socks5h").stdout
    assert "Postern refused" in proxy.curl("-d", "x", "https://a.test:9000/", scheme="socks5h").stdout
    assert site.received() == ["GET /"]


def test_an_address_gets_a_certificate_and_is_verified(authority):
    with authority.origin("127.0.0.1") as good, authority.origin("a.test") as bad:
        proxy = HttpsProxy(authority, f"allow http GET 127.0.0.1:{good.port}, 127.0.0.1:{bad.port}")
        assert "hello" in proxy.curl(good.url).stdout
        assert "mismatch" in proxy.curl(bad.url).stdout and not bad.requests


def test_the_target_the_server_name_and_host_must_agree(authority, site):
    proxy = HttpsProxy(authority, "allow http GET a.test, b.test", a=site, b=site)
    with pytest.raises((ssl.SSLError, ConnectionError)):
        proxy.secure("a.test", server_name="b.test")
    for version in ("--http1.1", "--http2"):
        assert "another host" in proxy.curl(version, "-H", "Host: b.test", "https://a.test/").stdout
    assert " 400 " in proxy.secure("a.test").send(get("https://b.test/")).response()[0]
    assert site.connections == 0
    assert " 200 " in proxy.secure("a.test").send(get(host="A.test:443")).response()[0]
    assert ["error" in outcome for _, outcome in proxy.stop()] == [True] * 4 + [False]


def test_what_is_not_http_is_refused_on_record(authority):
    raw = RawOrigin()
    proxy = HttpsProxy(authority, READ_ONLY, a=raw)
    for client in (proxy.tunnel("a.test:443"), proxy.secure("a.test")):
        assert "not HTTP" in client.send("SSH-2.0-OpenSSH\r\n").response()[0]
    assert Proxy.curl(proxy, "https://a.test/").returncode == 60
    wait_until(lambda: "may not trust" in proxy.said())
    assert not raw.was_dialled() and len(proxy.stop()) == 3


def test_the_upstreams_chain_and_name_are_verified(world, authority):
    with Authority(world, "other").origin("a.test") as stranger, authority.origin("c.test") as misnamed:
        proxy = HttpsProxy(authority, "allow http GET *.test", a=stranger, b=misnamed, c=misnamed)
        for host, cause in (("a.test", "issuer"), ("b.test", "hostname mismatch")):
            status_line, _ = proxy.secure(host).send(get(host=host)).response()
            assert " 502 " in status_line and cause in status_line
        assert not stranger.requests and not misnamed.requests
        assert "hello" in proxy.curl("https://c.test/").stdout


def test_a_setting_adds_an_authority_for_one_host(world, authority):
    company = Authority(world, "company")
    with company.origin("a.test", "b.test") as origin:
        proxy = HttpsProxy(authority, f'allow http GET *.test\nset network.ca = ["a.test={company.certificate}"]',
                           a=origin, b=origin)
        assert "hello" in proxy.curl("https://a.test/").stdout
        assert "not accepted" in proxy.curl("https://b.test/").stdout
        world.policy("allow http GET *.test")
        assert "not accepted" in proxy.curl("https://a.test/").stdout
        assert len(origin.requests) == 1
    world.policy('set network.ca = ["a.test=/nonexistent.pem"]')
    refused = world.postern("run", "true")
    assert refused.returncode == 125 and "/nonexistent.pem" in refused.stderr


def test_the_proxy_keeps_its_authority_and_prints_it(world, authority):
    printed = world.postern("proxy", "--print-ca").stdout
    proxy = HttpsProxy(authority, "")
    assert printed == proxy.certificate.read_text() and "PRIVATE" not in printed
    assert str(proxy.certificate) in proxy.said()
    key = world.state / "proxy/ca.key"
    assert key.stat().st_mode & 0o077 == 0
    key.chmod(0o644)
    assert "other users" in world.postern("proxy", "--print-ca").stderr


def test_each_run_has_its_own_authority_and_no_key_in_a_file(each_user):
    authority = Authority(each_user)
    each_user.policy(READ_ONLY)
    script = "curl -sS https://a.test/ https://a.test/admin; cat /dev/postern/*.pem"
    with authority.origin("a.test") as site:
        shown = [each_user.shell(script, "--map", f"a.test={site.url}", env=authority.env).stdout for _ in range(2)]
        assert site.received() == ["GET /"] * 2
    assert all("hello" in text and "no-admin" in text and "PRIVATE" not in text for text in shown)
    assert shown[0] != shown[1] and authority.certificate.read_text() in shown[0]
    assert not (each_user.state / "proxy").exists()


def test_a_refused_host_is_refused_inside_tls_in_words_that_clients_print(world):
    raw = RawOrigin()
    world.policy('no-a: deny connect a.test because "Not this one"')
    for command in ("curl -sS https://a.test/", "curl -sS --http2-prior-knowledge -p http://a.test/",
                    "git ls-remote https://a.test/r.git", "npm view --registry https://a.test/ left-pad",
                    "/usr/bin/python3 -c 'import urllib.request as u; u.urlopen(\"https://a.test/\")'"):
        shown = world.shell(f"{command} 2>&1", "--map", f"a.test={raw.url}").stdout
        assert "no-a" in shown and "Not this one" in shown, (command, shown)
    assert not raw.was_dialled()
    assert {record["verdict"] for record in world.records() if "a.test" in str(record.get("action", {}).get("host"))} \
        == {"deny"}


@each_version
def test_continue_is_sent_only_for_an_allowed_request(authority, site, version):
    proxy = HttpsProxy(authority, READ_ONLY, a=site)
    body = proxy.world.write("body", bytes(range(256)) * 4096)
    flags = (version, "-i", "--expect100-timeout", "600", "-H", "Expect: 100-continue", "--data-binary", f"@{body}")
    allowed, refused = (proxy.curl(*flags, f"https://a.test/{path}").stdout for path in ("", "admin"))
    assert " 100 " in allowed and "hello" in allowed and " 100 " not in refused and "no-admin" in refused
    assert [request.body for request in site.requests] == [body.read_bytes()]


@each_version
def test_a_refusal_reaches_a_client_that_is_still_sending(authority, site, version):
    proxy = HttpsProxy(authority, READ_ONLY, a=site)
    body = proxy.world.write("body", bytes(8 << 20))
    refused = proxy.curl(version, "-H", "Expect:", "--data-binary", f"@{body}", "https://a.test/admin")
    assert "no-admin" in refused.stdout


@each_version
def test_each_event_is_passed_on_before_the_next_exists(authority, version):
    seen = threading.Semaphore(0)

    def events(handler, request):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close\r\n\r\n")
        for number in range(3):
            handler.wfile.write(b"data: %d\n" % number)
            seen.acquire(timeout=DEADLINE)
        handler.close_connection = True

    with authority.origin("a.test", respond=events) as origin:
        proxy = HttpsProxy(authority, READ_ONLY, a=origin)
        curl = proxy.world.spawn("curl", "-sSN", "-m", "60", version, "--proxy", proxy.url, "--cacert",
                                 proxy.certificate, "https://a.test/")
        for number in range(3):
            assert curl.stdout.readline() == f"data: {number}\n"
            seen.release()
        assert curl.wait(DEADLINE) == 0


@each_version
@pytest.mark.unsanitized("memory cannot be measured")
def test_large_bodies_stream_in_constant_memory(authority, version):
    def echo(handler, request):
        handler.reply(request.body)

    with authority.origin("a.test", respond=echo) as origin:
        proxy = HttpsProxy(authority, READ_ONLY, a=origin)
        sent = proxy.world.write("sent", bytes(range(251)) * 200_000)
        assert proxy.curl(version, "-d", "warm", "https://a.test/").stdout == "warm"
        before = proxy.peak_megabytes()
        proxy.curl(version, "-X", "POST", "-T", sent, "-o", "back", "https://a.test/x")
        assert (proxy.world.workspace / "back").read_bytes() == sent.read_bytes()
        assert proxy.peak_megabytes() - before < 10


def test_java_trusts_the_runs_authority(world, authority, site):
    world.policy(READ_ONLY)
    world.write("Get.java", """class Get { public static void main(String[] words) throws Exception {
        new java.net.URL("https://a.test/java").openStream().transferTo(System.out); } }""")
    shown = world.shell("java -XX:TieredStopAtLevel=1 Get.java", "--map", f"a.test={site.url}", env=authority.env)
    assert "hello" in shown.stdout, shown.stderr


def test_without_a_sandbox_the_certificates_last_as_long_as_the_run(world, authority, site):
    unfit(world, READ_ONLY)
    shown = world.shell("curl -sS https://a.test/; echo $SSL_CERT_FILE", "--map", f"a.test={site.url}",
                        env=authority.env).stdout.splitlines()
    assert "hello" in shown[0] and shown[1].endswith(".pem") and not Path(shown[1]).parent.exists()


def test_a_mapped_upstream_may_be_plain(authority):
    with Origin() as plain:
        assert "hello" in HttpsProxy(authority, READ_ONLY, a=plain).curl("--http2", "https://a.test/").stdout
