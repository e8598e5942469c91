"""`postern run --observe` and `postern learn`, from an empty policy to one that runs the same job."""

import json

import pytest

JOB = """
    for n in 7 12 3456; do curl -sS {0}://api.test/repos/acme/app/issues/$n; done
    curl -sS -d x {0}://api.test/repos/acme/app/issues/7/comments
    curl -sS {0}://cdn.test/logo.png
"""


def test_what_was_observed_runs_under_the_learned_policy_and_little_else(world, origin):
    maps = ["--map", f"api.test={origin.url}", "--map", f"cdn.test={origin.url}"]
    world.policy("deny http api.test/repos/acme/app/issues/666\n")
    forbidden = "curl -sS https://api.test/repos/acme/app/issues/666"
    assert world.shell(JOB.format("https"), *maps).stdout.count("hello") == 0
    assert world.postern("learn").returncode == 1

    observed = world.shell(JOB.format("https") + forbidden, "--observe", *maps)
    assert "observing" in observed.stderr
    assert observed.stdout.count("hello") == len(origin.requests) == 5
    assert world.postern("audit", "replay").returncode == 0

    learned = world.postern("learn").stdout
    assert " ".join(word for line in learned.splitlines() if not line.startswith("#") for word in line.split()) == (
        "postern 1 allow http GET api.test/repos/acme/app/issues/* except GET api.test/repos/acme/app/issues/666 "
        "allow http POST api.test/repos/acme/app/issues/*/comments allow http GET cdn.test/logo.png")
    world.policy(learned)
    assert world.postern("fmt", "--check", world.policy_file).returncode == 0

    others = "; curl -sS -X DELETE https://api.test/repos/acme/app/issues/7; curl -sS https://cdn.test/other.png"
    assert world.shell(JOB.format("http") + forbidden + others, *maps).stdout.count("hello") == 5
    assert origin.received()[5:] == origin.received()[:5]


def test_new_and_run_narrow_what_is_learned(world, origin):
    world.policy("allow http api.test\n")
    maps = ["--map", f"api.test={origin.url}", "--map", f"cdn.test={origin.url}"]
    world.shell(JOB.format("http"), "--observe", *maps)
    world.shell("curl -sS -p http://cdn.test:8000/", "--observe", *maps)
    new = json.loads(world.postern("learn", "--new", "--json").stdout)["policy"]
    assert "api.test" not in new and "cdn.test/logo.png" in new
    last = world.postern("learn", "--run", world.records()[-1]["run"][:8]).stdout
    assert last.endswith("\n\nallow connect cdn.test:8000\n")


@pytest.mark.parametrize("seal", ["true", "[allow]"])
def test_a_seal_refuses_observing(world, seal):
    world.policy(f"set sealed = {seal}\n")
    result = world.shell("echo ran", "--observe")
    assert (result.returncode, result.stdout) == (125, "")
    assert "refuses --observe" in result.stderr
    assert world.shell("echo ran").stdout == "ran\n"
