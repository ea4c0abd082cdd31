"""Shapley values from shap's Kernel explainer, for many eyes in one call."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import numpy as np
import pandas as pd

_ENUMERATED = 11  # players; beyond this, coalitions are sampled
_SAMPLES = 3200
_FEWER = (256, 1600)  # samples, which a pilot may show to be enough
_AGREEMENT = 0.004  # of the largest value; leaves room under 1% for the eyes that the pilot did not see
# Coalitions [m, players], true where the eye's own value is used -> the output for each eye, [m, eyes]
Worth = Callable[[np.ndarray], np.ndarray]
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


def full_budget(players: int) -> int:
    return 2**players if players <= _ENUMERATED else _SAMPLES + 10 * players


def least_budget(pilot: Callable[[int], np.ndarray], players: int) -> int:
    """The fewest coalitions from which `pilot` gives a few eyes what the full budget gives. Smooth models need few."""
    full = full_budget(players)
    fewer = [samples for samples in _FEWER if 10 * players <= samples < full]
    reference = pilot(full) if fewer else np.zeros(1)
    limit = _AGREEMENT * np.abs(reference).max()
    return next((n for n in fewer if np.abs(pilot(n) - reference).max() <= limit), full)


def shapley(worth: Worth, players: int, samples: int) -> np.ndarray:
    """[eyes, players]

    shap is asked to explain the coalition itself, with each eye as one output of the model. It then lays out the
    coalitions once, and `worth` scores all of them for all eyes as a batch.
    """
    import shap

    def model(masks: np.ndarray) -> np.ndarray:
        if len(masks) > 1:
            sampling.close()  # the coalitions are drawn, so other threads may have the generator
        return worth(masks > 0.5)

    with ExitStack() as sampling:
        explainer = shap.KernelExplainer(model, np.zeros((1, players)))
        sampling.enter_context(_seeded())
        values = explainer.shap_values(np.ones(players), nsamples=samples, l1_reg=False, silent=True)
    return np.asarray(values).reshape(players, -1).T
