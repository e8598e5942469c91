"""Real git through the proxy, against `git http-backend`."""

import gzip
import json
import random
import re

import pytest

from support.approvals import approve, events, pending, the_request
from support.origin import Origin
from support.replays import replayed
from support.tls import Authority, HttpsProxy
from support.world import DEADLINE

AGENT_BRANCHES = """
allow fetch git.test/acme/**
allow push git.test/acme/app to agent/**, refs/tags/agent-*
keep: deny push git.test/acme/app to agent/keep when push.delete = true because "Others build on it"
"""
UNLISTED = "(Postern: no `allow push` for this host covers this ref)"


class Forge:
    """A server with the repository acme/app, and a clone of it in the workspace."""

    def __init__(self, world, scheme, version):
        self.world, self.version = world, version
        self.authority = Authority(world)
        self.url = f"{scheme}://git.test/acme/app.git"
        self.bare = world.root / "served/acme/app.git"
        world.write(world.home / ".gitconfig",
                    "[user]\nname = Test\nemail = test@git.test\n[init]\ndefaultBranch = main\n"
                    "[core]\ncompression = 0\nfsync = none\nbigFileThreshold = 1m\n[http]\nreceivepack = true\n")
        self.local("init", "--bare", self.bare)
        self.local("init")
        self.commit()
        self.local("push", self.bare, "main")
        self.origin = self.authority.origin("git.test", respond=self.serve) if scheme == "https" else Origin(self.serve)

    def serve(self, handler, request):
        path, _, query = request.target.partition("?")
        env = {"GIT_PROJECT_ROOT": str(self.world.root / "served"), "GIT_HTTP_EXPORT_ALL": "1", "PATH_INFO": path,
               "QUERY_STRING": query, "REQUEST_METHOD": request.method,
               "CONTENT_TYPE": request.headers.get("Content-Type", ""),
               "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
               "HTTP_GIT_PROTOCOL": request.headers.get("Git-Protocol", "")}
        output = self.world.host("git", "http-backend", env=env, input=request.body, text=False).stdout
        head, _, body = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        handler.reply(body, int(headers.pop("Status", "200")[:3]), headers.items())

    def start(self, policy):
        self.proxy = HttpsProxy(self.authority, policy, git=self.origin)
        return self

    def local(self, *words):
        result = self.world.host("git", *words)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def commit(self, megabytes=0):
        self.world.write("data", random.Random(1).randbytes(1 << 20) * megabytes)
        self.local("add", "data")
        self.local("commit", "--allow-empty", "-m", "Work")

    def git(self, *words, run=None):
        settings = ("-c", f"http.proxy={self.proxy.url}", "-c", f"http.version={self.version}",
                    "-c", f"http.sslCAInfo={self.proxy.certificate}")
        return (run or self.world.host)("git", *settings, *words)

    def push(self, *words):
        result = self.git("push", self.url, *words)
        assert result.returncode == 0, result.stderr

    def refused_push(self, *words):
        """What git said. No command reached the server."""
        refs, before = self.refs(), len(self.origin.requests)
        result = self.git("push", self.url, *words)
        assert result.returncode != 0 and self.refs() == refs, result.stderr
        assert {request.body for request in self.origin.requests[before:]} <= {b"", b"0000"}
        return result.stderr

    def refs(self):
        return self.local("-C", self.bare, "for-each-ref", "--format=%(refname:short)").split()

    def judged_refs(self):
        decisions = [decision for decision, _ in self.proxy.stop() if "ref" in decision["action"]]
        replayed(self.world)
        return [f"{decision['verdict']} {decision['action']['ref']}" for decision in decisions]


def new_forge(world, scheme, version):
    forge = Forge(world, scheme, version)
    with forge.origin:
        yield forge


@pytest.fixture(params=["http HTTP/1.1", "https HTTP/1.1", "https HTTP/2"])
def each_forge(request, world):
    yield from new_forge(world, *request.param.split())


@pytest.fixture
def forge(world):
    yield from new_forge(world, "https", "HTTP/2")


def test_each_ref_is_judged_and_the_strictest_decides(each_forge):
    forge = each_forge.start(AGENT_BRANCHES)
    forge.commit()
    assert f"! [remote rejected] main -> main {UNLISTED}" in forge.refused_push("main")
    said = forge.refused_push("main:agent/a", "main")
    assert "main -> agent/a (Postern: not sent, since another ref was refused)" in said
    assert f"main -> main {UNLISTED}" in said and "remote: If it is needed, add the ref" in said
    forge.push("main:agent/a", "main:agent/b/c")
    assert forge.refs() == ["agent/a", "agent/b/c", "main"]
    assert forge.judged_refs() == ["deny refs/heads/main", "deny refs/heads/main", "allow refs/heads/agent/a",
                                   "allow refs/heads/agent/b/c"]


def test_deletions_and_tags(forge):
    forge.start(AGENT_BRANCHES).push("main:agent/keep", "main:agent/scratch")
    said = forge.refused_push(":agent/keep")
    assert "! [remote rejected] agent/keep (Postern: keep (" in said and "policy.gate:4): Others build on it)" in said
    forge.push(":agent/scratch")
    for tag in ("v1", "agent-1", "agent/tag"):
        forge.local("tag", "-am", "A tag", tag)
    assert UNLISTED in forge.refused_push("v1") and UNLISTED in forge.refused_push("agent/tag")
    forge.push("agent-1")
    assert forge.refs() == ["agent/keep", "main", "agent-1"]
    assert forge.judged_refs()[-1] == "allow refs/tags/agent-1"


def test_fetch_grants_no_push_and_no_other_repository(each_forge):
    forge = each_forge.start("allow fetch git.test/acme/app")
    assert forge.git("clone", forge.url, "copy").returncode == 0 and (forge.world.workspace / "copy/data").exists()
    assert "Postern refused" in forge.git("clone", forge.url.replace("app", "other"), "other").stderr
    assert "Postern refused" in forge.refused_push("main:agent/a")
    assert all("/acme/app.git/" in line and "upload-pack" in line for line in forge.origin.received())


def test_without_an_allow_push_refs_get_the_requests_verdict(forge):
    forge.start("allow http git.test\ndeny push git.test/** to main").commit()
    forge.push("main:anything")
    assert "! [remote rejected] main -> main (Postern: the rule at" in forge.refused_push("main")
    assert forge.judged_refs() == ["allow refs/heads/anything", "deny refs/heads/main"]


def test_a_push_from_a_shallow_clone_with_options(forge):
    forge.local("-C", forge.bare, "config", "receive.advertisePushOptions", "true")
    forge.commit()
    forge.start(AGENT_BRANCHES).push("main:agent/a")
    assert forge.git("clone", "--depth=1", "-b", "agent/a", forge.url, "copy").returncode == 0
    forge.local("-C", "copy", "commit", "--allow-empty", "-m", "More")
    assert forge.git("-C", "copy", "push", "--atomic", "-o", "note", "origin", "HEAD").returncode == 0
    assert UNLISTED in forge.git("-C", "copy", "push", "--atomic", "-o", "note", "origin", "HEAD:other").stderr
    assert "403" in forge.refused_push("-o", "merge_request.auto_merge", "main:agent/b")


def test_a_pack_larger_than_gits_buffer_is_refused_in_gits_words(each_forge):
    forge = each_forge.start(AGENT_BRANCHES)
    forge.commit(megabytes=3)
    assert UNLISTED in forge.refused_push("main")
    forge.push("main:agent/a")


@pytest.mark.unsanitized("memory cannot be measured")
def test_a_200_mb_pack_is_streamed(forge):
    forge.start(AGENT_BRANCHES).push("main:agent/small")
    before = forge.proxy.peak_megabytes()
    forge.commit(megabytes=200)
    forge.push("main:agent/large")
    assert len(forge.origin.requests[-1].body) > 200e6 and "agent/large" in forge.refs()
    assert forge.proxy.peak_megabytes() - before < 10


def test_other_spellings_of_a_push_are_judged_or_refused(forge):
    def deletion(ref):
        line = f"{forge.local('rev-parse', 'main').strip()} {'0' * 40} {ref}".encode()
        return b"%04x%s0000" % (len(line) + 4, line)

    def send(body, *flags, path="git-receive-pack"):
        return forge.proxy.curl("--data-binary", f"@{forge.world.write('body', body)}", "-w", "%{http_code}", *flags,
                                "-HContent-Type: application/x-git-receive-pack-request", f"{forge.url}/{path}").stdout

    forge.start(AGENT_BRANCHES + "allow http git.test").push("main:agent/a")
    before = len(forge.origin.requests)
    main = deletion("refs/heads/main")
    for path in ("git-receive-pac%6b", "git-receive-pack/", "git-receive-pack;x", "GIT-RECEIVE-PACK"):
        assert "covers this ref" in send(main, path=path), path
    assert "covers this ref" in send(gzip.compress(main), "-HContent-Encoding: gzip")
    assert "covers this ref" in send(main, "-XPUT", "-HX-HTTP-Method-Override: POST")
    for body in (main[:-4], b"0000" + main, deletion("refs/heads/agent/../main")):
        assert "the push cannot be read" in send(body)
    assert len(forge.origin.requests) == before
    assert send(gzip.compress(deletion("refs/heads/agent/a")), "-HContent-Encoding: gzip") == "200"
    assert forge.refs() == ["main"] and forge.judged_refs()[-1] == "allow refs/heads/agent/a"


def test_git_in_a_run_needs_no_set_up(forge):
    forge.world.policy(AGENT_BRANCHES)
    forge.commit()
    result = forge.world.shell(f"git push {forge.url} main:agent/a && git push {forge.url} main",
                               "--map", f"git.test={forge.origin.url}", env=forge.authority.env)
    assert UNLISTED in result.stderr and forge.refs() == ["agent/a", "main"]
    replayed(forge.world)


def test_one_approval_covers_all_refs_of_a_push(each_forge):
    world = each_forge.world
    forge = each_forge.start(AGENT_BRANCHES + "ask push git.test/acme/app to main, release/*\nset hold = 10m")
    forge.commit(megabytes=2)
    assert UNLISTED in forge.refused_push("main", "main:other") and not pending(world)

    pushing = forge.git("push", forge.url, "main", "main:agent/a", run=world.spawn)
    assert world.postern("deny", the_request(world)["id"], "--reason", "Not today").returncode == 0
    said = pushing.communicate(timeout=DEADLINE)[1]
    assert re.search(r"! \[remote rejected\] main -> main \(Postern: denied by .*Not today", said), said
    assert "agent/a (Postern: not sent" in said and forge.refs() == ["main"]

    pushing = forge.git("push", forge.url, "main:agent/a", "main", "main:release/1", run=world.spawn)
    shown = json.dumps(the_request(world))
    assert "refs/heads/main" in shown and "refs/heads/release/1" in shown and forge.refs() == ["main"]
    approve(world)
    assert pushing.wait(DEADLINE) == 0 and forge.refs() == ["agent/a", "main", "release/1"]
    assert forge.judged_refs()[-3:] == ["ask refs/heads/main", "ask refs/heads/release/1", "allow refs/heads/agent/a"]
    assert events(world) == ["requested", "denied", "requested", "approved", "used"]
    assert_no_outcome_is_unknown(world)


def assert_no_outcome_is_unknown(world):
    assert sum("same_as" in record for record in world.records()) == 2
    assert json.loads(world.postern("audit", "verify", "--json").stdout)["unknown_outcomes"]["decisions"] == []


def test_each_ref_of_a_push_gets_an_outcome(forge):
    forge.start(AGENT_BRANCHES).commit()
    forge.push("main:agent/a", "main:agent/b", "main:agent/c")
    assert len(forge.judged_refs()) == 3
    assert_no_outcome_is_unknown(forge.world)


def test_a_push_that_could_not_wait_goes_on_when_it_is_tried_again(forge):
    forge.start("ask push git.test/acme/app to main\nset hold = 0s").commit()
    assert "main -> main (Postern: waiting for approval" in forge.refused_push("main")
    approve(forge.world)
    forge.push("main")
    assert forge.judged_refs() == ["ask refs/heads/main"] * 2
