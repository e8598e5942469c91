"""postern mcp on a gate of a hub."""

import json

from support.hub import sync
from support.hub_approvals import approve, await_request, confirm, shown_code
from support.hub_evidence import await_senders, await_uploaded, search
from support.mcp import Mcp
from support.people import join
from support.replays import replayed
from support.world import DEADLINE


def test_no_call_is_served_until_a_person_confirms_the_run(hub, world):
    ann = join(hub, "ann", "auditor")
    hub.login(world, owner=None)
    server = world.start("mcp")
    params = {"name": "write", "arguments": {"path": "made", "content": "text"}}
    print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}), file=server.stdin)
    server.stdin.flush()
    code = shown_code(server)[1]
    assert not (world.workspace / "made").exists()
    assert confirm(ann, code).ok
    assert not json.loads(server.communicate(timeout=DEADLINE)[0])["result"]["isError"]
    assert world.records()[0]["hub"]["confirmed_by"] == "ann" and (world.workspace / "made").exists()
    await_uploaded(ann, world)
    await_senders(world)


def test_the_hub_rules_approves_and_keeps_the_calls(hub, world):
    ann, bob = join(hub, "ann", "auditor"), join(hub, "bob", "approver")
    hub.publish("ask exec touch")
    hub.login(world)
    with Mcp(world) as mcp:
        call = mcp.begin("run", command="touch made")
        assert approve(bob, await_request(bob)["id"]).ok
        assert mcp.finish(call)["exit_code"] == 0

        hub.publish('deny exec uname because "The fleet says so"')
        sync(world)
        answer = mcp.run("uname")
        assert answer["outcome"] == "refused" and "The fleet says so" in answer["notice"]

        assert mcp.run("kill -9 $PPID; sleep 1000")["outcome"] == "unknown"
        assert mcp.run("uname")["outcome"] == "refused" and mcp.output("ls") == "made\n"
    await_uploaded(ann, world)
    await_senders(world)
    assert "touch made" in json.dumps(search(ann))
    assert len(replayed(world)["approved"]) == 1
