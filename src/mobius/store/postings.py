"""The part of full-text search that differs between the databases: lists of row ids by term."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

from sqlalchemy import Connection

from mobius.store import fts5, tsvector


class Postings(Protocol):
    def add(self, tx: Connection, collection: int, row: int, terms: Iterable[str]) -> None: ...

    def lists(self, tx: Connection, collection: int, terms: Sequence[str], most: int) -> list[str]:
        """For each term its highest `most` rows, highest first, as numbers between spaces."""

    def remove(self, tx: Connection, collection: int, numbers: Sequence[int], shift: int) -> list[int]:
        """Remove each row for which `row >> shift` is among the numbers, and say how many terms each had."""

    def purge(self, tx: Connection) -> None: ...

    def export(self, tx: Connection) -> Iterator[tuple[int, int, list[str]]]:
        """Every row of every collection, as it was given to `add`."""


def postings(tx: Connection) -> Postings:
    if tx.dialect.name == "sqlite":
        return fts5
    return tsvector
