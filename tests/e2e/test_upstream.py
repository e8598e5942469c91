"""`network.upstream`: through Debian's Squid, and through a SOCKS server that the test plays by hand."""

import base64
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.origin import Origin
from support.proxy import RawOrigin, tls_origin
from support.waiting import wait_until

PASSWORD = "pw9Zq4secret:@/"
LOGIN = f"ann:{PASSWORD}"
SPELLINGS = ("pw9Zq4secret", base64.b64encode(LOGIN.encode()).decode()[:16])

# Squid passes only the names of its hosts file, so it has nothing to look up.
SQUID = """
http_port 127.0.0.1:{port}
hosts_file {folder}/hosts
auth_param basic program /usr/lib/squid/basic_ncsa_auth {folder}/passwords
acl staff proxy_auth REQUIRED
acl known dstdomain -n site.test both.test
http_access deny !staff
http_access allow known
http_access deny all
cache deny all
logformat brief %un %rm %ru %>Hs
access_log stdio:{folder}/access.log brief
cache_log {folder}/cache.log
pid_filename none
netdb_filename none
pinger_enable off
visible_hostname localhost
dns_nameservers 127.0.0.1
shutdown_lifetime 0 seconds
"""


class Squid:
    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.setting = f"set network.upstream = http://$PROXY_LOGIN@127.0.0.1:{self.port}\n"
        self.log = folder / "access.log"
        digest = subprocess.run(["openssl", "passwd", "-apr1", PASSWORD], capture_output=True, text=True, check=True)
        (folder / "passwords").write_text(f"ann:{digest.stdout}")
        (folder / "hosts").write_text("127.0.0.1 site.test both.test\n")
        (folder / "squid.conf").write_text(SQUID.format(folder=folder, port=self.port))
        self.process = subprocess.Popen(["/usr/sbin/squid", "-N", "-n", f"t{os.getpid()}", "-f", folder / "squid.conf"])

    def is_listening(self):
        assert self.process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def await_line(self, line):
        wait_until(lambda: line in self.log.read_text())


@pytest.fixture(scope="module")
def squid():
    folder = Path(tempfile.mkdtemp(prefix="postern-squid-", dir="/var/tmp"))
    folder.chmod(0o777)  # Started by root, Squid becomes another user.
    server = Squid(folder)
    try:
        wait_until(server.is_listening)
        yield server
    finally:
        server.process.terminate()
        server.process.wait()
        shutil.rmtree(folder)


def office(world, script):
    """The words for a run on a machine that has no DNS, and knows only both.test and inner.test."""
    hosts = world.write(world.root / "hosts", "127.0.0.1 localhost both.test inner.test\n")
    switch = world.write(world.root / "nsswitch.conf", "passwd: files\nhosts: files\n")
    setup = f'mount --bind {hosts} /etc/hosts && mount --bind {switch} /etc/nsswitch.conf && exec "$@"'
    return "unshare", "-rm", "sh", "-c", setup, "-", world.binary, "run", "--", "bash", "-c", script


def run(world, script, login=LOGIN, **variables):
    """Also shows that the password is in no output and no stored file."""
    result = world.host(*office(world, script), env={"PROXY_LOGIN": login, **variables})
    stored = b"".join(path.read_bytes() for path in world.state.rglob("*") if path.is_file()).decode("latin-1")
    assert not [word for word in SPELLINGS if word in result.stdout + result.stderr + stored]
    return result


def test_plain_requests_are_forwarded_and_the_policy_comes_first(world, squid, origin):
    url = f"http://site.test:{origin.port}"
    world.policy(f"{squid.setting}allow http site.test:{origin.port}/open/**\n")
    result = run(world, f"curl -fsS {url}/open/a {url}/open/b; curl -fsS -d body {url}/open/c; curl -fs {url}/closed")
    assert (result.stdout, result.returncode) == ("hello from the origin\n" * 3, 22), result.stderr
    assert origin.received() == ["GET /open/a", "GET /open/b", "POST /open/c"] and origin.requests[2].body == b"body"
    assert all("Proxy-Authorization" not in request.headers for request in origin.requests)
    squid.await_line(f"ann POST {url}/open/c 200")
    assert "/closed" not in squid.log.read_text()


@pytest.mark.parametrize("rule", ["connect site.test", "http GET site.test:{port}/page"], ids=["relayed", "inspected"])
def test_https_goes_through_a_tunnel(world, squid, rule):
    with tls_origin(world, "site.test") as origin:
        world.policy(f"{squid.setting}allow {rule.format(port=origin.port)}\n")
        trust = f"--cacert {origin.certificate}" if rule.startswith("connect") else ""
        result = run(world, f"curl -fsS {trust} https://site.test:{origin.port}/page",
                     SSL_CERT_FILE=str(origin.certificate))
    assert result.stdout == "hello from the origin\n", result.stderr
    assert "Proxy-Authorization" not in origin.requests[0].headers
    squid.await_line(f"ann CONNECT site.test:{origin.port} 200")


def test_listed_hosts_and_loopback_go_directly(world, squid, origin):
    world.policy(f"{squid.setting}set network.no_proxy = [inner.test]\nallow connect inner.test, localhost private\n")
    result = run(world, f"curl -fsS http://inner.test:{origin.port}/a http://localhost:{origin.port}/b")
    assert result.stdout == "hello from the origin\n" * 2, result.stderr
    assert all("Via" not in request.headers for request in origin.requests)


def test_a_name_that_resolves_here_still_meets_the_address_check(world, squid, origin):
    script = f"curl -fsS http://both.test:{origin.port}/"
    world.policy(f"{squid.setting}allow connect both.test\n")
    assert "403" in run(world, script).stderr and origin.connections == 0
    world.policy(f"{squid.setting}allow connect both.test private\n")
    assert run(world, script).returncode == 0 and "squid" in origin.requests[0].headers["Via"]


@pytest.mark.parametrize("flag", ["", "--proxytunnel"])
def test_a_wrong_login_is_explained(world, squid, origin, flag):
    world.policy(f"{squid.setting}allow connect site.test\n")
    result = run(world, f"curl -v {flag} http://site.test:{origin.port}/", login=LOGIN + "x")
    assert "502" in result.stderr and "does not accept the login in $PROXY_LOGIN" in result.stderr
    assert origin.connections == 0


def test_the_command_cannot_get_at_the_password(world, squid):
    def echo(handler, request):
        handler.reply(f"the request had {SPELLINGS[1]}".encode(), 404)

    world.policy(f"{squid.setting}allow connect *.test\nset env.inherit = true\nset env.pass = [PROXY_*]\n")
    with Origin(echo) as origin:
        result = run(world, f"""env; cat /proc/*/environ /proc/*/cmdline
            curl -si http://unknown.test/ http://site.test:{origin.port}/
            curl -si -X TRACE -H 'Max-Forwards: 0' http://site.test:{origin.port}/""", PROXY_OTHER="passed")
    assert "PROXY_OTHER=passed" in result.stdout and "PROXY_LOGIN" not in result.stdout
    assert all(f"HTTP/1.1 {status}" in result.stdout for status in (403, 404, 502))


@pytest.mark.parametrize("setting, login, message", [
    (f"http://{LOGIN}@proxy.test:3128", LOGIN, "cannot hold a password"),
    ("http://$OTHER@proxy.test:3128", LOGIN, "$OTHER, which is not set"),
    ("http://$PROXY_LOGIN@proxy.test:3128", SPELLINGS[0], "not USER:PASSWORD"),
    ("http://$PROXY_LOGIN@proxy.test:3128", LOGIN + "\r", "a line end"),
])
def test_a_bad_login_stops_the_run(world, setting, login, message):
    world.policy(f"set network.upstream = {setting}\n")
    result = run(world, "echo ran", login=login)
    assert (result.returncode, result.stdout) == (125, "") and message in result.stderr


def test_nothing_goes_directly_when_the_proxy_is_down(world, origin):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        world.policy(f"set network.upstream = http://127.0.0.1:{closed.getsockname()[1]}\n"
                     "allow connect both.test private\n")
        result = run(world, f"curl -si http://both.test:{origin.port}/")
    assert "502" in result.stdout and "upstream proxy" in result.stdout and origin.connections == 0


@pytest.mark.parametrize("rule, by_settings_file", [
    ("connect site.test", False), ("http GET site.test:81", False), ("connect site.test", True)])
def test_a_socks_client_goes_through_the_socks_upstream(world, rule, by_settings_file):
    socks = RawOrigin()
    world.policy(f"allow {rule}\n" + (
        "" if by_settings_file else f"set network.socks_upstream = socks5://$PROXY_LOGIN@127.0.0.1:{socks.port}\n"))
    if by_settings_file:
        world.write(world.policy_file.with_name("settings.json"),
                    '{"sandbox": {"enabled": true, "network": {"socksProxyPort": %d}}}' % socks.port)
    script = "curl -fsS --proxy socks5h://127.0.0.1:31280 http://site.test:81/"
    process = world.spawn(*office(world, script), env={"PROXY_LOGIN": LOGIN})
    gate = socks.accept()
    if by_settings_file:
        assert gate.read(3) == b"\5\1\0"
        gate.send(b"\5\0")
    else:
        assert gate.read(4) == b"\5\2\0\2"
        assert gate.send(b"\5\2").until(PASSWORD.encode()) == b"\1\3ann%c%s" % (len(PASSWORD), PASSWORD.encode())
        gate.send(b"\1\0")
    assert gate.read(16) == b"\5\1\0\3\x09site.test\0\x51"
    assert gate.send(b"\5\0\0\1" + bytes(6)).head().startswith("GET / HTTP/1.1")
    gate.send("HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nhi").close()
    assert process.communicate()[0] == "hi"
