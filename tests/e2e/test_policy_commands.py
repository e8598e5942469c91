"""postern check, show, init and trust, and policy files as people save them."""

import json
import os
import re
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[2]
POLICY = """postern 1
allow http api.test
keep: deny http DELETE api.test/repos/*
  because "Only people delete"
ask exec "git push" with -f
"""


def verdict(world, *query):
    return json.loads(world.postern("check", "--json", *query).stdout)["verdict"]


def test_check_exits_with_the_verdict_and_names_the_rule(world):
    world.write("p.gate", POLICY)
    check = ("check", "--policy", "p.gate")
    assert world.postern(*check, "http", "GET", "https://api.test/repos/a").returncode == 0
    assert world.postern(*check, "exec", "git", "push", "-f", "--json").returncode == 3

    denied = world.postern(*check, "http", "DELETE", "https://api.test/repos/a")
    assert denied.returncode == 1
    assert "keep (p.gate:3)" in denied.stdout and "Only people delete" in denied.stdout

    answer = json.loads(world.postern(*check, "http", "DELETE", "https://api.test/repos/a", "--json").stdout)
    assert (answer["verdict"], answer["unsure"]) == ("deny", False)
    assert [(r["name"], r["file"], r["line"], r["reason"]) for r in answer["rules"]] == [
        ("keep", "p.gate", 3, "Only people delete")]


@pytest.mark.parametrize("query, says", [
    ("", "no query"), ("conect a:1", "did you mean `connect`?"), ("connect a.test", "has no port"),
    ("http https://a.test", "http METHOD URL"), ("read a given colour = red", "not a field"),
    ("--nonsense read a", "--nonsense")])
def test_a_bad_query_is_explained(world, query, says):
    result = world.postern("check", *query.split())
    assert (result.returncode, result.stdout) == (2, "")
    assert says in result.stderr


@pytest.mark.parametrize("query", ["connect a.test:22", "http GET http://a.test:81/x", "write ~/a,b", "read ~/.npmrc"])
def test_the_rule_that_a_refusal_suggests_works(world, query):
    refused = world.postern("check", *query.split())
    assert refused.returncode == 1
    world.policy(re.search("add to the policy: (.*)", refused.stdout)[1])
    assert verdict(world, *query.split()) == "allow"


def test_check_follows_real_links_and_keeps_text_as_text(world):
    world.policy("deny read .env")
    (world.workspace / "li\x1bnk").symlink_to(".env")
    result = world.postern("check", "read", "li\x1bnk")
    assert result.returncode == 1
    assert "\x1b" not in result.stdout and f"leads to {world.workspace}/.env" in result.stdout


@pytest.mark.parametrize("saved", [
    POLICY.replace("\n", "\r\n"), "\ufeff" + POLICY, POLICY.replace("  ", "\t").replace(" http ", "\thttp\t"),
    POLICY.rstrip(), POLICY.replace("\n", " \n\n"), POLICY.replace("api.test", "API.Test")])
def test_a_policy_as_people_save_it_has_the_same_digest(world, saved):
    world.write("clean.gate", POLICY)
    world.write("saved.gate", saved)
    digests = {json.loads(world.postern("show", "--json", "--rules", name).stdout)["policy"]
               for name in ("clean.gate", "saved.gate")}
    assert len(digests) == 1


@pytest.mark.parametrize("content, says", [
    (b"deny read a\ndeny read \xff\n", "p.gate:2:11: error: invalid UTF-8"),
    (b"#" * (16 * 2**20 + 1), "p.gate: error: this policy and its includes are over the limit of 16 MiB"),
    (b'include "q.gate"\n', "q.gate:1:9: error: these includes form a cycle: p.gate -> q.gate -> ./p.gate"),
    (b'include "pipe"\n', "not a regular file"),
], ids=["utf-8", "size", "cycle", "pipe"])
def test_a_bad_policy_names_the_place_and_nothing_runs(world, content, says):
    world.write("p.gate", content)
    world.write("q.gate", 'include "./p.gate"\n')
    os.mkfifo(world.workspace / "pipe")
    checked = world.postern("check", "--policy", "p.gate", "read", "a")
    ran = world.postern("run", "--policy", "p.gate", "--", "touch", "ran")
    assert (checked.returncode, ran.returncode) == (2, 125)
    assert says in checked.stderr and says in ran.stderr
    assert not (world.workspace / "ran").exists()


def test_show_gives_each_rules_origin_and_what_enforces_it(world):
    file = world.policy("allow connect a.test\ndeny read .env\nset hold = 90s\nwaive std:credentials for ~/.npmrc\n")
    shown = json.loads(world.postern("show", "--json").stdout)
    assert [(rule["file"], rule["line"], rule["layer"], rule["enforced_by"]) for rule in shown["rules"][-2:]] == [
        (str(file), 1, "user", "proxy"), (str(file), 2, "user", "sandbox")]
    assert shown["rules"][0]["waivers"][0]["line"] == 4
    assert shown["settings"]["hold"]["value"] == "90s"
    assert f"{file}:1, user layer; enforced by the proxy" in world.postern("show").stdout


@pytest.mark.parametrize("statement", ['set network.ca = ["a.test=/no/such/ca.pem"]'])
def test_run_refuses_what_it_cannot_enforce(world, statement):
    world.policy("allow connect b.test\n" + statement)
    result = world.postern("run", "--", "touch", "ran")
    assert result.returncode == 125
    assert f"policy.gate:2: {statement}" in result.stderr
    assert not (world.workspace / "ran").exists()
    assert "stops `postern run`" in world.postern("show").stdout


def test_a_projects_policy_allows_only_while_it_is_trusted_as_it_is(world):
    assert world.postern("init").returncode == 0
    assert world.postern("check", "read", ".env").stderr == ""
    assert verdict(world, "read", ".env") == "deny"

    file = world.workspace / ".postern/policy.gate"
    edited = file.read_text() + 'list hosts = file "hosts.txt"\nallow connect @hosts\n'
    file.write_text(edited)
    world.write(".postern/hosts.txt", "a.test\n")
    untrusted = world.postern("check", "connect", "a.test:1")
    assert untrusted.returncode == 1 and "postern trust" in untrusted.stderr
    assert verdict(world, "read", ".env") == "deny"

    assert world.postern("trust").returncode == 0
    assert verdict(world, "connect", "a.test:1") == "allow"
    world.write(".postern/hosts.txt", "a.test\nb.test\n")
    assert verdict(world, "connect", "a.test:1") == "deny"

    assert world.postern("init").returncode == 2
    assert file.read_text() == edited


def test_init_trusts_nothing_that_came_with_the_project(world):
    world.write(".postern/settings.json", '{"sandbox": {"network": {"allowedDomains": ["a.test"]}}}')
    result = world.postern("init")
    assert result.returncode == 2 and "settings.json is already there" in result.stderr
    assert verdict(world, "connect", "a.test:443") == "deny"
    assert os.listdir(world.workspace / ".postern") == ["settings.json"]
    assert world.postern("trust").returncode == 0 and verdict(world, "connect", "a.test:443") == "allow"


def test_trust_lists_all_that_it_puts_in_force(world):
    statements = ["waive std:credentials for ~/.ssh", "set env.inherit = true", "allow connect a.test"]
    world.write(".postern/policy.gate", "\n".join(["postern 1", *statements]))
    assert [line.strip() for line in world.postern("trust").stdout.splitlines()[1:]] == statements


def test_trust_lapses_when_two_links_swap_their_targets(world):
    def link(**targets):
        for name, target in targets.items():
            (world.workspace / ".postern" / name).unlink(missing_ok=True)
            (world.workspace / ".postern" / name).symlink_to(world.write(f".postern/{target}", f"{target}.test"))

    world.write(".postern/policy.gate",
                'list ok = file "ok"\nlist no = file "no"\nallow connect @ok\ndeny connect @no')
    link(ok="good", no="bad")
    assert world.postern("trust").returncode == 0 and verdict(world, "connect", "good.test:1") == "allow"
    link(ok="bad", no="good")
    assert verdict(world, "connect", "bad.test:1") == "deny"


@pytest.mark.parametrize("statement, says", [("deny http a.test when body.n > 1e999999999999999", "not a number"),
                                             ("--observe: allow connect a.test", "cannot start with `-`")])
def test_a_policy_that_the_log_would_misread_does_not_load(world, statement, says):
    world.policy(statement)
    result = world.postern("show")
    assert result.returncode == 2 and says in result.stderr


@pytest.mark.parametrize("command", ["check read x", "show --for-agent", "proxy --print-ca"])
def test_output_that_cannot_be_written_is_an_error(world, command):
    result = world.host("sh", "-c", f'"$0" {command} > /dev/full', world.binary)
    assert result.returncode != 0 and "No space left" in result.stderr


def test_short_flags_can_be_joined(world):
    assert world.postern("run", "-qc", "echo ran").stdout == "ran\n"


def test_an_untrusted_project_cannot_make_postern_quote_a_file_outside_it(world):
    world.write(world.home / "outside.gate", "allow connect the-secret.test")
    world.write(".postern/policy.gate", 'include "link"')
    (world.workspace / ".postern/link").symlink_to(world.home / "outside.gate")
    result = world.postern("show")
    assert result.returncode == 2 and "outside the workspace" in result.stderr
    assert "the-secret" not in result.stdout + result.stderr
    assert world.postern("trust").returncode == 0
    assert verdict(world, "connect", "the-secret.test:1") == "allow"


def test_the_demo_shows_the_whole_job(world):
    result = world.host(PROJECT / "examples/demo.sh", world.binary)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "hello from the origin" in result.stdout and "Nothing leaves for paste sites" in result.stdout
    assert "hunter2" not in result.stdout


@pytest.mark.parametrize("source, include, is_allowed", [
    ("policy/a.cpp", '"grammar/text/text.h"', True), ("policy/a.cpp", '"sandbox/os/fd.h"', False),
    ("audit/a.h", "<grammar/text/text.h>", False), ("audit/store/a.cpp", "<lmdb.h>", True),
    ("audit/tree/a.cpp", "<lmdb.h>", False)])
def test_the_build_keeps_includes_pointing_one_way(world, source, include, is_allowed):
    world.write(source, f"#include {include}\n")
    result = world.host("cmake", f"-DROOT={world.workspace}", f"-DLIBRARY={source.split('/')[0]}", "-P",
                        PROJECT / "cmake/check_includes.cmake")
    assert (result.returncode == 0) == is_allowed, result.stderr
