"""The file wall while the host changes things, other runs come and go, and Postern is killed."""

import os

import pytest

from support.conversation import started_shell
from support.files import refused, repository, works
from support.world import DEADLINE

MISSING = "deny write ./deploy/prod/keys, ./release.sh\ndeny read .env"
CREATIONS = ["echo x > release.sh", "rm -f release.sh && echo x > release.sh", "mkdir -p deploy/prod/keys",
             "echo x > .env", "ln -sf a .env", "mv deploy x", "rm -r deploy"]


def test_missing_paths_cannot_be_created_and_leave_nothing_behind(each_user):
    each_user.policy(MISSING)
    refused(each_user, *CREATIONS)
    assert os.listdir(each_user.workspace) == []
    works(each_user, "mkdir -p deploy/test; touch deploy/test/a; test ! -f .env")
    assert os.listdir(each_user.workspace / "deploy") == ["test"]
    assert (each_user.workspace / "deploy").stat().st_mode & 0o7777 == 0o755


def test_a_file_in_the_way_cannot_make_room_for_a_denied_path(each_user):
    each_user.policy(MISSING)
    each_user.write("deploy", "a file")
    refused(each_user, "rm deploy")
    works(each_user, "echo more >> deploy")


def test_git_sees_no_placeholder(each_user):
    world = each_user
    world.policy(MISSING)
    repository(world, {"a": "1"})
    session = started_shell(world)
    assert session.succeeds('git add -A && test -z "$(git status --short)"')
    assert world.host("git", "status", "--short").stdout == ""


def test_no_run_loses_a_placeholder_when_another_ends(each_user):
    world = each_user
    world.policy(MISSING)
    first = started_shell(world)
    script = "! (echo x > release.sh || mkdir -p deploy/prod/keys)"
    crowd = [world.start("run", "--", "bash", "-c", script) for _ in range(12)]
    last = started_shell(world)
    first.end()
    assert [run.wait(DEADLINE) for run in crowd] == [0] * 12
    assert not any(last.succeeds(command) for command in CREATIONS)
    last.end()
    assert os.listdir(world.workspace) == []


def test_the_next_run_cleans_up_after_a_kill(each_user):
    world = each_user
    world.policy(MISSING)
    session = started_shell(world)
    session.process.kill()
    session.end()
    assert "release.sh" in os.listdir(world.workspace)
    world.policy("")
    works(world, "true")
    assert os.listdir(world.workspace) == []


def rename_over(world):
    world.write("conf/new", "secret").rename(world.workspace / "conf/key")


def move_aside(world):
    (world.workspace / "conf/key").rename(world.workspace / "conf/key~")
    world.write("conf/key", "secret")


def replace_folder(world):
    world.write("next/key", "secret")
    (world.workspace / "conf").rename(world.workspace / "old")
    (world.workspace / "next").rename(world.workspace / "conf")


@pytest.mark.parametrize("save", [rename_over, move_aside, replace_folder])
@pytest.mark.parametrize("first", ["true", "sleep 0.5"], ids=["early", "late"])
def test_a_file_that_the_host_replaces_is_covered_again(each_user, save, first):
    world = each_user
    world.policy("deny read ./conf/key")
    world.write("conf/key", "secret")
    session = started_shell(world)
    assert session.succeeds(first)
    save(world)
    session.wait_until_refused("cat conf/key")
    assert session.succeeds("test -f conf/key && touch conf/other")
    assert "conf/key was replaced" in session.end()
    assert world.records()[-1]["incidents"] == [{"kind": "covered_again", "path": str(world.workspace / "conf/key")}]


def test_a_folder_that_the_host_replaces_keeps_its_exception(world):
    world.policy("deny read ./conf except ./conf/public")
    for folder in ("conf", "new"):
        world.write(f"{folder}/key", "secret")
        world.write(f"{folder}/public", folder)
    session = started_shell(world)
    (world.workspace / "conf").rename(world.workspace / "old")
    (world.workspace / "new").rename(world.workspace / "conf")
    session.wait_until_refused("cat conf/key")
    session.wait_until_refused("! grep -q new conf/public")
    assert not session.succeeds("cat conf/key")


def test_git_still_passes_over_a_hidden_file_after_the_host_changes_its_configuration(world):
    repository(world, {".env": "secret"})
    world.policy("deny read .env")
    session = started_shell(world)
    assert world.host("git", "config", "a.b", "c").returncode == 0
    session.wait_until_refused("! git config core.checkStat")
    assert session.succeeds("git config a.b && git add -A && ! touch .git/config")


def test_credentials_that_appear_during_a_run_are_covered(each_user):
    session = started_shell(each_user)
    each_user.write(each_user.home / ".config/gh/hosts.yml", "secret")
    session.wait_until_refused("cat ~/.config/gh/hosts.yml")
    assert session.succeeds("test -d ~/.config/gh")


def test_the_run_stops_if_a_cover_cannot_be_put_back(each_user):
    world = each_user
    world.policy("deny read ./key")
    world.write("key", "secret")
    session = started_shell(world)
    (world.workspace / "new").symlink_to(world.write("elsewhere", "secret"))
    (world.workspace / "new").rename(world.workspace / "key")
    assert session.process.wait(DEADLINE) != 0
    assert "the run was stopped" in session.end()
    assert [incident["kind"] for incident in world.records()[-1]["incidents"]] == ["stopped"]
