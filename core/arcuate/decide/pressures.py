"""What is known of each eye's pressure: the latest, the untreated one, and a summary of dense readings."""

import numpy as np
import pandas as pd

from arcuate.cohort.cohort import Cohort
from arcuate.cohort.variables import DAYS_A_YEAR
from arcuate.cohort.visits import Window

HIGH_IOP, URGENT_IOP = 21, 30  # mmHg
DENSE_DAYS, DENSE_READINGS = 30, 6  # so many readings within the days up to the last are summarised
_COLUMNS = ["years", "iop", "baseline_iop", "treated", "intervention", "iop_readings", "iop_peak", "iop_sd"]


def pressures(cohort: Cohort, since: np.ndarray) -> pd.DataFrame:
    """`iop_mean` is over the visits from `since`, each eye's time in years."""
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

    # An eye that is off drops after laser or surgery is not untreated. A visit's reading precedes its intervention.
    before = (intervention == 1).cumsum() - (intervention == 1)
    untreated = (treated == 0) & (before == before[first][eye])
    measured, ones, readings = np.isfinite(iop), np.ones(len(eye)), np.nan_to_num(readings, nan=1)
    reference = np.where(np.isnan(baseline[last]), mean(untreated & measured, ones), baseline[last])
    said = np.maximum.accumulate(np.where(np.isfinite(treated), np.arange(len(eye)), -1))[last]
    window = measured & (years >= since[eye])

    dense = measured & (years >= years[latest][eye] - DENSE_DAYS / DAYS_A_YEAR) & cohort.has("years")
    count, level = total(readings, dense), mean(dense, readings)
    squares = total((readings - 1) * np.nan_to_num(sd) ** 2 + readings * (iop - level[eye]) ** 2, dense)
    highest = np.fmax.reduceat(np.where(dense, np.fmax(iop, peak), np.nan), first)
    summary = {"readings": count, "mean": level, "peak": highest, "sd": np.sqrt(squares / (count - 1).clip(1))}
    return pd.DataFrame(
        {
            "iop": iop[latest],
            "iop_peak": np.fmax(iop, peak)[latest],
            "iop_age": years[last] - years[latest],
            "treated": np.where(untreated[latest], 0, np.where(np.isnan(treated[latest]), np.nan, 1)),
            "last_known_untreated": (said >= first) & untreated[said] & (intervention[said] != 1),
            "untreated_iop": np.where(untreated[latest], np.fmin(reference, iop[latest]), reference),
            "iop_mean": np.where(np.isnan(later := mean(window & ~untreated, ones)), mean(window, ones), later),
        }
        | {f"dense_{name}": np.where(count >= DENSE_READINGS, values, np.nan) for name, values in summary.items()}
    )
