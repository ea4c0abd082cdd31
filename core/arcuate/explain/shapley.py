"""Shapley values from shap's Kernel explainer, for many eyes in one call."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

import numpy as np
import pandas as pd

ENUMERATED = 11  # players; beyond this, coalitions are sampled
_SAMPLES = 3000
_GLOBAL_RANDOM_STATE = threading.Lock()  # shap samples from numpy's global generator


@dataclass(frozen=True, eq=False)
class Explanation:
    """For each row, base plus the contributions is the output."""

    eyes: pd.DataFrame  # patient_id, eye
    base: np.ndarray
    output: np.ndarray
    contributions: pd.DataFrame
    values: pd.DataFrame  # the inputs, under the same columns
    labels: dict[str, str]
    units: dict[str, str]

    def table(self) -> pd.DataFrame:
        return self.eyes.assign(base_value=self.base, output=self.output).join(self.contributions.add_prefix("shap_"))


@contextmanager
def _seeded() -> Iterator[None]:
    with _GLOBAL_RANDOM_STATE:
        state = np.random.get_state()
        np.random.seed(0)
        try:
            yield
        finally:
            np.random.set_state(state)


def shapley(worth: Callable[[np.ndarray], np.ndarray], players: int) -> np.ndarray:
    """`worth` maps coalitions [m, players] (true where the eye's own value is used) to [m, eyes]. -> [eyes, players]

    shap is asked to explain the coalition itself, with each eye as one output of the model. It then lays out the
    coalitions once, and `worth` scores all of them for all eyes as a batch.
    """
    import shap

    explainer = shap.KernelExplainer(lambda masks: worth(masks > 0.5), np.zeros((1, players)))
    with nullcontext() if players <= ENUMERATED else _seeded():
        samples = 2**players if players <= ENUMERATED else _SAMPLES + 10 * players
        values = explainer.shap_values(np.ones(players), nsamples=samples, l1_reg=False, silent=True)
    return np.asarray(values).reshape(players, -1).T
