"""Blocking calls as coroutines."""

from collections.abc import Callable
from typing import TypeVar

from ._run import Stop

Result = TypeVar("Result")


async def in_background(work: Callable[[Stop], Result]) -> Result:
    """Does the work on a thread of the event loop's executor. Cancelling the task stops it."""
    import asyncio  # slow to import, and most programs never need it

    stop = Stop()
    try:
        return await asyncio.to_thread(work, stop)
    finally:
        stop.request()
