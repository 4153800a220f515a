import json

import pytest

LINES = [{"author": "ann", "body": "Never pass --force \x1b[2J"}, {"author": "bob", "body": "The okapi is fed"}]


@pytest.fixture
def run(cli, tmp_path):
    folder = tmp_path / "project"
    folder.mkdir()
    (folder / "posts.jsonl").write_text("\n".join(map(json.dumps, LINES)))
    assert cli("import", "t", "posts.jsonl", "--json", cwd=folder).json["imported"] == 2
    return lambda *args: cli(*args, cwd=folder)


def test_search_and_read(run):
    [hit] = run("search", "t", "okapis", "--limit", "1", "--json").json["hits"]
    assert (hit["seq"], hit["author"], hit["body"]) == (2, "bob", "The okapi is fed")
    assert "#2" in run("search", "okapi").out
    assert run("search", "t", "--force").out.splitlines()[1].strip() == "Never pass --force"
    assert run("search", "t", "zebra", "--json").json == {"hits": []}
    assert run("search", "t", "->", "--json").json == {"hits": []}
    assert run("search", "t", "okapi", "--limt", "3").code == 2
    assert run("read", "t", "2").out == "The okapi is fed\n"
    assert run("read", "t", "3").code == 1


def test_brief_and_insights(run):
    assert "The okapi is fed" in run("brief", "t").out
    assert run("brief", "--budget", "100", "--json").json["tokens"] <= 100
    assert run("brief", "--budget", "0").code == 2
    assert run("insights", "t", "--json").json == {"insights": [], "cycles": []}


def test_export_and_import(run, tmp_path):
    exported = run("export", "t").out
    (tmp_path / "t.jsonl").write_text(exported)
    assert run("import", "copy", str(tmp_path / "t.jsonl")).out == "Restored ticket copy: 2 posts.\n"
    assert run("export", "copy").out == exported
    assert "\x1b" not in run("export", "t", "--format", "markdown").out
    assert "can't be read" in run("import", "t", "absent.jsonl").err
