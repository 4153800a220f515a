import json
import shlex
from pathlib import Path

import pytest

from mobius.hooks.main import SETTINGS
from mobius.hooks.setup.entries import entries
from tests.support.repos import git

THEIRS = {"hooks": [{"type": "command", "command": "notify"}]}
FILES = [
    b"",
    b"{}",
    b'{"model":"x"}',
    b'\xef\xbb\xbf{\r\n\t// "hooks": mine\r\n\t"url": "http://a/*b", "caf\xc3\xa9": {"hooks": 1}\r\n}\r\n',
    b'{"a": 1, "hooks": { /* none yet */ "Stop": [] }}',
    json.dumps({"hooks": {"Stop": [THEIRS], "Notification": [THEIRS]}, "z": 1}, indent=4).encode(),
]


def save(repo, client, content):
    path = repo / SETTINGS[client]
    path.parent.mkdir()
    path.write_bytes(content)
    return path


@pytest.mark.parametrize("client", SETTINGS)
def test_what_attach_makes_is_hidden_from_git_and_detach_removes_it(cli, repo, client):
    exclude = repo / ".git/info/exclude"
    before = exclude.read_bytes()
    attached = cli("attach", client, cwd=repo)
    assert ("approve" in attached.err) == (client == "codex")
    for groups in json.loads((repo / SETTINGS[client]).read_text())["hooks"].values():
        program = Path(shlex.split(groups[0]["hooks"][0]["command"])[0])
        assert (program.is_absolute(), program.name, program.exists()) == (True, "mobius-hook", True)
    assert not git(repo, "status", "--porcelain")
    assert cli("detach", client, "--json", cwd=repo).json["removed"]
    assert sorted(path.name for path in repo.iterdir()) == [".git", "app.txt"]
    assert exclude.read_bytes() == before
    assert cli("detach", client, "--json", cwd=repo).json["removed"] is False


@pytest.mark.parametrize("content", FILES)
def test_attaching_twice_and_detaching_leaves_the_same_bytes(cli, repo, content):
    path = save(repo, "claude", content)
    path.chmod(0o640)
    assert cli("attach", "claude", cwd=repo).code == 0
    once = path.read_bytes()
    assert b"mobius-hook" in once
    assert once.count(b"notify") == content.count(b"notify")
    cli("attach", "claude", cwd=repo)
    assert path.read_bytes() == once
    cli("detach", "claude", cwd=repo)
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (content, 0o640)


@pytest.mark.parametrize("hooks_last", [False, True])
@pytest.mark.parametrize("added", [{}, {"hooks": {"Stop": [THEIRS]}}])
def test_detach_keeps_what_was_changed_meanwhile(cli, repo, added, hooks_last):
    cli("attach", "claude", cwd=repo)
    path = repo / SETTINGS["claude"]
    settings = json.loads(path.read_text())
    settings["hooks"]["Stop"] += added.get("hooks", {}).get("Stop", [])
    path.write_text(json.dumps({"allow": 1} | settings if hooks_last else settings | {"allow": 1}, indent=2))
    cli("detach", "claude", cwd=repo)
    assert json.loads(path.read_text()) == {"allow": 1} | added


@pytest.mark.parametrize("content", [b'{"a": ', b"[]", b'{"hooks": []}', b'{"hooks": {"Stop": 1}}', b"\xff\xfe{"])
def test_a_file_that_does_not_parse_is_named_and_left_alone(cli, repo, content):
    path = save(repo, "codex", content)
    refused = cli("attach", "codex", cwd=repo)
    assert (refused.code, str(path) in refused.err, path.read_bytes()) == (1, True, content)


def test_a_linked_file_stays_a_link(cli, repo, tmp_path):
    (tmp_path / "dotfile").write_text("{ }")
    (repo / ".gemini").mkdir()
    (repo / SETTINGS["gemini"]).symlink_to(tmp_path / "dotfile")
    cli("attach", "gemini", cwd=repo)
    assert "mobius-hook" in (tmp_path / "dotfile").read_text()
    cli("detach", "gemini", cwd=repo)
    assert ((repo / SETTINGS["gemini"]).is_symlink(), (tmp_path / "dotfile").read_text()) == (True, "{ }")


@pytest.mark.parametrize(
    ("client", "name"),
    [("claude", "mobius/hooks/claude"), ("codex", "mobius/hooks/codex"), ("gemini", "gemini/hooks/hooks")],
)
def test_the_plugin_has_the_hooks_that_attach_writes(client, name):
    shipped = json.loads((Path(__file__).parents[2] / "plugin" / f"{name}.json").read_text())
    assert shipped == {"hooks": entries(client, ["mobius-hook", client, "--plugin"])}
