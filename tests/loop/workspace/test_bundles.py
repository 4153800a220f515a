import subprocess

import pytest

from mobius.errors import Conflict, UsageError
from mobius.loop.workspace.workspace import Workspace
from mobius.project import find_project
from tests.support.repos import git, write
from tests.support.workspaces import contents, git_state, paths, turn


@pytest.fixture
def worker_for(tmp_path):
    def worker_for(workspace, local=None):
        return Workspace.from_bundle(tmp_path / "worker", "t", workspace.bundle(workspace.tip), workspace.tip, local)

    return worker_for


def send(sender, receiver):
    receiver.take_bundle(sender.bundle(sender.tip, [receiver.tip]), sender.tip)


def plumb(folder, command, data):
    return subprocess.run(["git", *command.split()], input=data, cwd=folder, capture_output=True, check=True).stdout


def test_work_travels_both_ways_and_history_stays_at_home(repo, create, worker_for, tmp_path):
    old = git(repo, "rev-parse", "HEAD", "HEAD:b.txt").split()
    write(repo, {"b.txt": "now\n", "local.cfg": "private\n", ".env": "private\n"})
    workspace = create(repo, copy=["local.cfg"])
    turn(workspace, {"first": "1\n"})
    worker = worker_for(workspace)
    assert contents(worker.path).keys() == dict(workspace.listing()).keys() == {*contents(workspace.path)}
    assert set(old).isdisjoint(git(worker.path, "cat-file", "--batch-all-objects", "--batch-check").split())
    assert len(git(worker.path, "log", "--oneline").splitlines()) == 2
    for sender, receiver in (worker, workspace), (workspace, worker), (worker, workspace):
        since = sender.tip
        change = turn(sender, {"first": f"{since}\n"})
        send(sender, receiver)
        send(sender, receiver)
        assert receiver.commit(since, "Nothing new") == change
    assert contents(worker.path) == contents(workspace.path)
    (tmp_path / "work.bundle").write_bytes(workspace.bundle(workspace.tip, [workspace.base, "0" * 40, "--all"]))
    git(repo, "bundle", "verify", tmp_path / "work.bundle")
    assert paths(workspace.merge(workspace.tip)) == {"first"}


def test_a_workers_clone_lends_its_environment_and_gains_nothing(repo, create, worker_for, tmp_path):
    git(tmp_path, "clone", repo, "clone")
    clone = tmp_path / "clone"
    write(clone, {"node_modules/m/index.js": "m\n", "b.txt": "the worker's own\n"})
    before = contents(clone, skip=())
    worker = worker_for(create(repo), find_project(clone))
    worker.set_up(None, print)
    assert worker.check("cat node_modules/m/index.js b.txt", timeout=60).output == "m\nb\n"
    with pytest.raises(UsageError):
        worker.merge(turn(worker, {"x": "x\n"}).commit)
    worker.remove()
    assert contents(clone, skip=()) == before


def test_a_turn_that_the_forge_refused_is_kept_on_the_worker(repo, create, worker_for):
    workspace = create(repo)
    worker = worker_for(workspace)
    late = turn(worker, {"late": "l\n"}).commit
    turn(workspace, {"other": "o\n"})
    worker.take_bundle(workspace.bundle(workspace.tip, [worker.base, late]), workspace.tip)
    assert contents(worker.path) == contents(workspace.path)
    assert late in git(worker.path, "for-each-ref")


def test_in_place_the_users_edits_are_never_overwritten(repo, create, worker_for):
    workspace, state = create(repo, in_place=True), git_state(repo)
    worker = worker_for(workspace)
    turn(worker, {"b.txt": "worker\n"})
    write(repo, {"b.txt": "user\n", "mine": "m\n"})
    with pytest.raises(Conflict, match=r"b\.txt"):
        send(worker, workspace)
    assert ((repo / "b.txt").read_text(), workspace.tip) == ("user\n", workspace.base)
    write(repo, {"b.txt": "b\n"})
    send(worker, workspace)
    assert (repo / "b.txt").read_text() == "worker\n"
    assert paths(workspace.commit(worker.tip, "The user's")) == {"mine"}
    assert git_state(repo) == state


def test_a_copied_file_is_not_overwritten(repo, create, worker_for):
    write(repo, {"local.cfg": "private\n"})
    workspace = create(repo, copy=["local.cfg"])
    workspace.set_up(None, print)
    worker = worker_for(workspace)
    turn(worker, {"local.cfg": "worker\n"})
    with pytest.raises(Conflict, match=r"local\.cfg"):
        send(worker, workspace)


@pytest.mark.parametrize("name", [".git", "..", ".GIT", "a/b"])
def test_a_tree_with_a_forbidden_name_is_refused(repo, create, worker_for, name):
    workspace = create(repo)
    worker = worker_for(workspace)
    entry = f"100644 {name}\0".encode() + bytes.fromhex(git(worker.path, "rev-parse", "HEAD:b.txt"))
    tree = plumb(worker.path, "hash-object -t tree -w --literally --stdin", entry).decode().strip()
    tip = git(worker.path, "commit-tree", "-p", "HEAD", "-m", "Bad", tree)
    with pytest.raises(UsageError, match="refused"):
        workspace.take_bundle(worker.bundle(tip, [worker.base]), tip)
    assert workspace.tip == workspace.base


def test_broken_and_foreign_bundles_are_refused(repo, create, worker_for):
    workspace, other = create(repo), create(repo, "u")
    worker = worker_for(workspace)
    first, second = turn(worker, {"x": "1\n"}).commit, turn(worker, {"x": "2\n"}).commit
    good, head = worker.bundle(second, [worker.base]), git(repo, "rev-parse", "HEAD")
    merge = git(repo, "commit-tree", "-p", workspace.base, "-p", head, "-m", "Reach back", "HEAD^{tree}")
    for data, tip in (
        (b"", second),
        (good[:-30], second),
        (good, "--all"),
        (worker.bundle(second, [first]), second),
        (other.bundle(other.base), other.base),
        (good, head),
        (good, merge),
    ):
        with pytest.raises(UsageError):
            workspace.take_bundle(data, tip)
    assert workspace.tip == workspace.base
    with pytest.raises(UsageError):
        workspace.bundle(head)
