import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import select, update

from mobius.errors import NotFound, UsageError
from mobius.forge import events as e
from mobius.forge.search import index
from mobius.forge.search.search import search
from mobius.loop.briefing.briefing import brief
from mobius.store.schema.forge import posts
from mobius.store.schema.search import embeddings, marks
from tests.support.threads import Story, code

POSTS = [
    "The bug is in parse_quoted_field, when the row ends early.",
    "We parse each quoted field of the row.",
    "Look at src/api/users.py first.",
    "Look at src/users/api.py first.",
    "TypeError: 'NoneType' object is not subscriptable",
    "An object of type None is not what the subscriptable error is about",
    "Rewrite it in C++ some day",
    "Rewrite it in C some day",
    "Le café est fermé à Zürich",
    "数据库连接超时，请重试",
    "設定ファイルが見つかりません",
    "Use a ?? b here 🎉",
    "To be or not to be",
    "Never pass --force to it",
    "Never use force",
    "Ошибка соединения",
    "commit 9fceb02d0ae598e95dc970b74767f19372d61af8 broke it",
]


def thread_of(forge, bodies, ticket="t"):
    forge.create(ticket, "project")
    with forge.edit(ticket) as thread:
        for body in bodies:
            author, text, at = ("ann", body, None) if isinstance(body, str) else body
            thread.append(e.Note(), author, text, at)


def seqs(forge, query, limit=10, **options):
    return [post.seq for post in search(forge, "t", query, limit, **options)]


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("parse_quoted_field", 1),
        ("parseQuotedField", 1),
        ("api/users.py", 3),
        ("src/users/api.py", 4),
        ("TypeError: 'NoneType' object is not subscriptable", 5),
        ("C++", 7),
        ("cafe zurich", 9),
        ("FERMÉ", 9),
        ("连接", 10),
        ("库", 10),
        ("ファイル", 11),
        ("??", 12),
        ("🎉", 12),
        ("to be or", 13),
        ("--force", 14),
        ("ошибка", 16),
        ("9fceb02", 17),
    ],
)
def test_finds_what_people_paste(forge, query, first):
    thread_of(forge, POSTS)
    assert seqs(forge, query)[0] == first


def test_no_query_is_an_error(forge):
    thread_of(forge, POSTS)

    @settings(max_examples=150)
    @given(st.lists(st.sampled_from([*"\"'*()^:-%\\\0\ud800", "NEAR", " OR ", " ann ", "31 june 0000"]) | st.text()))
    def check(parts):
        found = seqs(forge, "".join(parts), 3)
        assert len(set(found)) == len(found) <= 3

    check()


def test_a_look_up_finds_only_posts_that_match(forge):
    thread_of(forge, POSTS)
    assert seqs(forge, "Zürich") == [9]
    assert seqs(forge, "okapi") == seqs(forge, "where is the okapi kept") == seqs(forge, " ") == []


def test_limits_and_unknown_tickets_are_refused(forge):
    thread_of(forge, [])
    assert seqs(forge, "anything") == []
    for query, limit in (("x", 0), ("x", 10**9), ("x" * 30_000, 1)):
        with pytest.raises(UsageError):
            seqs(forge, query, limit)
    with pytest.raises(NotFound):
        search(forge, "other", "x")


def test_sees_each_new_post_and_nothing_of_other_tickets_or_bookkeeping(forge):
    thread_of(forge, ["an okapi"], "other")
    story = Story(forge)
    assert seqs(forge, "okapi") == []
    story.add(e.Wait(reason="hold"), e.MOBIUS, "okapi")
    seq = story.add(e.Note(), "bob", "okapis")
    assert seqs(forge, "okapi") == [seq]


def test_searches_at_once_index_each_post_once(forge):
    thread_of(forge, [f"note number n{number}" for number in range(2500)])
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: seqs(forge, "n2222"), range(4))) == [[2223]] * 4
    assert len(seqs(forge, "note", 5000)) == 2500


def test_a_question_finds_the_reply_that_shares_no_word_with_it(forge):
    filler = [f"Filler about thing{number}." for number in range(30)]
    thread_of(forge, [*filler, "Which queue library shall we take?", "Celery, I think.", *filler])
    assert seqs(forge, "what queue library was picked", 2) == [31, 32]


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("what did bob say of the cache", 2),
        ("what of the cache in March 2024", 1),
        ("the cache as of 2024-06-10", 2),
        ("the cache on 2nd September", 3),
    ],
)
def test_a_query_may_name_an_author_or_a_date(forge, query, first):
    days = {"ann": "2024-03-05", "bob": "2024-06-10", "cy": "2024-09-02"}
    thread_of(forge, [(author, "The cache is cold.", f"{day}T10:00:00.000Z") for author, day in days.items()])
    assert seqs(forge, query)[0] == first


def test_one_line_deep_in_a_long_post_is_found(forge):
    rng = random.Random(1)
    bodies = [code(rng, 5000) for _ in range(60)]
    bodies[7] = f"{code(rng, 90_000)}\nThe socket buffer overflows on retry.\n{code(rng, 90_000)}"
    thread_of(forge, bodies)
    assert seqs(forge, "why does retrying overflow the socket buffer")[0] == 8


def forget(forge, seq):
    with forge.edit("t") as thread:
        thread.tx.execute(update(posts).where(posts.c.seq == seq).values(body=""))
        index.erase(thread.tx, thread.key, seq)


def test_erasing_leaves_no_word_in_any_file(forge, home):
    story = Story(forge)
    said = story.cycle("Tried qzxwvk.", decision="Use qzxwvk", fails="Error: qzxwvk")
    story.cycle("The neighbour stays.")
    assert "qzxwvk" in brief(forge, "t").text
    for kind in ("turn", "decision", "check"):
        forget(forge, said[kind])
    forge.database.scrub()
    assert seqs(forge, "qzxwvk") == []
    assert len(seqs(forge, "neighbour")) == 1
    assert "qzxwvk" not in brief(forge, "t").text
    assert not any(b"zxwvk" in path.read_bytes() for path in home.glob("mobius.db*"))
    with forge.database.read() as tx:
        assert tx.execute(select(marks).where(marks.c.kind.in_(["failing", "cleared", "attempt"]))).all() == []


@pytest.mark.models
def test_encoders_find_by_meaning_and_forget(forge):
    thread_of(forge, [*POSTS, "My puppy chewed the sofa.", "Taxes are due in spring."])
    assert seqs(forge, "dog damaged furniture") == []
    assert seqs(forge, "dog damaged furniture", encoders=True)[0] == 18
    assert seqs(forge, "parse_quoted_field", encoders=True)[0] == 1
    forget(forge, 18)
    assert 18 not in seqs(forge, "dog damaged furniture", 50, encoders=True)
    with forge.database.read() as tx:
        assert len(tx.execute(select(embeddings)).all()) == 18
