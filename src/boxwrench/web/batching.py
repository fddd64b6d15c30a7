"""Answering together the small requests that come while one is being answered."""

import asyncio
from collections.abc import Awaitable, Callable
from itertools import islice
from typing import Any


class Batcher:
    """`answer` gives a result for each item, whatever the others are. No request waits for more."""

    def __init__(self, answer: Callable[[list[Any]], Awaitable[list[Any]]]) -> None:
        self._answer = answer
        self._waiting: list[tuple[list[Any], asyncio.Future[list[Any]]]] = []
        self._working: asyncio.Task[None] | None = None

    async def __call__(self, items: list[Any]) -> list[Any]:
        reply: asyncio.Future[list[Any]] = asyncio.get_running_loop().create_future()
        self._waiting.append((items, reply))
        if self._working is None or self._working.done():
            self._working = asyncio.create_task(self._work())
        return await asyncio.shield(reply)

    async def _work(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting, []
            try:
                results = iter(await self._answer([item for items, _ in batch for item in items]))
            except Exception as error:
                for _, reply in batch:
                    reply.set_exception(error)
            else:
                for items, reply in batch:
                    reply.set_result(list(islice(results, len(items))))
