"""What only containers have. The conformance suite has the rest."""

import json
import os
import re
import secrets
import shutil
import signal
import socket
import urllib.request
from pathlib import Path

import pytest

from support.containers import IMAGE, PODMAN, build_image, limits, podman, share_store
from support.conversation import Conversation
from support.hooks import hook_records, message
from support.mcp import Mcp
from support.terminal import Terminal
from support.waiting import descendants_of, processes_mentioning, state_of, wait_until
from support.world import DEADLINE, ORDINARY_UID, World

FRESH = ("--backend", "container", "--image", IMAGE)


@pytest.fixture(scope="module")
def image():
    build_image()


@pytest.fixture(autouse=True)
def store(image, world):
    share_store(world)


@pytest.fixture
def start_container():
    """Starts one as its owner would, and returns its name."""
    names = []

    def start(*options, network="none", verb=("run", "--detach")):
        names.append(f"postern-test-{secrets.token_hex(6)}")
        podman(*verb, f"--name={names[-1]}", f"--network={network}", *limits(), *options, IMAGE, "sleep", "1000")
        return names[-1]

    yield start
    podman("rm", "--force", "--time=0", *names, check=False)


def refusal(world, *flags, **env):
    result = world.postern("run", *flags, "--", "touch", "ran", env=env)
    assert result.returncode == 125 and not (world.workspace / "ran").exists(), result.stderr
    return result.stderr


def container_of(shell):
    """Its name is on the client's command line."""
    lines = (Path(f"/proc/{pid}/cmdline").read_text() for pid in descendants_of(shell.process.pid))
    return next(match[1] for line in lines if (match := re.search(r"--name=(postern-\w+)", line)))


def exists(name):
    return podman("container", "exists", name, check=False).returncode == 0


def test_a_new_container_is_locked_down_and_sized_and_then_removed(world):
    shell = Conversation(world, *FRESH, "--user", "root", "--cpus", "1", "--memory", "64")
    assert shell.ask("cat /etc/postern-test; echo $FROM_IMAGE").split("\n") == ["from the image", "yes"]
    status = dict(line.split() for line in shell.ask("grep -E '^(Cap|NoNewPrivs)' /proc/self/status").splitlines())
    assert status.pop("NoNewPrivs:") == "1" and set(status.values()) == {"0" * 16}
    assert "not permitted" in shell.ask("unshare --user true")
    assert shell.ask(f"test -e {world.home} || echo absent") == "absent"

    def limit(*names):
        return shell.ask(f"cd /sys/fs/cgroup; cat {' '.join(names)} 2>/dev/null; cd /workspace").split()[0]

    assert limit("pids.max", "pids/pids.max") == "1024" == shell.ask("ulimit -Hu")
    assert limit("memory.max", "memory/memory.limit_in_bytes") == str(64 << 20)
    assert limit("cpu.max", "cpu/cpu.cfs_quota_us") == "100000"

    name = container_of(shell)
    assert exists(name)
    shell.process.stdin.close()
    assert shell.process.wait(DEADLINE) == 0
    assert not exists(name) and not list(world.state.glob("*.door"))


def test_a_new_container_runs_out_of_processes(world):
    script = 'n=0; trap "echo \\$n" EXIT; while [ $n -lt 2000 ]; do sleep 600 >/dev/null 2>&1 & n=$((n + 1)); done'
    result = world.postern("run", *FRESH, "--", "sh", "-c", script)
    assert 1000 < int(result.stdout) < 1024 and "fork" in result.stderr


def test_a_killed_run_leaves_no_container(world):
    shell = Conversation(world, *FRESH)
    assert shell.ask("echo ready") == "ready"
    name = container_of(shell)
    shell.process.kill()
    wait_until(lambda: not exists(name))


def test_a_container_that_is_removed_from_outside_ends_the_run(world):
    shell = Conversation(world, *FRESH)
    assert shell.ask("echo ready") == "ready"
    podman("kill", container_of(shell))
    assert shell.process.wait(DEADLINE) == 125
    assert "ended before the command did" in shell.process.stderr.read()


def test_an_interrupted_start_runs_nothing(world):
    slow = world.write(world.root / "bin/podman", f"""#!/bin/sh
        touch {world.root}/began; until test -e {world.root}/go; do sleep .05; done; exec /usr/bin/podman "$@"\n""")
    slow.chmod(0o755)
    run = world.start("run", *FRESH, "--", "touch", "ran", env={"PATH": f"{slow.parent}:/usr/bin:/bin"})
    wait_until((world.root / "began").exists)
    run.send_signal(signal.SIGTERM)
    wait_until(lambda: any(record["type"] == "end" for record in world.records()))
    (world.root / "go").touch()
    assert run.wait(DEADLINE) == 125 and "interrupted while the container was starting" in run.stderr.read()
    assert not (world.workspace / "ran").exists() and not processes_mentioning(str(world.workspace))


def test_statuses_input_and_awkward_paths(world):
    world.workspace = world.mkdir(world.root / 'a,b:c "d"=e')
    world.env["POSTERN_HOME"] = str(world.root / ("long" * 40))
    world.policy("set backend = container\n")
    world.write("script", "#!/bin/sh\ncat; exit 3\n").chmod(0o755)
    result = world.postern("run", "--image", IMAGE, "--", "./script", input="piped")
    assert (result.returncode, result.stdout, result.stderr) == (3, "piped", "")
    assert world.postern("run", "--image", IMAGE, "--", "no-such-program").returncode == 127


def test_the_stage_needs_nothing_of_the_image_and_loads_nothing_from_it(world):
    def run_in(folder, *changes):
        image = f"localhost/postern-test-{secrets.token_hex(6)}"
        archive = shutil.make_archive(folder, "tar", folder)
        podman("import", *(f"--change={change}" for change in changes), archive, image)
        try:
            return world.postern("run", "--image", image, "--", "sh")
        finally:
            podman("rmi", image)

    # The loader gives up on a library that is only the start of one.
    bare = world.write(world.root / "bare/etc/ld.so.preload", "/cut.so\n").parents[1]
    world.write(bare / "cut.so", Path("/lib/x86_64-linux-gnu/libm.so.6").read_bytes()[:4096])
    result = run_in(bare, "ENV LD_PRELOAD=/cut.so", 'ENTRYPOINT ["/absent"]', "USER 4321")
    assert (result.returncode, result.stderr) == (127, "postern: cannot run `sh`: there is no such command on PATH\n")

    (bare / "workspace").symlink_to(world.mkdir(bare / "elsewhere").name)
    result = run_in(bare)
    assert result.returncode == 125 and "/workspace in the container is not" in result.stderr


def test_a_rule_on_an_absolute_path_covers_the_image_too(world):
    world.policy("deny read /etc/postern-test, /home\n")
    result = world.shell("head -c4 /etc/passwd; cat /etc/postern-test; ls /home; touch ~/a && echo ok", *FRESH)
    assert result.stdout == "rootok\n" and result.stderr.count("Permission denied") == 2

    world.policy("deny read /workspace/.env\n")
    assert "the container's name for a shared path" in refusal(world, *FRESH)


def test_shell_text_is_judged_by_the_containers_names(world):
    world.policy("deny read .env\n")
    world.write(".env", "SECRET")
    result = world.postern("run", *FRESH, "-c", "touch ran; cat /workspace/.env")
    assert result.returncode == 126 and not (world.workspace / "ran").exists()


def test_captured_and_published_ports_and_hooks_work(world, origin):
    world.policy("set network.capture = true\nallow http GET good.test/open\ndeny tool Bash\n")
    world.write("call", message(world, "claude", "Bash", {"command": "true"}, cwd="/workspace"))
    shell = Conversation(world, *FRESH, "--map", f"good.test={origin.url}", "--publish", "0:8080")
    assert shell.ask("curl -sS --noproxy '*' http://good.test/open") == "hello from the origin"
    assert shell.ask("curl -so /dev/null -w '%{http_code}' --noproxy '*' http://good.test/closed") == "403"
    assert origin.received() == ["GET /open"]

    assert "deny" in shell.ask("postern hook claude < call")
    assert [record["verdict"] for record in hook_records(world)] == ["deny"]

    assert shell.ask("echo served > page; busybox httpd -p 127.0.0.1:8080") == ""
    url = re.search(r"http://\S+", shell.process.stderr.readline())[0]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    assert direct.open(url + "/page", timeout=DEADLINE).read() == b"served\n"


def test_an_ordinary_user_has_a_rootless_container(world):
    user = World(world.binary, world.mkdir(world.root / "user"), os.getuid() or ORDINARY_UID)
    user.env["XDG_RUNTIME_DIR"] = str(user.mkdir(user.root / "run"))
    user.policy("deny read .env\ndeny exec base64\n")
    user.write(".env", "SECRET")

    def run(*words, check=True, **options):
        result = user.host(*PODMAN, *words, **options)
        assert result.returncode == 0 or not check, result.stderr
        return result

    try:
        build_image(run)
        result = user.shell("id -un; echo made > made; cat .env; base64 made; ulimit -Hu", *FRESH)
        assert result.stdout == "agent\n1024\n" and "refused" in result.stderr, result.stderr
        assert (user.workspace / "made").stat().st_uid == user.uid
        if not Path("/sys/fs/cgroup/cgroup.controllers").exists():
            assert "cannot be enforced" in refusal(user, *FRESH, "--memory", "64")

        run("run", "--detach", "--name=dev", "--network=none", *limits(), IMAGE, "sleep", "1000")
        result = user.shell("id -u; base64 /etc/passwd", "--container", "dev", "--user", "root")
        assert result.stdout == "0\n" and "refused" in result.stderr, result.stderr
    finally:
        run("rm", "--all", "--force", "--time=0")
        run("system", "reset", "--force")  # It also ends the process that holds this user's namespaces.


def test_what_is_missing_is_named(world, start_container):
    assert "neither `podman` nor `docker`" in refusal(world, *FRESH, PATH=str(world.home))
    planted = world.write("bin/podman", "#!/bin/sh\ntouch ran\n")
    planted.chmod(0o755)
    assert "no container engine" in refusal(world, *FRESH, PATH=str(planted.parent))
    assert "`docker` is not on PATH" in refusal(world, *FRESH, PATH=str(world.home), POSTERN_CONTAINER_ENGINE="docker")
    assert "write `podman` or `docker`" in refusal(world, *FRESH, POSTERN_CONTAINER_ENGINE="lxc")
    assert "podman has no image `localhost/absent`" in refusal(world, "--image", "localhost/absent")
    assert "podman has no container `absent`" in refusal(world, "--container", "absent")
    assert "is not running" in refusal(world, "--container", start_container(verb=("create",)))
    assert "needs an image" in refusal(world, "--backend", "container")
    assert "needs a name" in refusal(world, "--image=--privileged")
    assert "does not go with --container" in refusal(world, "--container", "any", "--cpus", "1")
    assert "does not go with the backend `sandbox`" in refusal(world, "--backend", "sandbox", "--image", IMAGE)


def test_docker_is_used_when_there_is_no_podman(world):
    """This stand-in only shows what the client is asked."""
    docker = world.write(world.root / "bin/docker", f"""#!/bin/sh
        printf '%s\\n' "$@" "$KEPT_OUT" "$DOCKER_CONFIG" > {world.root}/asked
        echo "docker: Error response from daemon: No such image: absent:latest" >&2; exit 125\n""")
    docker.chmod(0o755)
    said = refusal(world, "--image", "absent", PATH=str(docker.parent), KEPT_OUT="private", DOCKER_CONFIG="config")
    assert "docker has no image `absent`" in said
    asked = (world.root / "asked").read_text().splitlines()
    assert asked[0] == "run" and asked[-2:] == ["", "config"]
    assert {"--network=none", "--read-only", "--cap-drop=ALL", "--pids-limit=1024"} <= set(asked)


def test_a_policy_from_above_chooses_the_wall(world):
    world.policy("set sealed = true\nset backend = container\n")
    assert "refuses the backend `sandbox`" in refusal(world, "--backend", "sandbox")
    assert "refuses --container" in refusal(world, "--container", "any")


def test_what_a_wall_cannot_enforce_refuses_the_run(world):
    world.policy("set network.capture = true\n")
    assert "cannot enforce `network.capture`" in refusal(world, "--container", "any")
    assert "stops `postern run`: a microVM cannot" in world.postern("show", "--backend", "microvm").stdout


def test_work_in_a_running_container(world, origin, start_container):
    world.policy("allow http GET good.test/open\ndeny exec base64\ndeny read .env\n")
    world.write(".env", "SECRET")
    name = start_container(f"--volume={world.workspace}:/src", "--env=OWN=yes")
    flags = ("--container", name, "--map", f"good.test={origin.url}")
    agent, root = Conversation(world, *flags), Conversation(world, *flags, "--user", "root")
    assert agent.ask("id -u; pwd; echo $OWN; echo kept > /tmp/note").split() == ["1000", "/src", "yes"]
    assert root.ask("id -u; cat /tmp/note; echo made > made").split() == ["0", "kept"]
    assert (world.workspace / "made").read_text() == "made\n"
    for shell in (agent, root):
        assert shell.ask("curl -sS http://good.test/open") == "hello from the origin"
        assert shell.ask("curl -so /dev/null -w '%{http_code}' http://good.test/closed") == "403"
        assert "postern: refused" in shell.ask("base64 /tmp/note")
        assert "text checks only" in shell.process.stderr.readline()
    assert origin.received() == ["GET /open"] * 2

    # Text is checked, and a program is not.
    assert world.postern("run", *flags, "-c", "cat /src/.env").returncode == 126
    assert root.ask("cat .env") == "SECRET"
    assert {group["by"] for group in world.records()[0]["enforced_by"] if group["kind"] == "read"} == {"text"}
    assert "text checks only" in world.postern("show", "--container", name).stdout
    shown = json.loads(world.postern("show", "--json", "--container", name).stdout)
    assert {rule["enforced_by"] for rule in shown["rules"] if rule["action"] in ("read", "write")} == {"text"}
    world.policy(f"deny read {world.workspace}/.env\n")
    assert "the host's name for a shared path" in refusal(world, *flags)

    # However a run ends, it leaves the container as it found it.
    mark = f"1000.{secrets.randbelow(10**12)}"
    for shell in (agent, root):
        shell.ask(f"setsid sleep {mark} >/dev/null 2>&1 &")
    wait_until(lambda: len(processes_mentioning(mark)) == 2)
    family = descendants_of(root.process.pid)
    root.process.kill()
    agent.process.stdin.close()
    assert agent.process.wait(DEADLINE) == 0
    wait_until(lambda: not any(map(state_of, family)) and not processes_mentioning(mark))
    assert "postern" not in podman("exec", name, "sh", "-c", "ls -a /dev; cat /proc/mounts | grep /dev/").stdout


def test_mcp_checks_each_call_in_a_running_container(world, start_container):
    world.policy("deny read .env\n")
    world.write(".env", "SECRET")
    world.write("plain", "visible")
    with Mcp(world, "--container", start_container(f"--volume={world.workspace}:/workspace")) as mcp:
        assert "text checks only" in mcp.instructions
        assert mcp.output("id -u; cat plain") == "1000\nvisible"
        assert "visible" in mcp.call("read", path="plain").text
        hidden = mcp.call("read", path="/workspace/.env")
        assert hidden.is_error and "SECRET" not in hidden.text


def test_a_time_out_and_a_terminal_in_a_running_container(world, start_container):
    name = start_container("--read-only", "--cap-drop=all", "--workdir=/usr")
    mark = f"1000.{secrets.randbelow(10**12)}"
    result = world.shell(f"pwd; trap '' TERM; sleep {mark} & sleep {mark}", "--container", name, "--timeout", "3s")
    assert (result.returncode, result.stdout) == (124, "/usr\n")
    assert "has not mounted the workspace" in result.stderr and not processes_mentioning(mark)

    terminal = Terminal(world)
    terminal.enter(f"postern run -q --container {name} -- sh -c 'stty size; exec sleep 1000'")
    terminal.expect("30 100")
    terminal.type("\x03")
    assert terminal.status() == 130
    terminal.close()


def test_a_running_container_with_another_way_out_is_refused(world, start_container):
    def flaw(*options, **named):
        said = refusal(world, "--container", start_container(*options, **named))
        assert "has a way out besides the gate" in said
        return said

    assert "the host's network" in flaw(network="host")
    assert "the host's processes" in flaw("--pid=host")
    assert "SYS_ADMIN" in flaw("--cap-add=SYS_ADMIN")
    assert "Postern's log and keys" in flaw(f"--volume={world.root}:/mnt")
    with socket.socket(socket.AF_UNIX) as service:
        service.bind(str(world.home / "service"))
        assert "the host's socket" in flaw(f"--volume={world.home}:/mnt")

    name = start_container()
    pid = podman("inspect", "--format={{.State.Pid}}", name).stdout.strip()
    added = world.host("nsenter", f"--target={pid}", "--net", shutil.which("busybox"), "ip", "link", "add", "eth0",
                       "type", "veth")
    assert added.returncode == 0, added.stderr
    assert "the network device" in refusal(world, "--container", name)
