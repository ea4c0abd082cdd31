"""Simulated series of 24-2 fields: a hill of vision, defects along the nerve fibres, and noise that grows with loss."""

import numpy as np
import pandas as pd

from arcuate.cohort.grids import GRID_24_2

_VISITS = 8


def _defects(rng: np.random.Generator, eyes: int) -> np.ndarray:
    """[eyes, 54], from 0 to 1: an arc about fixation in one hemifield, deepest nasally."""
    x, y = GRID_24_2.T
    side = rng.choice([-1, 1], (eyes, 1), p=[0.4, 0.6])
    radius, width, reach = (rng.uniform(*span, (eyes, 1)) for span in ((8, 22), (4, 9), (50, 170)))
    arc = np.exp(-0.5 * ((np.hypot(0.8 * x, y) - radius) / width) ** 2)
    return arc * (side * y > 0) / (1 + np.exp((np.degrees(np.arctan2(np.abs(y), -x)) - reach) / 12))


def field_series(rng: np.random.Generator, patients: int) -> pd.DataFrame:
    """Both eyes at each visit. Two patients in three have glaucoma, and a third of their eyes get worse."""
    eyes, (x, y) = 2 * patients, GRID_24_2.T
    sick = np.repeat(np.arange(patients) % 3 < 2, 2)
    worsening = sick & (np.arange(eyes) % 9 % 4 == 0)
    days = np.repeat(rng.integers(170, 280, (patients, _VISITS)).cumsum(axis=1), 2, axis=0)
    years = (days - days[:, :1]) / 365.25
    age = np.repeat(rng.normal(64, 9, patients).clip(42, 85), 2)[:, None] + years
    first, second = _defects(rng, eyes), _defects(rng, eyes)
    loss = sick[:, None] * (first * rng.gamma(3, 5, (eyes, 1)) + second * rng.gamma(0.6, 6, (eyes, 1)))
    rate = worsening[:, None] * (first + 0.4 * second + 0.05) * rng.uniform(1.5, 3.5, (eyes, 1))
    hill = 32 - 0.0045 * x**2 - 0.007 * y**2 + 0.02 * x - 0.045 * y + rng.normal(0, 1, (eyes, 1))
    true = (hill - loss)[:, None] - rate[:, None] * years[..., None] - 0.06 * (age[..., None] - 60)
    noise = np.minimum(np.exp(3 - 0.09 * true), 5.5) * rng.normal(size=true.shape)
    seen = (true + noise + rng.normal(0, 0.45, (eyes, _VISITS, 1))).round().clip(-1, 40)
    seen[..., 25], seen[..., 34] = (seen[..., 25] - rng.integers(3, 15, age.shape)).clip(-1), -1
    each = {
        "patient_id": np.char.add("SIM-", (np.arange(eyes) // 2 + 1).astype(str)),
        "eye": np.tile(["OD", "OS"], patients),
        "glaucoma": sick.astype(int),
    }
    visits = {
        "date": np.datetime64("2018-01-01") + days,
        "age": age.round(1),
        "iop": (rng.normal(15.5 + 2.5 * worsening, 2)[:, None] + rng.normal(0, 1.8, age.shape)).round().clip(7),
        "false_positives": rng.exponential(4, age.shape).round().clip(0, 40),
        "false_negatives": rng.exponential(4, age.shape).round().clip(0, 40),
        "fixation_losses": rng.exponential(5, age.shape).round().clip(0, 60),
    }
    return pd.DataFrame(
        {name: values.repeat(_VISITS) for name, values in each.items()}
        | {name: values.ravel() for name, values in visits.items()}
        | {f"l{number}": values.ravel() + 0.0 for number, values in enumerate(np.moveaxis(seen, 2, 0), 1)}
    )
