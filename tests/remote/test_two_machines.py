"""Two network namespaces, joined by one virtual cable and by nothing else."""

import json
import os
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support.commands import MOBIUS, eventually
from tests.support.repos import git
from tests.support.seats import CHECK, program

pytestmark = pytest.mark.system

HOST, FAR, PORT = "10.77.0.1", "10.77.0.2", 7878
CYCLES = 8

# Each turn notes that it was paid for, adds to the work, and ends when the test lets it.
AGENT = """
control = Path({control!r})
with (control / "paid").open("a") as paid:
    print(cycle, file=paid)
if cycle < {cycles}:
    with open("work.txt", "a") as work:
        print(cycle, os.environ["MOBIUS_AGENT"], file=work)
    Path("app.txt").write_text("fixed\\n")
while (control / f"hold-{{cycle}}").exists():
    time.sleep(0.02)
say("done" if cycle >= {cycles} - 1 else "continue")
"""


class Machine:
    """The namespace lasts as long as the `cat` that holds it, and that ends with this process."""

    def __init__(self, stack, home, folder):
        self.stack, self.home, self.folder = stack, home, folder
        self.holder = subprocess.Popen(["unshare", "--net", "cat"], stdin=subprocess.PIPE)
        stack.enter_context(self.holder)
        eventually(lambda: Path(f"/proc/{self.holder.pid}/ns/net").readlink() != Path("/proc/self/ns/net").readlink())
        self.enter = ["nsenter", f"--net=/proc/{self.holder.pid}/ns/net"]
        self.env = {**os.environ, "MOBIUS_HOME": str(home)}
        self.ip("link set lo up")

    def ip(self, command):
        subprocess.run([*self.enter, "ip", *command.split()], check=True)

    def start(self, *args):
        log = self.stack.enter_context(self.home.with_name(f"{self.home.name}-{args[0]}.log").open("a"))
        argv = [*self.enter, MOBIUS, *map(str, args)]
        child = subprocess.Popen(argv, cwd=self.folder, env=self.env, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        self.stack.callback(kill, child)
        return child

    def run(self, *args):
        return subprocess.check_output([*self.enter, MOBIUS, *args], cwd=self.folder, env=self.env, text=True)


def kill(child):
    child.kill()
    child.wait()


def test_a_ticket_survives_a_partition_a_server_kill_and_a_worker_kill(mobius, repo, home, tmp_path):
    (control := tmp_path / "control").mkdir()
    for cycle in 2, 4, 5, 6:
        (control / f"hold-{cycle}").touch()
    source = AGENT.format(control=str(control), cycles=CYCLES)
    git(tmp_path, "clone", "-q", repo, "clone")
    git(tmp_path / "clone", "remote", "remove", "origin")

    def paid():
        return [int(line) for line in (control / "paid").read_text().split()] if (control / "paid").exists() else []

    def during(cycle):
        eventually(lambda: cycle in paid(), 120)

    def finish_unheard(cycle):
        (control / f"hold-{cycle}").unlink()
        eventually(lambda: list(far.home.glob("workers/*/unsent.json")))
        assert mobius.forge.state("t").cycle == cycle - 1

    with ExitStack() as stack:
        host, far = Machine(stack, home, repo), Machine(stack, tmp_path / "far-home", tmp_path / "clone")
        host.ip(f"link add cable type veth peer name cable netns {far.holder.pid}")
        for machine, address in (host, HOST), (far, FAR):
            machine.ip(f"address add {address}/30 dev cable")
            machine.ip("link set cable up")
        server = host.start("serve", "--host", "0.0.0.0", "--port", PORT)
        eventually(lambda: list(home.glob("servers/*.json")))
        seats = ("--agent", program(tmp_path, "near", source), "--agent", "far=remote")
        runner = host.start("run", "Mend the app", "--ticket", "t", "--check", CHECK, *seats)
        during(1)
        invited = json.loads(host.run("invite", "t", "far", "--json"))
        assert invited["url"] == f"https://{HOST}:{PORT}"
        work = ("work", invited["invite"], "--agent", program(tmp_path, "far", source), "--yes")
        worker = far.start(*work)

        during(2)  # the cable is pulled, and the turn ends meanwhile
        host.ip("link set cable down")
        finish_unheard(2)
        host.ip("link set cable up")

        during(4)  # the server is killed, and the turn ends meanwhile
        kill(server)
        finish_unheard(4)
        server = host.start("serve", "--host", "0.0.0.0", "--port", PORT)

        during(5)  # the server is killed under a waiting worker
        kill(server)
        host.start("serve", "--host", "0.0.0.0", "--port", PORT)
        (control / "hold-5").unlink()

        during(6)  # the worker is killed with a finished turn that nobody has heard of
        host.ip("link set cable down")
        finish_unheard(6)
        kill(worker)
        worker = far.start(*work)
        host.ip("link set cable up")

        assert (runner.wait(180), worker.wait(60)) == (0, 0)
        host.run("merge", "t")

    cycles = list(range(1, CYCLES + 1))
    turns = [post.as_json() for post in mobius.tickets.log("t") if post.kind == "turn"]
    assert paid() == [turn["cycle"] for turn in turns] == cycles
    assert (repo / "work.txt").read_text().splitlines() == [f"{n} {'near' if n % 2 else 'far'}" for n in cycles[:-1]]
    assert git(tmp_path / "clone", "status", "--porcelain") == ""
    mobius.audit()
