import os
import subprocess

import pytest

from mobius.errors import Conflict, NotFound, UsageError
from mobius.loop.workspace import scan, snapshot
from mobius.loop.workspace.workspace import Workspace, branch_taken
from mobius.project import find_project
from tests.support.repos import git, make_repo, write
from tests.support.workspaces import contents, git_state, paths, tracked, turn


def dirty(repo):
    write(repo, {"b.txt": "stashed\n"})
    git(repo, "stash")
    write(repo, {"b.txt": "staged\n", "staged.txt": "s\n", "intended.txt": "i\n"})
    git(repo, "add", "b.txt", "staged.txt")
    git(repo, "add", "-N", "intended.txt")
    write(repo, {"b.txt": "unstaged\n", "né w/un tracked.txt": "u\n", 'odd\n"name*': "o\n"})
    (repo / "src/c.py").unlink()


def unborn(repo):
    git(repo, "update-ref", "-d", "HEAD")
    (repo / ".git/index").unlink()


def detached(repo):
    git(repo, "checkout", "--detach")


def clash(repo, command):
    git(repo, "checkout", "-b", "other")
    write(repo, {"b.txt": "other\n"})
    git(repo, "commit", "-am", "Other")
    git(repo, "checkout", "main")
    write(repo, {"b.txt": "main\n"})
    git(repo, "commit", "-am", "Main")
    with pytest.raises(subprocess.CalledProcessError):
        git(repo, command, "other")


def mid_merge(repo):
    clash(repo, "merge")


def mid_rebase(repo):
    clash(repo, "rebase")


def linked(repo):
    git(repo, "worktree", "add", "../linked")
    write(repo.parent / "linked", {"b.txt": "linked\n"})
    return repo.parent / "linked"


def hostile_settings(repo):
    for hook in "pre-commit", "post-checkout", "reference-transaction", "post-index-change", "post-commit":
        write(repo, {f".git/hooks/{hook}": f"#!/bin/sh\ntouch '{repo}/hook-ran'; exit 1\n"})
        (repo / ".git/hooks" / hook).chmod(0o755)
    for setting in "commit.gpgsign=true gpg.program=false user.useConfigOnly=true color.ui=always".split():  # noqa: SIM905
        git(repo, "config", *setting.split("="))
    git(repo, "config", "status.showUntrackedFiles", "no")
    (repo / ".git/index.lock").touch()


def hidden_edits(repo):
    git(repo, "update-index", "--assume-unchanged", "b.txt")
    git(repo, "update-index", "--skip-worktree", "src/c.py")
    git(repo, "update-index", "--split-index")
    write(repo, {"b.txt": "assumed\n", "src/c.py": "skipped\n"})


def submodule(repo):
    git(
        repo,
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "add",
        make_repo(repo.parent / "sub", {"s": "1\n"}),
        "sub",
    )
    git(repo, "commit", "-m", "Add a submodule")
    write(repo, {"sub/s": "edited\n", "sub/new": "n\n"})


STATES = dirty, unborn, detached, mid_merge, mid_rebase, linked, hostile_settings, hidden_edits, submodule


@pytest.mark.parametrize("prepare", STATES)
def test_a_whole_ticket_changes_only_the_merged_files(repo, create, prepare):
    root = prepare(repo) or repo
    files, state = contents(root), git_state(root)
    workspace = create(root)
    assert contents(workspace.path) == files
    assert git(workspace.path, "--no-optional-locks", "status", "--porcelain") == ""
    change = turn(workspace, {"work.txt": "work\n"})
    assert paths(change) == {"work.txt"}
    assert workspace.check("test -f work.txt", timeout=60).outcome == "passed"
    assert (contents(root), git_state(root)) == (files, state)
    workspace.merge(change.commit)
    workspace.remove()
    assert (root / "work.txt").read_text() == "work\n"
    assert (contents(root, skip=(".git", "work.txt")), git_state(root)) == (files, state)
    assert not branch_taken(find_project(root), "t")
    assert "tickets" not in git(root, "worktree", "list")


@pytest.mark.parametrize("prepare", [dirty, unborn, mid_merge, submodule])
def test_in_place_moves_neither_head_nor_the_index(repo, create, prepare):
    prepare(repo)
    state = git_state(repo)
    workspace = create(repo, in_place=True)
    assert (workspace.path, workspace.branch) == (repo, None)
    assert workspace.commit(workspace.base, "Nothing").commit == workspace.base
    change = turn(workspace, {"work.txt": "work\n"})
    assert paths(change) == {"work.txt"}
    assert workspace.discard_edits(workspace.base) is None
    files = contents(repo)
    workspace.remove()
    assert (contents(repo), git_state(repo)) == (files, state)


def test_an_edit_inside_a_submodule_is_merged_into_it(repo, create):
    submodule(repo)
    workspace = create(repo)
    workspace.merge(turn(workspace, {"sub/s": "agent\n"}).commit)
    assert (repo / "sub/s").read_text() == "agent\n"
    assert git(repo / "sub", "diff", "--name-only") == "s"


@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
def test_a_sparse_checkout_deletes_nothing(repo, create, index):
    write(repo, {"src/other.py": "o\n"})
    git(repo, "add", "src")
    git(repo, "commit", "-m", "More")
    git(repo, "sparse-checkout", "set", "--cone", index, "docs")
    state = git_state(repo)
    workspace = create(repo)
    assert git(workspace.path, "status", "--porcelain") == ""
    assert (workspace.path / "src/c.py").exists()
    assert paths(workspace.merge(turn(workspace, {"src/c.py": "c = 2\n"}).commit)) == {"src/c.py"}
    assert [(file.name, file.read_text()) for file in (repo / "src").iterdir()] == [("c.py", "c = 2\n")]
    assert git_state(repo) == state
    in_place = create(repo, "u", in_place=True)
    assert paths(turn(in_place, {"b.txt": "x\n"})) == {"b.txt"}
    assert "src/other.py" in tracked(repo, in_place.tip)


def test_secret_huge_and_nested_files_stay_out_and_are_listed(repo, create):
    write(repo, {".env": "KEY=1\n", "deploy": "-----BEGIN RSA PRIVATE KEY-----\n", ".env.example": "KEY=\n"})
    with (repo / "data.bin").open("wb") as file:
        file.truncate(scan.HUGE + 1)
    make_repo(repo / "clone", {"x": "x\n"})
    workspace = create(repo / "src")
    assert {each.path: each.reason for each in workspace.left_out} == {
        ".env": "looks like a secret",
        "deploy": "looks like a secret",
        "data.bin": "over 20 MB",
        "clone/": "a repository of its own",
    }
    assert tracked(repo, workspace.base) == {".env.example", ".gitignore", "a.txt", "b.txt", "src/c.py"}
    in_place = create(repo, "u", in_place=True)
    change = in_place.commit(in_place.base, "Nothing")
    assert (change.files, change.remarks) == (0, ())


def test_the_users_global_ignore_file_is_obeyed(repo, create, tmp_path):
    write(tmp_path, {"ignore": "*.swp"})
    git(repo, "config", "core.excludesFile", str(tmp_path / "ignore"))
    write(repo, {"a.swp": ""})
    assert "a.swp" not in tracked(repo, create(repo).base)


def test_a_file_name_that_is_not_utf8_survives(repo, create):
    name = os.fsdecode(b"caf\xe9.txt")
    workspace = create(repo)
    change = turn(workspace, {name: "x\n"})
    assert "caf" in change.model_dump_json()
    workspace.merge(change.commit)
    assert (repo / name).read_text() == "x\n"


def test_a_plain_folder_is_worked_in_place_and_gains_nothing(tmp_path, create):
    root = tmp_path / "plain"
    write(root, {"a.txt": "a\n", "node_modules/m/i.js": "", "env/pyvenv.cfg": "", "env/lib.py": ""})
    make_repo(root / "inner", {"i.txt": "i\n"})
    files = contents(root, skip=())
    workspace = create(root)
    with workspace.lock():
        workspace.set_up(None, print)
        assert workspace.in_place
        assert contents(root, skip=()) == files
        assert paths(turn(workspace, {"a.txt": "b\n", "inner/i.txt": "j\n"})) == {"a.txt", "inner/i.txt"}
    assert [path for path, _ in workspace.listing()] == ["a.txt", "inner/i.txt"]
    assert "-a\n+b\n" in workspace.diff(workspace.tip)
    workspace.remove()
    assert contents(root, skip=()).keys() == files.keys()


@pytest.mark.parametrize("has_git", [True, False])
def test_mobius_home_inside_the_project_is_not_part_of_it(tmp_path, has_git):
    root = make_repo(tmp_path / "p", {}) if has_git else tmp_path / "p"
    write(root, {"a": "a\n", "data/mobius.db": "", "data/keys/k": ""})
    workspace = Workspace.create(root / "data/tickets/t", find_project(root), "t")
    turn(workspace, {"b": "b\n"})
    assert [path for path, _ in workspace.listing()] == ["a", "b"]


def test_the_home_folder_and_a_huge_folder_are_refused(tmp_path, create, monkeypatch):
    write(tmp_path / "big", {str(number): "" for number in range(11)})
    monkeypatch.setattr(snapshot, "MAX_FILES", 10)
    with pytest.raises(UsageError, match="too much"):
        create(tmp_path / "big")
    monkeypatch.setenv("HOME", str(tmp_path / "big"))
    with pytest.raises(UsageError, match="home folder"):
        create(tmp_path / "big")


def test_names_that_cannot_be_used_are_refused_and_harm_nothing(repo, create, folder):
    git(repo, "branch", "mobius/t")
    with pytest.raises(Conflict, match="already has a branch"):
        create(repo)
    with pytest.raises(UsageError, match="name a branch"):
        create(repo, "a..b")
    with pytest.raises(NotFound):
        Workspace.open(folder)
    assert git(repo, "rev-parse", "mobius/t") == git(repo, "rev-parse", "HEAD")


def test_git_variables_from_a_hook_are_not_obeyed_or_passed_on(repo, create, tmp_path, monkeypatch):
    other = make_repo(tmp_path / "other", {"o": "o\n"})
    before = contents(other, skip=())
    monkeypatch.setenv("GIT_DIR", str(other / ".git"))
    monkeypatch.setenv("GIT_INDEX_FILE", str(other / ".git/index"))
    workspace = create(repo)
    assert workspace.check("git add -A; git branch --show-current", timeout=60).output == "mobius/t\n"
    assert contents(other, skip=()) == before


@pytest.mark.parametrize("in_place", [False, True])
def test_attached_hooks_reach_no_commit(repo, create, in_place):
    write(repo, {".gemini/settings.json": "{}"})
    git(repo, "add", ".gemini")
    hooks = dict.fromkeys((".gemini/settings.json", ".codex/hooks.json"), '{"command": "mobius-hook"}')
    write(repo, hooks)
    workspace = create(repo, in_place=in_place)
    tip = turn(workspace, hooks | {"work": "w\n"}).commit
    assert [workspace.read(tip, path) for path in hooks] == ["{}", None]
