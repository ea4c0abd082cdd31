"""Spread work over this computer's cores, or over a Dask cluster. Both go through joblib, and give the same results."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

from arcuate.errors import InputError, quoted
from arcuate.progress import Progress, silent

Item = TypeVar("Item")
Result = TypeVar("Result")
SCHEDULER = "ARCUATE_SCHEDULER"
_MOST_THREADS, _CONNECT_SECONDS = 8, 10
_client: ContextVar[Any] = ContextVar("client", default=None)
_inside: ContextVar[bool] = ContextVar("inside", default=False)


@contextmanager
def cluster(address: str) -> Iterator[None]:
    """Within this, repeats, searches and the analysis of large cohorts run on that Dask scheduler's workers.

    The cohort's values are sent to them.
    """
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("A cluster needs Dask. Install Arcuate with its extra: arcuate[cluster].") from error
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {quoted(address)}. Check the address.") from error
    token = _client.set(client)
    try:
        yield
    finally:
        _client.reset(token)
        client.close()


def _alone(work: Callable[[Item, Progress], Result], item: Item, progress: Progress) -> Result:
    """One item, whose own parts then take turns."""
    token = _inside.set(True)
    try:
        return work(item, progress)
    finally:
        _inside.reset(token)


def spread(
    work: Callable[[Item, Progress], Result],
    items: Sequence[Item],
    progress: Progress,
    *,
    threads: bool = True,
    far: bool = False,
) -> list[Result]:
    """`progress` hears the mean of the items' shares. Only work marked `far` ever leaves this computer."""
    import joblib
    from threadpoolctl import threadpool_limits

    if far and len(items) > 1 and not _inside.get():
        if _client.get() is not None:
            return _on_cluster(work, items, progress)
        if address := os.environ.get(SCHEDULER):
            with cluster(address):
                return _on_cluster(work, items, progress)
    shares = [0.0] * len(items)
    workers = min(len(items), joblib.cpu_count(), _MOST_THREADS) if threads and not _inside.get() else 1

    def run(index: int) -> Result:
        def report(share: float) -> None:
            shares[index] = share
            progress(sum(shares) / len(shares))

        report(0.0)
        result = _alone(work, items[index], report) if workers > 1 else work(items[index], report)
        report(1.0)
        return result

    if workers <= 1:
        return [run(index) for index in range(len(items))]
    with threadpool_limits(1, "blas"):  # every core has work already, and idle BLAS threads spin
        return joblib.Parallel(workers, require="sharedmem")(joblib.delayed(run)(index) for index in range(len(items)))


def _on_cluster(work: Callable[[Item, Progress], Result], items: Sequence[Item], progress: Progress) -> list[Result]:
    """Each task carries its own data, and nothing is left on a worker, so Dask can repeat what a lost one held."""
    import joblib
    from distributed import KilledWorker

    results: list[Result] = []
    try:
        with joblib.parallel_config("dask", client=_client.get(), wait_for_workers_timeout=_CONNECT_SECONDS):
            tasks = (joblib.delayed(partial(_alone, work, item, silent))() for item in items)
            for result in joblib.Parallel(-1, return_as="generator", batch_size=1)(tasks):
                results.append(result)
                progress(len(results) / len(items))
    except (KilledWorker, OSError, ImportError) as error:
        raise InputError(
            f"The cluster could not finish the work ({type(error).__name__}). It needs workers with enough memory and "
            "this version of Arcuate. Your cohort and models are unchanged."
        ) from error
    return results
