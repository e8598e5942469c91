"""Two replicas, of which one is killed, and a PostgreSQL that crashes, while gates upload and wait for approvals."""

import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

from conftest import scratch_folder
from support.approvals import events
from support.balancer import Balancer
from support.hub import PROGRAMS, Hub
from support.hub_approvals import approve, inbox
from support.hub_evidence import Download, alarms, lines_of, upload
from support.people import join
from support.proxy import Proxy
from support.waiting import wait_until
from support.world import World

RULES = "allow http GET a.test\nask http POST a.test"
MAX_TRIES = 3000

# It stops a transaction after its last write and before its commit, for as long as somebody holds lock 77.
PAUSE = """
CREATE FUNCTION pause() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN PERFORM pg_advisory_xact_lock_shared(77); RETURN NULL; END $$;
CREATE TRIGGER pause AFTER UPDATE ON logs FOR EACH ROW WHEN (new.size > old.size) EXECUTE FUNCTION pause();
CREATE TRIGGER pause AFTER INSERT ON approval_answers FOR EACH ROW EXECUTE FUNCTION pause();
"""


@contextmanager
def commits_paused(hub):
    with subprocess.Popen([PROGRAMS / "psql", "-XqAt", hub.database], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True) as session:
        print("SELECT pg_advisory_lock(77);", file=session.stdin, flush=True)
        session.stdout.readline()
        yield


def is_paused(hub, statement):
    return hub.sql(f"SELECT 1 FROM pg_stat_activity WHERE wait_event = 'advisory' AND query LIKE '%{statement}%'")


class Agent:
    """Sends its current payment again and again, also after it has gone through, with other traffic between."""

    def __init__(self, world, origin, name):
        self.proxy = Proxy(world, "", "--hold", "0", a=origin)
        self.name, self.payment = name, None
        self.tries = 0
        self.stopped = threading.Event()

    def status(self, method, path):
        with closing(self.proxy.request(method, f"http://a.test{path}", "Content-Length: 0\r\n")) as client:
            return int(client.response()[0].split()[1])

    def work(self):
        while not self.stopped.wait(0.1) and self.tries < MAX_TRIES:
            assert self.status("GET", "/") == 200
            if self.payment:
                self.status("POST", self.payment)
            self.tries += 1

    def await_more_tries(self):
        enough = self.tries + 3
        wait_until(lambda: self.tries >= enough)


def test_no_record_is_lost_or_doubled_and_no_approval_is_used_twice(binary, operator, own_postgres, origin):
    first = Hub(operator, own_postgres)
    second = first.replica()
    bob, auditor = join(first, "bob", "approver"), join(first, "ada", "auditor").at(second.url)
    first.publish(RULES)
    first.sql(PAUSE)
    paid = []

    def payments():
        return sorted(request.target for request in origin.requests if request.method == "POST")

    def ask(stage):
        """Returns the ids of the agents' new requests."""
        for agent in agents:
            agent.payment = f"/pay/{stage}/{agent.name}"
            paid.append(agent.payment)

        def ids():
            found = [each["id"] for each in inbox(bob.at(second.url)) if f"/pay/{stage}/" in each["action"]]
            return found if len(found) == len(agents) else None
        return wait_until(ids)

    def settle(ids):
        """Answers again, as a person would whose click failed."""
        for id in ids:
            wait_until(lambda: approve(bob.at(second.url), id).status_code in (200, 409))
        wait_until(lambda: len(payments()) >= len(paid))
        for agent in agents:
            agent.await_more_tries()
        assert [approve(bob.at(second.url), id).status_code for id in ids] == [409] * len(ids)
        assert payments() == sorted(paid)

    def fail_during_commits(ids, replica, fault):
        """One answer is committed, and the other is in the middle of its transaction, as an upload is."""
        with commits_paused(second):
            wait_until(lambda: is_paused(second, "UPDATE logs"))
            click = threads.submit(approve, bob.at(replica.url), ids[0])
            wait_until(lambda: is_paused(second, "approval_answers"))
            fault()
            assert click.exception() or click.result().status_code == 503

    with ExitStack() as stack:
        balancer = stack.enter_context(Balancer(first, second))
        worlds = [stack.enter_context(closing(World(binary, scratch_folder(), operator.uid))) for _ in range(2)]
        for world in worlds:
            first.login(world, owner="ann", url=balancer.url)
        agents = [Agent(world, origin, number) for number, world in enumerate(worlds)]
        threads = stack.enter_context(ThreadPoolExecutor())
        working = [threads.submit(agent.work) for agent in agents]
        for agent in agents:
            stack.callback(agent.stopped.set)

        balancer.receipts_to_lose = 2
        ids = ask("kill")
        wait_until(lambda: balancer.receipts_to_lose == 0)
        assert approve(bob, ids[1]).ok
        fail_during_commits(ids, first, first.kill)
        settle(ids)

        ids = ask("crash")
        assert approve(bob.at(second.url), ids[1]).ok
        fail_during_commits(ids, second, lambda: own_postgres.restart(signal.SIGQUIT))
        wait_until(lambda: second.get("/healthz").ok)
        settle(ids)

        for agent, work in zip(agents, working):
            agent.stopped.set()
            work.result()
            agent.proxy.stop()
        sizes = [upload(world) for world in worlds]
        assert second.sql("SELECT count(*), count(DISTINCT (log_id, seq)) FROM records") == [[str(sum(sizes))] * 2]
        for world in worlds:
            export = Download(auditor, world)
            assert export.lines == lines_of(world) and export.verify()["verified"]
            export.replay()
            assert events(world).count("approved") == events(world).count("used") == 2
        assert payments() == sorted(paid) and alarms(auditor, "all") == []
