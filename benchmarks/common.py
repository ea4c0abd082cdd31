"""What the benchmarks share. Each prints Markdown tables; ARCUATE_DATA must hold the public cohorts."""

import os
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))  # for the browser driver
DATA = Path(os.environ["ARCUATE_DATA"])
GRAPE = DATA / "grape" / "VF and clinical information.xlsx"


@contextmanager
def empty_home():
    """So that nothing comes from the cache."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["ARCUATE_HOME"] = folder
        yield Path(folder)


def seconds(work, runs=1):
    """The median time of `work`, each run with an empty cache; and its last result."""
    times = []
    for _ in range(runs):
        with empty_home():
            start = time.perf_counter()
            result = work()
            times.append(time.perf_counter() - start)
    return float(np.median(times)), result


def heading(*titles):
    print(f"\n| {' | '.join(titles)} |\n|{'---|' * len(titles)}", flush=True)


def row(*cells):
    print(f"| {' | '.join(f'{cell:.3g}' if isinstance(cell, float) else str(cell) for cell in cells)} |", flush=True)


def figure(value, lower, upper, decimals=3):
    return f"{value:.{decimals}f} ({lower:.{decimals}f} to {upper:.{decimals}f})"


def curved(rows, inputs=13, seed=0):
    """A simulated cohort whose truth is far from linear."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, inputs))
    frame = pd.DataFrame(x, columns=[f"x_{chr(97 + k)}" for k in range(inputs)])
    truth = 2 * np.tanh(2 * x[:, 0]) + x[:, 1] * x[:, 2] + np.abs(x[:, 3]) + 0.5 * x[:, 4]
    return frame.assign(score=truth + rng.normal(0, 0.7, rows), simulated=1)


def run(*parts):
    """All the parts, or those named on the command line."""
    for part in parts:
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with empty_home():
                part()
