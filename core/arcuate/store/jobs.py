"""Long work on a background thread, with progress and cancel. It outlives the page that started it."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Executor, wait
from typing import Any

from arcuate.errors import InputError
from arcuate.progress import Progress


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
            logging.getLogger(__name__).exception("A background job failed")
            self.error = (
                f"The work stopped on an unexpected fault ({type(error).__name__}), which the terminal describes. "
                "Your cohort and models are unchanged."
            )
