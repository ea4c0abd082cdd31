"""Long work on a background thread, with progress and cancel. It outlives the page that started it."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor, wait
from contextlib import contextmanager
from threading import Condition, Lock, get_ident
from typing import Any

from arcuate.errors import InputError
from arcuate.progress import Progress
from arcuate.store import faults
from arcuate.store.owners import Owner, acting_for

MAX_JOBS, MAX_OWN_JOBS = 24, 6
_GIVE_WAY_SECONDS = 1.0  # at most, at a time, so that work still ends on a busy day
_turns, _answering = Condition(), set[int]()


@contextmanager
def first_in_line() -> Iterator[None]:
    """While this runs, jobs pause at their next report of progress. A patient's answer comes before training."""
    _answering.add(get_ident())
    try:
        yield
    finally:
        with _turns:
            _answering.discard(get_ident())
            _turns.notify_all()


class _Cancelled(BaseException):
    """Not an Exception, so that no library on the way up can swallow it."""


class Job:
    """When it has ended, `cancelled`, `error` or else `result` says how."""

    def __init__(self, executor: Executor, title: str, work: Callable[[Progress], Any]) -> None:
        self.title = title
        self.share = 0.0
        self.started: float | None = None
        self.result: Any = None
        self.error = ""
        self.cancelled = False
        self._stop = False
        self._future = executor.submit(self._run, work)

    @property
    def done(self) -> bool:
        return self._future.done()

    def wait(self, seconds: float | None = None) -> None:
        if not self.done:
            wait([self._future], seconds)

    def cancel(self) -> None:
        self._stop = True
        self.cancelled |= self._future.cancel()

    def _report(self, share: float) -> None:
        with _turns:
            _turns.wait_for(lambda: not _answering, _GIVE_WAY_SECONDS)
        if self._stop:
            raise _Cancelled
        self.share = max(self.share, min(share, 1.0))

    def _run(self, work: Callable[[Progress], Any]) -> None:
        self.started = time.monotonic()
        try:
            self.result = work(self._report)
        except _Cancelled:
            self.cancelled = True
        except InputError as error:
            self.error = str(error)
        except Exception as error:
            self.error = faults.describe(error)


class Queue:
    """Runs a few jobs at a time, each for its owner, and refuses to keep many waiting."""

    def __init__(self, workers: int = 2) -> None:
        self._executor = ThreadPoolExecutor(workers, thread_name_prefix="arcuate-job")
        self._jobs: list[tuple[Owner, Job]] = []
        self._lock = Lock()

    def start(self, who: Owner, title: str, work: Callable[[Progress], Any]) -> Job:
        with self._lock:
            self._jobs = [(whose, job) for whose, job in self._jobs if not job.done]
            if len(self._jobs) >= MAX_JOBS or sum(whose == who for whose, _ in self._jobs) >= MAX_OWN_JOBS:
                raise InputError(
                    f"Too much is waiting: the limit is {MAX_OWN_JOBS} jobs of your own, and {MAX_JOBS} in all. "
                    "Wait for one to end, or cancel one."
                )
            self._jobs.append((who, job := Job(self._executor, title, acting_for(who)(work))))
        return job
