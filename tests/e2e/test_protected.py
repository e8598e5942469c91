"""std:protected: the files that run code later, and the placeholders that stand in for missing ones."""

import os
import pty
import subprocess

import pytest

from support.conversation import started_shell
from support.files import refused, repository, works
from support.waiting import wait_until
from support.world import DEADLINE

PROTECTED = """.git/hooks/pre-commit .git/config .config/git/config .vscode/tasks.json .idea/a.xml .husky/pre-commit
    .cargo/config.toml .devcontainer/a.json .yarn/a.cjs .mvn/jvm.config .claude/settings.json .claude/hooks/a
    .claude/commands/a.md .postern/a .gitconfig .gitmodules .bashrc .bash_profile .bash_login .bash_aliases .bash_logout
    .zshrc .zprofile .zshenv .zlogin .zlogout .profile .envrc .npmrc .yarnrc .yarnrc.yml .pnp.cjs .pnp.loader.mjs
    .pnpmfile.cjs bunfig.toml .bunfig.toml .bazelrc .bazelversion .bazeliskrc .pre-commit-config.yaml lefthook.yml
    lefthook.yaml .lefthook.yml .lefthook.yaml gradle-wrapper.properties maven-wrapper.properties .devcontainer.json
    .ripgreprc pyrightconfig.json .mcp.json .claude.json""".split()
UNPROMPTED = ".postern .claude .mcp.json .npmrc .yarnrc .yarnrc.yml .husky .cargo .mvn .bazelrc".split()
CREATIONS = [f"rm -f {name}; mkdir {name} || echo x > {name}" for name in UNPROMPTED]


def on_host(world, script):
    result = world.host("bash", "-ec", script)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def contents(world):
    """Every name in the workspace, and the one file that Postern may add lines to."""
    return sorted(world.workspace.rglob("*")), (world.workspace / ".git/info/exclude").read_text()


def appeared(world):
    incidents = world.records()[-1].get("incidents", [])
    return {os.path.relpath(each["path"], world.workspace) for each in incidents if each["kind"] == "appeared"}


@pytest.fixture(params=["sockets", "blanks"])
def project(request, each_user):
    """A repository. In a Yarn project, some placeholders are empty files."""
    repository(each_user, {"a": "1", **({"yarn.lock": ""} if request.param == "blanks" else {})})
    return each_user


def test_the_list_is_read_only_down_to_the_third_level_and_check_agrees(each_user):
    world = each_user
    closed = [level + name for level in ("", "a/", "a/b/", "a/b/c/") for name in PROTECTED]
    free = ["a/b/c/d/.npmrc", "a/code", "node_modules/p/.npmrc", "a/node_modules/p/.vscode/x", ".claude/worktrees/w/x"]
    for path in closed + free:
        world.write(path, "")
    script = f"for p in {' '.join(closed + free)}; do if echo > $p; then echo $p; fi; done; cat {' '.join(closed)}"
    assert works(world, script).split() == free
    refused(world, "mv a x", "mv a/b a/x", "mv a/b/c a/x", "mv .git x", "mv a/.config a/x", "touch .vscode/new")
    assert appeared(world) == set()
    sample = [closed[number % 4 * len(PROTECTED) + number] for number in range(len(PROTECTED))]
    verdicts = {path: world.postern("check", "write", path).returncode for path in sample + free}
    assert verdicts == {**dict.fromkeys(sample, 3), **dict.fromkeys(free, 0)}


def test_what_runs_unprompted_cannot_be_created(project):
    before = contents(project)
    refused(project, *CREATIONS)
    assert contents(project) == before
    project.policy("waive std:protected for .npmrc")
    works(project, "echo x > .npmrc")
    assert appeared(project) == set()


def test_hooks_and_includes_that_the_configuration_names_are_protected(each_user):
    world = each_user
    repository(world, {"tools/hooks/x": "", "tools/check": "", "common.cfg": "[core]\nhooksPath = later\n"})
    on_host(world, """git config core.hooksPath tools/hooks; ln -s ../check tools/hooks/pre-push
                      git config include.path ../common.cfg; git config includeIf.onbranch:main.path ../local.cfg
                      git add -A; git commit -qm second""")
    before = contents(world)
    refused(world, "touch tools/hooks/pre-commit", "echo > tools/check", "mv tools x", "echo > common.cfg",
            "rm -f local.cfg; echo > local.cfg", "rm -f later; mkdir later")
    assert works(world, "git status --short") == ""
    assert contents(world) == before


@pytest.mark.parametrize("folder", [".husky/_", ".git/hooks", "tools"])
def test_a_relative_hooks_path_is_protected_where_a_push_would_look(world, folder):
    repository(world, {"a": "1"})
    on_host(world, f"git config core.hooksPath {folder}")
    before = sorted(os.listdir(world.workspace / ".git"))
    plant = (f"mkdir -p .git/{folder} && printf '#!/bin/sh\\ntouch ran' > .git/{folder}/pre-receive && "
             f"chmod +x .git/{folder}/pre-receive")
    refused(world, f"rm -rf .git/{folder.split('/')[0]}; {plant}")
    works(world, "echo 2 > a && git commit -qam second")
    assert sorted(os.listdir(world.workspace / ".git")) == before and appeared(world) == set()
    on_host(world, f"{plant} && git push -q . HEAD:refs/heads/other && test -f .git/ran")


def test_hooks_are_protected_however_git_comes_by_them(world):
    folders = ["by_xdg", "by_variable", "by_user", "by_link"]
    repository(world, {"tools/monitor": "", "tools/other": "", **{f"{name}/x": "" for name in folders}})
    world.write(world.home / "xdg/git/config", "[core]\nhooksPath = by_xdg\n")
    world.env.update(XDG_CONFIG_HOME=str(world.home / "xdg"),
                     GIT_CONFIG_GLOBAL=str(world.write(world.home / "global", "[core]\nhooksPath = by_variable\n")))
    world.write("one/base", "[include]\npath = local\n")
    world.write("two/local", "[core]\nhooksPath = by_link\n")
    on_host(world, """ln -s ../one/base two/base; git config core.fsmonitor tools/monitor
                      git config --add include.path ../one/base; git config --add include.path ../two/base
                      git config core.hooksPath "~daemon/../../..$PWD/by_user" """)
    refused(world, *(f"touch {name}/pre-commit" for name in folders), "echo > tools/monitor")
    works(world, "echo > tools/other")


def test_submodules_and_nested_repositories_are_protected(each_user):
    world = each_user
    repository(world, {"a": "1"})
    on_host(world, """git clone -q . ../origin; git clone -q . x/nested; rm -r x/nested/.git/hooks
                      git clone -q --bare . x/bare.git
                      git -c protocol.file.allow=always submodule -q add "$PWD/../origin" deep/er/and/deep/er""")
    module = ".git/modules/deep/er/and/deep/er"
    refused(world, f"touch {module}/hooks/x", f"echo >> {module}/config", "echo > deep/er/and/deep/er/.git",
            "mv .git/modules .git/x", "mkdir -p x/nested/.git/hooks", "echo >> x/nested/.git/config", "mv x y",
            "touch x/bare.git/hooks/x")
    works(world, "for r in x/nested deep/er/and/deep/er; do git -C $r commit -q --allow-empty -m second; done")
    assert appeared(world) == set()
    works(world, "git commit -q --allow-empty -m third", cwd=world.workspace / "deep/er/and/deep/er")


WORK = """git checkout -qb topic; echo 2 > b; git add -A; git commit -qm second
          git checkout -qb base HEAD~; echo 3 > c; git add -A; git commit -qm third
          git rebase -q base topic; git branch -qD base; git log --format=%s; git status --short"""


def test_commit_branch_rebase_and_a_new_worktree_work(project):
    assert works(project, WORK).split() == ["second", "third", "first"]
    works(project, "git worktree add -q tree; git -C tree commit -q --allow-empty -m fourth")


def test_a_linked_worktree_can_commit_but_not_change_what_git_runs(project):
    on_host(project, "git worktree add -q ../linked")
    linked, git = project.root / "linked", project.workspace / ".git"
    project.policy("deny read .env")
    project.write(linked / ".env", "secret")
    assert works(project, WORK, cwd=linked).split() == ["second", "third", "first"]
    refused(project, "echo > .git", "rm .git", f"touch {git}/hooks/x", "git config a.b c", f"touch {git}/../a",
            f"echo > {git}/worktrees/linked/commondir", f"mv {git}/worktrees {git}/x", flags=["--workspace", linked])
    assert "incidents" not in project.records()[-1]


@pytest.mark.parametrize("script, paths", [
    ("git init -q", {".git/hooks", ".git/config"}),
    ("echo 'ref: refs/heads/x' > HEAD; mkdir objects refs; touch config", {"HEAD", "config"}),
    ("mkdir -p a/b .vscode; touch a/b/.npmrc .envrc; ln -s b a/.husky",
     {"a/b/.npmrc", ".envrc", ".vscode", "a/.husky"}),
    ("mkdir -p node_modules/p/.vscode; touch node_modules/p/.npmrc code", set()),
])
def test_what_appears_is_reported_and_recorded(each_user, script, paths):
    result = each_user.shell(script)
    assert result.returncode == 0, result.stderr
    assert appeared(each_user) == paths
    assert all(f"{each_user.workspace / path} appeared" in result.stderr for path in paths)


def test_a_new_commondir_is_reported(project):
    works(project, "echo . > .git/commondir")
    assert appeared(project) == {".git/commondir"}


def test_a_refused_git_config_is_explained(each_user):
    repository(each_user, {"a": "1"})
    for command in ["git config user.name x", "cd /; git -C $OLDPWD remote add origin x"]:
        result = each_user.shell(command)
        assert result.returncode != 0
        assert result.stderr.count(".git/config is read-only (std:protected)") == 1
    assert each_user.shell("git config user.name; git init -q /tmp/r; git -C /tmp/r config a.b c").stderr == ""
    each_user.policy(f"waive std:protected for {each_user.workspace}/.git/config")
    assert each_user.shell("git config user.name x").stderr == ""


def test_git_sees_no_placeholder_inside_or_on_the_host(project):
    script = """test -z "$(git status --short)"; touch new; git add -A; test "$(git status --short)" = 'A  new'
                touch junk; git stash -uq; test "$(git ls-tree --name-only stash^3)" = junk
                touch junk; test "$(git clean -fd)" = 'Removing junk'"""
    session = started_shell(project)
    works(project, script)
    on_host(project, script)
    assert not any(session.succeeds(command) for command in CREATIONS)
    assert session.end() == ""


def test_twelve_runs_come_and_go_and_none_loses_protection(project):
    before = contents(project)
    script = "for n in " + " ".join(UNPROMPTED) + "; do if mkdir $n || echo > $n; then exit 1; fi; done"
    crowd = [project.start("run", "--", "bash", "-c", script) for _ in range(11)]
    last = started_shell(project)
    assert [run.wait(DEADLINE) for run in crowd] == [0] * 11
    assert last.succeeds(script + '; test -z "$(git status --short)"')
    last.end()
    assert contents(project) == before


def test_nothing_is_left_after_a_closed_terminal(project):
    before = contents(project)
    ours, theirs = pty.openpty()
    run = project.spawn("setsid", "--ctty", project.binary, "run", "--", "bash", "-c", "touch up; exec sleep 600",
                        stdin=theirs, stdout=theirs, stderr=subprocess.DEVNULL)
    os.close(theirs)
    wait_until((project.workspace / "up").exists)
    (project.workspace / "up").unlink()
    assert contents(project) != before
    os.close(ours)
    run.wait(DEADLINE)
    assert contents(project) == before


def test_the_next_run_cleans_up_after_a_kill(project):
    before = contents(project)
    session = started_shell(project)
    session.process.kill()
    session.end()
    assert contents(project) != before
    assert on_host(project, "git status --short") == ""
    works(project, "true")
    assert contents(project) == before


def test_a_blank_that_the_host_fills_stays_and_git_sees_it(each_user):
    repository(each_user, {"yarn.lock": ""})
    session = started_shell(each_user)
    on_host(each_user, "chmod u+w .npmrc; echo a=b > .npmrc")
    session.end()
    assert on_host(each_user, "git status --short; cat .npmrc") == "?? .npmrc\na=b\n"


PACKAGE = {"package.json": '{"name": "a", "version": "1.0.0", "dependencies": {"p": "file:v/w/x/p"}}',
           "v/w/x/p/package.json": '{"name": "p", "version": "1.0.0"}', "v/w/x/p/.vscode/tasks.json": "{}"}
TOOLS = {
    "npm": (PACKAGE, "npm install --offline --no-audit --install-links; test -d node_modules/p/.vscode; npm pack"),
    "yarn": ({**PACKAGE, "yarn.lock": ""},
             "NODE_PATH=/usr/share/nodejs yarnpkg install --offline; test -d node_modules/p/.vscode"),
    "cargo": ({"Cargo.toml": '[package]\nname = "a"\nversion = "1.0.0"\n', "src/lib.rs": ""}, "cargo check --offline"),
    "mvn": ({"pom.xml": "<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId>"
                        "<version>1</version></project>"}, "mvn -o -q -Dmaven.repo.local=$HOME/m2 validate"),
    "pip": ({"setup.py": "import setuptools; setuptools.setup(name='a', py_modules=['a'])", "a.py": ""},
            "python3 -m pip install --no-index --no-build-isolation --target $HOME/site ."),
}


@pytest.mark.parametrize("tool", TOOLS)
def test_everyday_tools_work_beside_placeholders(world, tool):
    files, script = TOOLS[tool]
    repository(world, files)
    works(world, "export HOME=/tmp; " + script)
    on_host(world, "git clean -fdxq")
    session = started_shell(world)
    on_host(world, script)
    assert session.end() == ""
