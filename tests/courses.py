"""Courses with known truth, made of UWHVF's real slopes and residuals. Shared by the tests and the benchmarks."""

import numpy as np
import pandas as pd

from arcuate import api
from arcuate.cohort.cohort import Cohort
from arcuate.decide.schedule import EVENT

YEARS = 10


def real_lines(uwhvf):
    """For each eye with six fields over four years: its least-squares start, slope and residuals, and its age."""
    lines = []
    for _, eye in uwhvf.frame.dropna(subset="md").groupby(["patient_id", "eye"], sort=False):
        years, md = eye["years"].to_numpy(), eye["md"].to_numpy()
        if len(md) >= 6 and np.ptp(years) >= 4:
            slope, start = np.polyfit(years, md, 1)
            residuals = (md - start - slope * years) * np.sqrt(len(md) / (len(md) - 2))
            lines.append((start, slope, residuals, max(eye["age"].iloc[0], 18)))
    return lines


def monthly(lines, copies, seed, stable=False):
    """[eyes, months]: what a field would measure in each month; and each eye's true slope and age."""
    rng, years = np.random.default_rng(seed), np.arange(YEARS * 12 + 1) / 12
    md = [
        start + slope * years * (not stable) + rng.choice(residuals, len(years))
        for start, slope, residuals, _ in lines * copies
    ]
    slopes, ages = np.array([(slope * (not stable), age) for _, slope, _, age in lines * copies]).T
    return np.clip(md, -33, 3), slopes, ages


def as_cohort(md, tested, ages):
    eye, month = np.nonzero(tested)
    frame = {"patient_id": eye.astype(str), "eye": "OD", "years": month / 12, "age": ages[eye] + month / 12}
    return Cohort(pd.DataFrame(frame | {"md": md[eye, month], "simulated": 1.0}), "Simulated courses")


def on_our_schedule(md, ages):
    """[eyes, months]: when each eye is tested, if `assess` is asked after every field."""
    tested, last = np.zeros(md.shape, bool), np.zeros(len(md), int)
    while (active := np.flatnonzero(last < md.shape[1])).size:
        tested[active, last[active]] = True
        advice = api.assess(as_cohort(md[active], tested[active], ages[active]), rules=api.Rules())
        last[active] += advice["next_test_months"].to_numpy(int)
    return tested


def at_fixed_intervals(shape, tests):
    """As many tests for each eye, on average, evenly spaced; the last gap is as likely to be cut short as in ours."""
    tested, gap = np.zeros(shape, bool), (shape[1] - 1) / (tests - 0.5)
    gaps = gap * np.random.default_rng(0).uniform(0.9, 1.1, shape[0])
    for eye, own in enumerate(gaps):
        tested[eye, np.arange(0, shape[1] - 0.5, own).round().astype(int)] = True
    return tested


def delays(md, slopes, tested, running):
    """Months from a true loss of 3 dB to the first field after it that ends a run of so many fields, each 3 dB below
    the mean of the first two; with a run of 0, to the first field after it. For the eyes that lose that much with two
    years to spare. An eye that is never found counts to the end."""
    found = []
    for eye in np.flatnonzero(slopes <= -EVENT / (YEARS - 2)):
        months, onset = np.flatnonzero(tested[eye]), -EVENT / slopes[eye] * 12
        low = md[eye, months] <= md[eye, months[:2]].mean() - EVENT
        shown = [True, low, low & np.r_[False, low[:-1]]][running]
        found.append(np.r_[months[shown & (months >= onset)], md.shape[1]][0] - onset)
    return np.array(found)


def retest_series(shared, orders, fields=12):
    """Artes's weekly retests, stretched to six-monthly: in their true order, or in so many random ones."""
    table = pd.read_csv(shared / "artes_retest" / "vfpwgRetest24d2.csv").sort_values(["id", "date"])
    healthy = pd.read_csv(shared / "suny_iu" / "vfctrSunyiu24d2.csv")
    points = [f"l{n}" for n in range(1, 55) if n not in (26, 35)]
    normal = np.polyval(np.polyfit(healthy["age"], healthy[points].mean(axis=1), 1), table["age"])
    md = (table[points].mean(axis=1) - normal).to_numpy().reshape(30, 12)
    if orders:
        md = np.random.default_rng(0).permuted(np.tile(md, (orders, 1)), axis=1)
    tested = np.zeros((len(md), 67), bool)
    tested[:, : 6 * fields : 6] = True
    return as_cohort(md.repeat(6, axis=1), tested, np.tile(table["age"].to_numpy(float)[::12], orders or 1))
