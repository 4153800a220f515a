import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from mobius.errors import Conflict, NotFound, UsageError
from mobius.forge import events as e
from mobius.forge.posts import MAX_BODY


def say(forge, text):
    with forge.edit("t") as thread:
        return thread.append(e.Note(), "you", text)


@pytest.fixture(autouse=True)
def ticket(forge):
    forge.create("t", "project")


def test_posts_and_their_fold_are_stored_together_or_not_at_all(forge):
    with pytest.raises(ZeroDivisionError), forge.edit("t") as thread:
        thread.append(e.Dial(dial=0), "you")
        raise ZeroDivisionError
    assert (say(forge, "first").seq, forge.state("t").dial) == (1, 2)


def test_writers_in_many_threads_and_processes_leave_no_gap(forge, tmp_path):
    code = "import mobius\nwith mobius.Mobius() as m:\n for n in range(50): m.tickets.say('t', 'from a process')"
    others = [subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path) for _ in range(2)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: say(forge, str(n)), range(200)))
    assert [other.wait() for other in others] == [0, 0]
    with forge.read("t") as thread:
        assert [post.seq for post in thread.posts()] == list(range(1, 301))


def test_a_post_from_another_process_wakes_a_watcher(forge, tmp_path):
    woken = threading.Event()
    with forge.watching("t", woken.set):
        subprocess.run([sys.executable, "-m", "mobius", "say", "t", "hello"], cwd=tmp_path, check=True)
        assert woken.wait(30)


def test_any_text_can_be_stored(forge):
    say(forge, "nul \0, half a pair \ud83d, 日本語")
    with forge.read("t") as thread:
        assert thread.body(1) == "nul \ufffd, half a pair ?, 日本語"


def test_a_post_past_the_limit_is_refused_not_cut(forge):
    with pytest.raises(UsageError, match="at most"):
        say(forge, "x" * (MAX_BODY + 1))


@pytest.mark.parametrize("id", ["", "a/b", "a..b", "-a", "a.lock", "a.", "a b", "a\n", "x" * 65])
def test_an_id_must_be_fit_for_a_branch_and_a_folder(forge, id):
    with pytest.raises(UsageError):
        forge.create(id, "project")
    with pytest.raises(NotFound):
        forge.state(id)


def test_an_id_is_used_once(forge):
    with pytest.raises(Conflict):
        forge.create("t", "another project")
