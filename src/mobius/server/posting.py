"""Group commit: posts that arrive while the disk is busy share the next transaction, and so one sync."""

import asyncio
from collections.abc import Callable
from itertools import groupby
from typing import NamedTuple

from mobius.forge.forge import Forge
from mobius.remote.desk import PostJson
from mobius.remote.waiting import in_thread

MAX_GROUP = 200


class _Waiting(NamedTuple):
    ticket: str
    post: Callable[[], PostJson]
    answer: asyncio.Future[PostJson]


class Posting:
    def __init__(self, forge: Forge) -> None:
        self._forge = forge
        self._queue: list[_Waiting] = []
        self._writer: asyncio.Task[None] | None = None

    async def add(self, ticket: str, post: Callable[[], PostJson]) -> PostJson:
        """Returns once the post is on disk."""
        waiting = _Waiting(ticket, post, asyncio.get_running_loop().create_future())
        self._queue.append(waiting)
        self._writer = self._writer or asyncio.create_task(self._drain())
        return await waiting.answer

    async def _drain(self) -> None:
        try:
            while self._queue:
                # In ticket order, so that two replicas never wait for each other's locks.
                group = sorted(self._queue[:MAX_GROUP], key=lambda waiting: waiting.ticket)
                del self._queue[:MAX_GROUP]
                for waiting, outcome in zip(group, await in_thread(self._write, group), strict=True):
                    if waiting.answer.cancelled():
                        continue
                    if isinstance(outcome, Exception):
                        waiting.answer.set_exception(outcome)
                    else:
                        waiting.answer.set_result(outcome)
        finally:
            self._writer = None

    def _write(self, group: list[_Waiting]) -> list[PostJson | Exception]:
        outcomes: list[PostJson | Exception] = []
        if len(group) > 1:
            committing = False
            try:
                with self._forge.database.write():
                    for ticket, posts in groupby(group, lambda waiting: waiting.ticket):
                        with self._forge.edit(ticket):
                            outcomes += [waiting.post() for waiting in posts]
                    committing = True
                return outcomes
            except Exception as error:
                if committing:  # it may have been stored, so only the senders may repeat it
                    return [error] * len(group)
        return [_alone(waiting) for waiting in group]


def _alone(waiting: _Waiting) -> PostJson | Exception:
    """One refused post must not take its group with it."""
    try:
        return waiting.post()
    except Exception as error:
        return error
