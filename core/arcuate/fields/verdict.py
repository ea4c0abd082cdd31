"""Our verdict on whether an eye is getting worse: one permutation test, which flags at most 5% of stable eyes."""

from functools import partial

import numpy as np
import pandas as pd

from arcuate.cohort.cohort import Cohort
from arcuate.fields import evidence, fitted
from arcuate.fields.maps import Maps
from arcuate.fields.orders import ALPHA, FEWEST, p_value, poplr
from arcuate.fields.series import Batch, Series

# Our normals' rate of ageing is an estimate from 91 people, so loss must outrun it by about its standard error.
ALLOWANCE = 0.01  # dB a year


def too_few(length: int) -> str:
    return f"A verdict needs {FEWEST} fields, and it has {length}."


def p_values(time: np.ndarray, sensitivity: np.ndarray, standard: bool = True) -> np.ndarray:
    """For [eyes, fields] years and [eyes, fields, points] sensitivities free of ageing. Off the 24-2, PoPLR's."""
    allowed = sensitivity + ALLOWANCE * (time - time.mean(axis=1, keepdims=True))[..., None]
    if not standard:
        return np.array([poplr(*eye)[1] for eye in zip(time, np.maximum(allowed, evidence.FLOOR), strict=True)])
    weights = {name: table.astype(np.float32) for name, table in fitted.shipped("verdict").items()}
    channels = evidence.weigh(weights, *evidence.describe(allowed))
    eyes = ([evidence.Channels(*(part[eye] for part in own)) for own in channels] for eye in range(len(time)))
    return np.array([p_value(partial(evidence.total, own), years) for own, years in zip(eyes, time, strict=True)])


def judge(batch: Batch) -> np.ndarray:
    if batch.length < FEWEST:
        return np.full(len(batch.eyes), np.nan)
    return p_values(batch.time, batch.deviation + batch.normal, batch.standard)


def flagged(p: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(p), np.nan, p < ALPHA)


def verdicts(cohort: Cohort) -> pd.DataFrame:
    """For each of `cohort.eyes`: `progressing` (1, 0, or NaN if it cannot be judged), `p_value`, `fields`, `note`."""
    series = Series(Maps(cohort))
    p, fields, notes = np.full(len(cohort.eyes), np.nan), np.zeros(len(cohort.eyes), int), list(series.notes)
    for batch in series.batches():
        p[batch.eyes], fields[batch.eyes] = judge(batch), batch.length
        for eye in batch.eyes if batch.length < FEWEST else []:
            notes[eye] = f"{too_few(batch.length)} {notes[eye]}".strip()
    return pd.DataFrame({"progressing": flagged(p), "p_value": p, "fields": fields, "note": notes})
