"""What is known of each eye's pressure: the latest, the untreated one, and a summary of dense readings."""

import numpy as np
import pandas as pd

from arcuate.cohort.cohort import Cohort
from arcuate.cohort.variables import DAYS_A_YEAR
from arcuate.cohort.visits import Window

HIGH_IOP = 21  # mmHg
DENSE_DAYS, DENSE_READINGS = 30, 6  # so many readings within the days up to the last are summarised
_NOISE, _FAR_BELOW = 2.0, 0.7  # mmHg; and a share of the untreated pressure
_LATELY = 0.5  # years
_COLUMNS = ["years", "iop", "baseline_iop", "treated", "intervention", "iop_readings", "iop_peak", "iop_sd"]


def pressures(cohort: Cohort, since: np.ndarray) -> pd.DataFrame:
    """`iop_mean` is over the visits from `since`, each eye's time in years. `spike` is the highest reading of the
    last half year under the present treatment."""
    years, iop, baseline, treated, intervention, readings, peak, sd = (
        cohort.frame.reindex(columns=_COLUMNS).to_numpy(dtype=float).T
    )
    eye, eyes, years = cohort.eye_index, len(cohort.eyes), np.nan_to_num(years)
    first, last = np.searchsorted(eye, np.arange(eyes)), Window("latest").bounds(cohort)[1]
    latest = Window("latest", anchor="iop").bounds(cohort)[1]

    def total(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return np.bincount(eye[rows], values[rows], eyes)

    def mean(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        weight = total(weights, rows)
        return total(iop * weights, rows) / np.where(weight > 0, weight, np.nan)

    def so_far(values: np.ndarray) -> np.ndarray:
        """The sum over each row's earlier visits."""
        before = values.cumsum() - values
        return before - before[first][eye]

    # Off drops is not untreated after laser or surgery. Nor when the pressure did not rise on stopping them, or lies
    # far below the stated untreated one: something else then holds it down. A visit's reading comes before its laser.
    measured, ones, readings = np.isfinite(iop), np.ones(len(eye)), np.nan_to_num(readings, nan=1)
    on_drops = measured & (treated == 1)
    usual = so_far(np.where(on_drops, iop, 0)) / np.where(so_far(on_drops * 1) > 0, so_far(on_drops * 1), np.nan)
    held_down = (treated == 0) & ((iop < usual - _NOISE) | (iop < _FAR_BELOW * baseline))
    interventions = so_far((intervention == 1) * 1)
    untreated = (treated == 0) & (interventions == 0) & ~held_down
    reference = np.where(np.isnan(baseline[last]), mean(untreated & measured, ones), baseline[last])
    lower = untreated[latest] & (iop[latest] >= _FAR_BELOW * reference)
    future = (
        cohort.frame["date"].gt(pd.Timestamp.now()).to_numpy() if "date" in cohort.frame else np.zeros(len(eye), bool)
    )
    past = np.maximum.accumulate(np.where(measured & ~future, np.arange(len(eye)), -1))[last]
    said = np.maximum.accumulate(np.where(np.isfinite(treated), np.arange(len(eye)), -1))[last]
    window = measured & (years >= since[eye])

    dense = measured & (years >= years[latest][eye] - DENSE_DAYS / DAYS_A_YEAR) & cohort.has("years")
    count, level = total(readings, dense), mean(dense, readings)
    squares = total((readings - 1) * np.nan_to_num(sd) ** 2 + readings * (iop - level[eye]) ** 2, dense)
    highest = np.fmax.reduceat(np.where(dense, np.fmax(iop, peak), np.nan), first)
    changes = interventions + so_far(np.r_[treated[1:] > treated[:-1], False] * 1)
    lately = measured & (years >= years[latest][eye] - _LATELY) & (changes == changes[latest][eye])
    summary = {"readings": count, "mean": level, "peak": highest, "sd": np.sqrt(squares / (count - 1).clip(1))}
    return pd.DataFrame(
        {
            "iop": iop[latest],
            "iop_peak": np.fmax(highest, np.where(past >= first, np.fmax(iop, peak)[past], np.nan)),
            "spike": np.fmax.reduceat(np.where(lately, np.fmax(iop, peak), np.nan), first),
            "in_future": future[last],
            "held_down": held_down[latest] & (interventions[latest] == 0),
            "iop_age": years[last] - years[latest],
            "treated": np.where(untreated[latest], 0, np.where(np.isnan(treated[latest]), np.nan, 1)),
            "last_known_untreated": (said >= first) & untreated[said] & (intervention[said] != 1),
            "untreated_iop": np.where(lower, np.fmin(reference, iop[latest]), reference),
            "iop_mean": np.where(np.isnan(later := mean(window & ~untreated, ones)), mean(window, ones), later),
        }
        | {f"dense_{name}": np.where(count >= DENSE_READINGS, values, np.nan) for name, values in summary.items()}
    )
