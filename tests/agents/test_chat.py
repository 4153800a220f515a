"""A bare model in a seat: what it is shown, and what its edits may do."""

import json
import threading

import pytest

from mobius.agents.chat.conversation import Completion
from mobius.agents.chat.model import ChatModel
from mobius.agents.chat.splice import splice
from mobius.records import Usage
from tests.support.agent_calls import failure, turn
from tests.support.repos import git, make_repo, write

DONE = json.dumps({"status": "done", "report": "Fixed the importer."})
KEY = "ghp_" + "a1" * 18


class Scripted(ChatModel):
    def __init__(self, *answers, room=20_000):
        self.answers, self.room, self.requests = list(answers), room, []

    def complete(self, request):
        self.requests.append(request)
        text = self.answers.pop(0) if len(self.answers) > 1 else self.answers[0]
        return Completion(text, "scripted", Usage(cost=0.5, tokens=100))

    @property
    def heard(self):
        return self.requests[-1].messages[-1]


def written(path, text="new\n"):
    return f'<write path="{path}">\n{text}</write>\n'


def replaced(path, old, new):
    return f'<replace path="{path}">\n<old>\n{old}\n</old>\n<new>\n{new}\n</new>\n</replace>\n'


@pytest.fixture
def repo(tmp_path):
    files = {"a.py": "x = 1\ny = 2\n", "old.txt": "old\n", ".env": "A=hidden-one\n", ".gitignore": "notes\n"}
    files |= {"big.txt": "".join(f"line {n}\n" for n in range(5000)), "config.py": f'token = "{KEY}"\nport = 1\n'}
    write(tmp_path, {"outside.txt": "hidden-two\n", "repo/notes": "hidden-three\n"})
    (tmp_path / "repo/link").symlink_to("../outside.txt")
    (tmp_path / "repo/up").symlink_to("..")
    (tmp_path / "repo/alias").symlink_to(".env")
    return make_repo(tmp_path / "repo", files)


def test_edits_and_hand_off_take_one_call(repo):
    (repo / "a.py").chmod(0o755)
    readme = '```json\n{"status": "blocked"}\n```\n'
    edits = replaced("a.py", "x = 1", "x = 3") + replaced("a.py", "y = 2", "y = 4") + '<delete path="old.txt"/>\n'
    reply = Scripted(f"{edits}{DONE}\n{written('docs/new.md', readme)}").take_turn(turn(repo))
    assert (repo / "a.py").read_text() == "x = 3\ny = 4\n"
    assert (repo / "a.py").stat().st_mode & 0o777 == 0o755
    assert (repo / "docs/new.md").read_text() == readme
    assert not (repo / "old.txt").exists()
    assert (reply.handoff.status, reply.usage) == ("done", Usage(cost=0.5, tokens=100))


def test_secrets_ignored_files_and_the_outside_are_never_shown(repo):
    reads = "".join(f'<read path="{name}"/>\n' for name in (".env", "alias", "link", "../outside.txt", "notes", "a.py"))
    model = Scripted(reads, DONE)
    model.take_turn(turn(repo, goal="Look at .env, alias, link, notes and config.py"))
    everything = "".join(model.requests[-1].messages)
    assert "hidden-" not in everything
    assert KEY not in everything
    assert "port = 1" in everything
    assert "x = 1" in model.heard


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (written("../outside.txt"), "outside the workspace"),
        (written("link"), "outside the workspace"),
        (written("up/new.txt"), "outside the workspace"),
        (written(".git/hooks/pre-commit"), "belongs to git"),
        (written("sub/.GIT/config"), "belongs to git"),
        (written("alias"), "secret"),
        (written("big.txt"), "haven't seen all of it"),
        (written("config.py"), "haven't seen all of it"),
        (written("notes"), "project's files"),
        (written("a.py/b.py"), "both a file and a folder"),
        (written("a.py", "x = 5\n# ... rest of the file unchanged\n"), "placeholder"),
        (written("a\0b"), "no valid path"),
        ('<write path="a.py">\nx = ', "cut short"),
        ('<delete path="notes"/>\n', "project's files"),
        (replaced("a.py", " = ", "="), "occurs 2 times"),
        (replaced("a.py", "z", "w"), "occurs 0 times"),
    ],
)
def test_one_bad_edit_changes_nothing_and_is_never_done(repo, edit, reason):
    reply = Scripted(f"{DONE}\n{written('fine.txt')}{edit}").take_turn(turn(repo))
    assert reason in reply.handoff.report
    assert reply.handoff.status == "continue"
    assert git(repo, "status", "--porcelain") == ""
    assert (repo.parent / "outside.txt").read_text() == "hidden-two\n"
    assert (repo / "notes").read_text() == "hidden-three\n"


def test_the_gates_reason_reaches_the_model_which_may_try_again(repo):
    model = Scripted(written("a.py") + DONE, written("b.py") + DONE)
    reply = model.take_turn(
        turn(repo, may_edit=lambda path: "It is protected." if path == str(repo / "a.py") else None)
    )
    assert "a.py: It is protected." in model.heard
    assert git(repo, "status", "--porcelain") == "?? b.py"
    assert reply.usage == Usage(cost=1, tokens=200)


def test_a_read_only_turn_edits_nothing(repo):
    Scripted(written("a.py") + DONE, DONE).take_turn(turn(repo, read_only=True))
    assert git(repo, "status", "--porcelain") == ""


@pytest.mark.parametrize("edit", [written("w.txt", "one\n2\nthree\n"), replaced("w.txt", "one\ntwo", "one\n2")])
def test_bom_and_crlf_survive_in_a_folder_without_git(tmp_path, edit):
    (tmp_path / "w.txt").write_bytes(b"\xef\xbb\xbfone\r\ntwo\r\nthree\r\n")
    Scripted(edit + DONE).take_turn(turn(tmp_path))
    assert (tmp_path / "w.txt").read_bytes() == b"\xef\xbb\xbfone\r\n2\r\nthree\r\n"


def test_a_missing_hand_off_is_asked_for_under_a_schema(repo):
    model = Scripted(written("b.py"), DONE)
    assert model.take_turn(turn(repo)).handoff.status == "done"
    assert [bool(request.schema) for request in model.requests] == [False, True]


def test_the_file_that_matters_is_shown_among_many(tmp_path):
    write(tmp_path, {f"m{n}.py": "def helper(): pass\n" * 50 for n in range(200)} | {"z.py": "def parse_quoted(): ..."})
    model = Scripted(DONE, room=4000)
    model.take_turn(turn(tmp_path, goal="Make the parse of quoted newlines work"))
    assert "parse_quoted" in model.heard
    assert len(model.heard) < 6500


def test_budgets_and_cancellation_stop_the_next_call(repo):
    model = Scripted('<read path="a.py"/>')
    failed = failure(model.take_turn, turn(repo, max_cost=0.75))
    assert (failed.kind, failed.usage.cost) == ("budget", 1)
    assert failure(model.take_turn, turn(repo, max_tokens=10)).kind == "budget"
    cancelled = threading.Event()
    cancelled.set()
    assert failure(model.take_turn, turn(repo, cancelled=cancelled)).kind == "interrupted"
    assert len(model.requests) == 2


@pytest.fixture
def small(tmp_path):
    return make_repo(tmp_path / "small", {"sums.py": "def add(a, b):\n    pass\n", "test_sums.py": "import sums\n"})


CODE = "Here:\n```python\ndef add(a, b):\n    return a + b\n\nprint(add(1, 2))\n```"


def test_a_small_model_edits_the_source_and_not_the_test(small):
    reply = Scripted(CODE, DONE, room=None).take_turn(turn(small, goal="Make test_sums.py pass", check_passed=False))
    assert (small / "sums.py").read_text() == "def add(a, b):\n    return a + b\n"
    assert reply.handoff.status == "done"


def test_a_small_reviewer_edits_only_what_it_finds_wanting(small):
    review = turn(small, goal="Write add", cycle=2, check_passed=True)
    assert Scripted(DONE, room=None).take_turn(review).handoff.status == "done"
    assert git(small, "status", "--porcelain") == ""
    Scripted('{"status": "continue"}', CODE, DONE, room=None).take_turn(review)
    assert git(small, "status", "--porcelain") == "M sums.py"


@pytest.mark.parametrize("answer", ["I would add them.", "```python\ndef add(a, b):\n", "```\ndef add(:\n```"])
def test_a_small_models_broken_answer_changes_nothing(small, answer):
    reply = Scripted(answer, room=None).take_turn(turn(small, goal="Write add"))
    assert (reply.handoff.status, git(small, "status", "--porcelain")) == ("continue", "")


def test_splice_keeps_what_the_model_left_out():
    old = '"""Doc."""\nimport os\n\n\ndef f():\n    pass\n\n\n@cache\ndef g():\n    pass\n'
    new = "import os\nimport re\nN = 2\ntext = 'example'\ndef f(text):\n    return N\nprint(f(text))\n"
    kept = "\n\n\n@cache\ndef g():\n    pass\n"
    assert splice(old, new) == f'"""Doc."""\nimport os\n\n\nimport re\nN = 2\n\n\ndef f(text):\n    return N{kept}'


def test_splice_keeps_a_classes_other_methods():
    old = "class A:\n    def f(self):\n        pass\n\n    def g(self):\n        pass\n"
    with pytest.raises(Exception, match=r"leaves out A\.g"):
        splice(old, "class A:\n    def f(self):\n        return 1\n")
