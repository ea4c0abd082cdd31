"""Where the reordering runs. Its arithmetic is written once, in the operators that numpy and torch share."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

_MANY_EYES = 10_000  # with fewer, the CPU has finished before torch has loaded and the GPU has started


class Engine:
    """numpy, on few enough orders at a time to stay in the cache."""

    name, orders_at_once, visits_at_once = "CPU", 4096, 8000

    def running(self) -> AbstractContextManager:
        return nullcontext()

    def put(self, values: np.ndarray) -> Any:
        return values.astype(np.float32, copy=False) if values.dtype.kind == "f" else values

    def get(self, values: Any) -> np.ndarray:
        return values

    def look_up(self, table: Any, places: Any) -> Any:
        return table.take(places.astype(np.intp), mode="clip")

    def largest(self, values: Any, axis: int) -> Any:
        return values.max(axis)

    def chunks(self, eyes: np.ndarray, orders: int) -> Iterator[np.ndarray]:
        step = max(1, self.orders_at_once // orders)
        return (eyes[start : start + step] for start in range(0, len(eyes), step))


class TorchEngine(Engine):
    orders_at_once, visits_at_once = 400_000, 100_000

    def __init__(self) -> None:
        from arcuate.device import best_device

        self.device = best_device()
        self.name = self.device.type.upper()

    def running(self) -> AbstractContextManager:
        from arcuate.device import one_thread

        return one_thread()

    def put(self, values: np.ndarray) -> Any:
        import torch

        return torch.tensor(super().put(values), device=self.device)

    def get(self, values: Any) -> np.ndarray:
        return values.cpu().numpy()

    def look_up(self, table: Any, places: Any) -> Any:
        return table[places.long().clip(0, len(table) - 1)]

    def largest(self, values: Any, axis: int) -> Any:
        return values.amax(axis)


NUMPY = Engine()


def engine_for(eyes: int) -> Engine:
    """The GPU, when there is one and the job is large."""
    return engine if eyes >= _MANY_EYES and (engine := TorchEngine()).name == "CUDA" else NUMPY
