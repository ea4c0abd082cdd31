"""Where tensors live, and on how many threads."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import torch

from arcuate.errors import InputError
from arcuate.parallel import Item, Result, spread
from arcuate.progress import Progress


def has_gpu() -> bool:
    return torch.cuda.is_available()


def best_device() -> torch.device:
    return torch.device("cuda" if has_gpu() else "cpu")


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


def in_parallel(
    work: Callable[[Item, Progress], Result], items: Sequence[Item], progress: Progress, *, far: bool = False
) -> list[Result]:
    """`spread`, for tensors: each item on a core of its own, or in turn on a GPU."""

    def run(item: Item, report: Progress) -> Result:
        with one_thread():
            return work(item, report)

    with one_thread():  # new threads inherit this setting, and would otherwise leave their own behind
        return spread(run, items, progress, threads=best_device().type == "cpu", far=far)
