import pytest
from hypothesis import given
from hypothesis import strategies as st

from mobius.store.fulltext import Collection
from mobius.store.words import words


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("parse_csv_row", "parseCsvRow"),
        ("Café Łódź STRASSE", "cafe lodz Straße"),
        ("cafe\u0301", "café"),
        ("ﾃﾞｰﾀ ＡＰＩ", "データ api"),
        ("the parser's retries", "parser retrying"),
        ("wrote", "writes"),
        ("src/app.py", "src\\app.py"),
    ],
)
def test_spellings_of_one_thing_have_the_same_terms(one, other):
    assert words(one) == words(other) != []


@given(st.text())
def test_a_term_is_never_query_syntax(text):
    assert all(term.isalnum() for term in words(text))


def numbers(collection, query, **options):
    return [number for number, _ in collection.best(query, 10, **options)]


def test_rare_terms_and_short_documents_rank_first(database):
    with database.write() as tx:
        animals = Collection(tx, "animals")
        animals.add([(0, "cat dog"), (1, "cat okapi"), (2**36 - 1, "dog cat with one two three four more"), (3, "?")])
        assert numbers(animals, "okapi dog") == [1, 0, 2**36 - 1]
        assert numbers(animals, "zebra") == numbers(animals, '"*') == []


def test_a_collection_is_ranked_by_its_own_documents_alone(database):
    with database.write() as tx:
        mine, others = Collection(tx, "mine"), Collection(tx, "others")
        mine.add([(1, "cat"), (2, "dog")])
        before = mine.best("cat", 10)
        others.add((number, "cat") for number in range(100))
        assert mine.best("cat", 10) == before
        assert Collection(tx, "empty").best("cat", 10) == []


def test_removing_leaves_the_scores_of_never_having_added(database):
    with database.write() as tx:
        edited, fresh = Collection(tx, "edited"), Collection(tx, "fresh")
        edited.add([(1, "cat"), (2, "cat 猫 dog bird"), (3, "dog fish")])
        fresh.add([(1, "cat"), (2, "owl"), (3, "dog fish")])
        edited.remove([2, 99])
        edited.add([(2, "owl")])
        assert edited.best("cat dog owl 猫", 10) == fresh.best("cat dog owl 猫", 10)


def test_a_common_term_is_cut_to_the_latest_and_a_rare_one_is_not(database):
    with database.write() as tx:
        notes = Collection(tx, "notes")
        notes.add([(0, "common okapi"), *((number, "common") for number in range(1, 50))])
        assert numbers(notes, "common okapi", most=3) == [0, 49, 48, 47]
