"""Where tensors live, and how work is spread over a CPU's cores."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import joblib
import torch

from arcuate.errors import InputError
from arcuate.progress import Progress

Item = TypeVar("Item")
Result = TypeVar("Result")


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep torch's operations on the calling thread.

    Ours are small. Split over threads, each waits for the slowest, so a browser busy on one core slows them many
    times over. One thread also adds in one order, so results do not depend on the number of cores.

    All work on tensors passes through here, so this is also where a full GPU is put into words.
    """
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    except torch.OutOfMemoryError as error:
        torch.cuda.empty_cache()
        raise InputError(
            "The GPU ran out of memory. Your cohort and models are unchanged. Try again when it is free, or start "
            "Arcuate with CUDA_VISIBLE_DEVICES=-1 to use the CPU."
        ) from error
    finally:
        torch.set_num_threads(before)


def in_parallel(work: Callable[[Item, Progress], Result], items: Sequence[Item], progress: Progress) -> list[Result]:
    """Each item on a core of its own, or in turn on a GPU. `progress` hears the mean of the items' shares."""
    shares = [0.0] * len(items)

    def run(index: int) -> Result:
        def report(share: float) -> None:
            shares[index] = share
            progress(sum(shares) / len(shares))

        with one_thread():
            report(0.0)
            result = work(items[index], report)
        report(1.0)
        return result

    workers = min(len(items), joblib.cpu_count(), 8) if best_device().type == "cpu" else 1
    with one_thread():  # new threads inherit this setting, and would otherwise leave their own behind
        return joblib.Parallel(workers, require="sharedmem")(joblib.delayed(run)(index) for index in range(len(items)))
