"""`postern hub serve`: its database, its HTTP, and TLS."""

import itertools
import json
import re
import resource
import signal
import socket
import ssl
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from support.hub import Hub, sql, sync
from support.people import join
from support.proxy import Peer
from support.simulated_gate import SimulatedGate
from support.tls import Authority
from support.waiting import peak_megabytes, wait_until
from support.world import DEADLINE

ROOT = Path(__file__).parents[2]
ROLES = ("administrator", "approver", "auditor")


def raw(hub, text):
    return Peer(socket.create_connection(("127.0.0.1", hub.port))).send(text)


def test_a_database_in_another_encoding_is_refused(operator, postgres):
    sql(postgres.url(), "CREATE DATABASE latin ENCODING LATIN1 TEMPLATE template0")
    result = operator.postern("hub", "gates", "--database", postgres.url("latin"))
    assert result.returncode == 2 and "encoding is LATIN1" in result.stderr
    assert sql(postgres.url("latin"), "SELECT to_regclass('migrations')") == [[""]]


@pytest.mark.parametrize("default, used", [("off", "on"), ("remote_apply", "remote_apply")])
def test_the_hub_waits_for_the_disk_whatever_the_databases_default(hub, default, used):
    hub.sql(f"""SELECT current_database() AS name \\gset
                ALTER DATABASE :name SET synchronous_commit = {default};
                ALTER TABLE gate_tokens ADD commits text DEFAULT current_setting('synchronous_commit')""")
    hub.report("token")
    assert hub.sql("SELECT commits FROM gate_tokens") == [[used]]


def test_replicas_that_start_together_migrate_once_and_share_their_keys(operator, postgres):
    database = postgres.new_database()
    replicas = [Hub(operator, postgres, database=database, waits=False) for _ in range(4)]
    for replica in replicas:
        replica.wait()
        assert replica.get("/healthz").text == "ok\n"
    assert len({replica.key for replica in replicas}) == 1
    files = sorted(path.stem for path in (ROOT / "gateway/hub/server/migrations").iterdir())
    assert replicas[0].sql("SELECT name FROM migrations ORDER BY name") == [[name] for name in files]
    assert replicas[0].sql("SELECT count(*) FROM rule_sets") == [["1"]]


def test_a_database_of_a_later_version_is_left_alone(hub):
    hub.sql("INSERT INTO migrations (name) VALUES ('999_later')")
    result = hub.command("serve", "--listen", "127.0.0.1:0")
    assert result.returncode == 2 and "a later Postern has changed this database" in result.stderr


def test_a_replica_outlives_its_database(operator, own_postgres):
    hub = Hub(operator, own_postgres)
    assert "postern_hub_database_up 1\n" in hub.get("/metrics").text
    own_postgres.restart()
    assert hub.get("/healthz").status_code == 200

    own_postgres.stop(signal.SIGQUIT)
    assert hub.get("/healthz").status_code == 503
    assert "postern_hub_database_up 0\n" in hub.get("/metrics").text
    assert "cannot reach the database" in hub.command("gates").stderr
    own_postgres.start()
    assert hub.get("/healthz").status_code == 200
    hub.stop()


def test_metrics_count(hub, world):
    hub.login(world)
    hub.get("/nothing")
    lines = hub.get("/metrics").text.splitlines()
    assert {"postern_hub_gates 1", 'postern_hub_responses_total{status="4xx"} 1'} <= set(lines)
    families = [line.split()[2] for line in lines if line.startswith("# TYPE")]
    assert len(families) == len(set(families))
    for line in lines:
        assert line.startswith("#") or re.fullmatch(r"(\w+)(\{.*\})? \d+", line)[1] in families


def test_every_described_route_refuses_strangers_and_each_wrong_role(hub, world):
    hub.login(world)
    gate, impostor = SimulatedGate.beside(hub, world), SimulatedGate.beside(hub, world)
    impostor.key = Ed25519PrivateKey.generate()
    world.state = world.root / "revoked"
    world.env["POSTERN_HOME"] = str(world.state)
    hub.report("revoke", hub.login(world))
    revoked = SimulatedGate.beside(hub, world)
    callers = {"stranger": hub, "gate": gate, "impostor": impostor, "revoked": revoked,
               **{role: join(hub, role, role) for role in ROLES}}
    admitted = {"gate": {"gate"}, "person": set(ROLES), **{role: {role, "administrator"} for role in ROLES}}

    paths = hub.get("/api/v1/openapi.json").json()["paths"]
    guarded = [(method.upper(), path, operation["x-postern-access"]) for path, methods in paths.items()
               for method, operation in methods.items() if operation["security"]]
    assert {("GET", "/api/v1/approvals", "approver"), ("GET", "/api/v1/gate/rules", "gate")} < set(guarded)
    assert {access for _, _, access in guarded} == set(admitted)
    leaving = [("DELETE", "/api/v1/session"), ("POST", "/api/v1/gate/logout")]
    for method, path, access in sorted(guarded, key=lambda route: route[:2] in leaving):
        is_known = {"revoked"} if access == "gate" else set(ROLES)
        for name, caller in callers.items():
            response = caller.call(method, re.sub(r"\{\w+\}", "999", path))
            case = (method, path, name, response.text)
            if name in admitted[access]:
                assert response.status_code < 500 and response.status_code not in (401, 403), case
            else:
                assert response.status_code == (403 if name in is_known else 401) and response.json()["error"], case


def test_a_gate_whose_clock_is_off_is_told_so(hub, world):
    hub.login(world)
    gate = SimulatedGate.beside(hub, world)
    for gate.clock_error, status in [(-400, 401), (400, 401), (100, 200)]:
        response = gate.call("GET", "/api/v1/gate/rules")
        assert response.status_code == status and (response.ok or "set it right" in response.text)


def ask_for_rules(gate, client):
    target = "/api/v1/gate/rules"
    return client.send(f"GET {target} HTTP/1.1\r\nAuthorization: {gate.authorization('GET', target)}\r\n\r\n")


@pytest.mark.unsanitized("memory cannot be measured")
def test_a_replica_serves_a_thousand_tls_connections_with_few_to_the_database(operator, postgres, world):
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    authority = Authority(operator)
    certificate, key = authority.issue("localhost")
    hub = Hub(operator, postgres, "--tls-certificate", certificate, "--tls-key", key)
    hub.publish("deny connect a.test\n")
    world.env.update(authority.env)
    hub.login(world)
    gate, tls = SimulatedGate.beside(hub, world), ssl.create_default_context(cafile=authority.certificate)
    with ExitStack() as stack:
        clients = []
        for _ in range(1000):
            secured = tls.wrap_socket(socket.create_connection(("127.0.0.1", hub.port)), server_hostname="localhost")
            clients.append(ask_for_rules(gate, stack.enter_context(closing(Peer(secured)))))
        assert all("deny connect a.test" in client.response()[1] for client in clients)
    [[used]] = hub.sql("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()")
    assert int(used) <= 21 and peak_megabytes(hub.process.pid) < 100


@pytest.mark.unsanitized("memory cannot be measured")
def test_slow_readers_of_a_large_rule_set_cannot_fill_a_replica(hub, world):
    hub.publish(f"# {'.' * 1000}\n" * 6000)
    hub.login(world)
    gate = SimulatedGate.beside(hub, world)
    with ExitStack() as stack:
        clients = [ask_for_rules(gate, stack.enter_context(closing(raw(hub, "")))) for _ in range(24)]
        assert {client.head().split()[1] for client in clients} == {"200", "503"}
        assert hub.get("/healthz").ok and sync(world)["problem"] is None
    wait_until(lambda: gate.call("GET", "/api/v1/gate/rules").ok)
    assert peak_megabytes(hub.process.pid) < 300


def test_bad_requests_get_a_clear_refusal(hub):
    login = "POST /api/v1/gate/login HTTP/1.1\r\n"
    for request, status in [
        ("GET /nothing HTTP/1.1\r\n\r\n", 404),
        ("DELETE /healthz HTTP/1.1\r\n\r\n", 405),
        ("GET /healthz?a=%zz HTTP/1.1\r\n\r\n", 400),
        ("GET /healthz?a=1&a=2 HTTP/1.1\r\n\r\n", 400),
        ("hello\r\n\r\n", 400),
        (f"GET /healthz HTTP/1.1\r\nX: {'a' * 70_000}\r\n\r\n", 431),
        (f"{login}Content-Length: 65537\r\n\r\n", 413),
        (f"{login}Transfer-Encoding: chunked\r\n\r\n10001\r\n{'a' * 0x10001}\r\n", 413),
        (f"{login}Content-Length: 2\r\nTransfer-Encoding: chunked\r\n\r\n", 400),
    ]:
        client = raw(hub, request)
        line, body = client.response()
        assert int(line.split()[1]) == status and json.loads(body)["error"], request[:60]
        assert client.read() == b""


def test_a_connection_serves_many_requests_while_slow_clients_wait(hub):
    slow = [raw(hub, "GET /healthz HTTP/1.1\r\n") for _ in range(50)]
    client = raw(hub, "HEAD /healthz HTTP/1.1\r\n\r\n" + "GET /healthz HTTP/1.1\r\n\r\n" * 2)
    assert "Content-Length: 3" in client.head()
    assert [client.response(), client.response()] == [("HTTP/1.1 200 OK", "ok\n")] * 2
    client.send("POST /api/v1/gate/login HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n")
    assert client.head() == "HTTP/1.1 100 Continue\r\n\r\n"
    assert client.send("{}").response()[0] == "HTTP/1.1 401 Unauthorized"
    assert slow[0].send("\r\n").response() == ("HTTP/1.1 200 OK", "ok\n")


@pytest.mark.parametrize("flags, complaint", [
    (["--listen", "0.0.0.0:0"], "off loopback, a hub needs TLS"),
    (["--listen", "[::]:0", "--url", "https://hub.test"], "off loopback, a hub needs TLS"),
    (["--listen", "0.0.0.0:0", "--behind-proxy", "127.0.0.1"], "--url https://"),
    (["--listen", "0.0.0.0:0", "--behind-proxy", "127.0.0.1", "--url", "http://localhost"], "--url https://"),
    (["--listen", "127.0.0.1:0", "--url", "http://hub.test"], "only over TLS"),
    (["--listen", "127.0.0.1:0", "--tls-key", "k"], "go together"),
    (["--listen", "127.0.0.1:0", "--tls-key", "k", "--tls-certificate", "c"], "cannot use c as a certificate"),
    (["--listen", "127.0.0.1:0"], "say which database"),
])
def test_an_unsafe_start_is_refused(world, flags, complaint):
    result = world.postern("hub", "serve", *flags)
    assert result.returncode == 2 and complaint in result.stderr


def test_behind_a_proxy_only_the_proxy_is_served(operator, postgres):
    hub = Hub(operator, postgres, "--behind-proxy", "127.0.0.2", "--url", "https://hub.test")
    assert hub.get("/api/v1/keys").status_code == 403
    assert hub.get("/healthz").status_code == 200
    proxy = Peer(socket.create_connection(("127.0.0.1", hub.port), source_address=("127.0.0.2", 0)))
    head = proxy.send("GET /api/v1/keys HTTP/1.1\r\n\r\n").head()
    assert head.startswith("HTTP/1.1 200") and "strict-transport-security" in head


def test_a_gate_logs_in_over_tls_that_it_can_verify(operator, postgres, world):
    authority = Authority(operator)
    certificate, key = authority.issue("localhost")
    hub = Hub(operator, postgres, "--tls-certificate", certificate, "--tls-key", key)
    token = hub.token()
    assert "certificate was not accepted" in world.postern("login", hub.url, "--token", token).stderr
    world.env.update(authority.env)
    wrong_name = world.postern("login", f"https://127.0.0.1:{hub.port}", "--token", token)
    assert "certificate was not accepted" in wrong_name.stderr
    assert world.postern("login", hub.url, "--token", token).returncode == 0

    serial = hub.publish("deny connect a.test\n" + f"# {'.' * 100}\n" * 10_000)
    assert sync(world)["serial"] == serial


def test_only_the_hub_loads_its_libraries(world):
    assert "libpq" in world.host("ldd", world.binary.with_name("postern-hub")).stdout
    assert not re.search("libpq|libfido2|libssl", world.host("ldd", world.binary).stdout)


def test_the_hub_to_try_prints_an_invitation_and_leaves_nothing(world):
    script = world.spawn(ROOT / "tools/try_hub.sh", world.binary, 0)
    try:
        said = "".join(itertools.takewhile(lambda line: not line.startswith("Ctrl-C"), script.stdout))
        assert re.search(r"http://localhost:\d+/#/\w", said)
        steps = "\n".join(line for line in said.splitlines() if re.search("export|hub token", line))
        assert "Logged in to" in world.host("bash", "-ec", steps).stdout
    finally:
        script.terminate()
        assert script.wait(DEADLINE) == 0
    assert not Path(re.search("host=(.*)&", said)[1]).exists()


def test_the_systemd_units_command_serves_a_hub(operator, postgres):
    unit = (ROOT / "packaging/postern-hub.service").read_text()
    program, *words = re.search("^ExecStart=(.*)", unit, re.MULTILINE)[1].replace("$OPTIONS", "").split()
    process = operator.spawn(operator.binary.with_name(Path(program).name), *words, "--listen", "127.0.0.1:0",
                             env={"POSTERN_HUB_DATABASE": postgres.new_database()})
    assert process.stdout.readline().startswith("listening on 127.0.0.1:")
    process.terminate()
    assert process.wait(DEADLINE) == 0


def test_a_replica_closes_connections_past_its_limit_and_those_that_stay_silent(hub):
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with ExitStack() as stack:
        slow = [stack.enter_context(closing(raw(hub, start))) for start in (
            "GET /healthz HTTP/1.1\r\n", "POST /api/v1/gate/login HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\n{")]
        for _ in range(len(slow), 16384 + 1):
            last = stack.enter_context(socket.create_connection(("127.0.0.1", hub.port), DEADLINE))
        assert last.recv(1) == b"" and "this replica has 16384 already" in hub.said()
        assert [client.read() for client in slow] == [b"", b""]
    wait_until(lambda: raw(hub, "GET /healthz HTTP/1.1\r\nHost: a\r\n\r\n").read(12) == b"HTTP/1.1 200")
