"""How long work reports to whoever started it."""

from collections.abc import Callable

# Called with the share done, from 0 to 1. It may raise to stop the work.
Progress = Callable[[float], None]


def silent(_: float) -> None:
    """The progress of a caller who is not watching."""


def part(progress: Progress, index: int, count: int) -> Progress:
    """The progress of one of `count` equal parts."""
    return lambda share: progress((index + share) / count)
