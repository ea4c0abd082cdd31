"""Each eye's answer from a model: a prediction, a decision or a forecast, with whatever qualifies it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from arcuate.cohort.cohort import Cohort
from arcuate.cohort.variables import variable
from arcuate.cohort.visits import Window, eye_table, refused_eyes
from arcuate.decide.cutoffs import decide
from arcuate.decide.scope import beyond, join, outside_training, scope
from arcuate.device import one_thread
from arcuate.errors import InputError
from arcuate.forecast.fitting import HORIZON
from arcuate.forecast.kalman import Forecaster
from arcuate.forecast.series import Series
from arcuate.learn.ensemble import LEVELS, Ensemble
from arcuate.model import Model

MAX_YEARS = 20
HIGH_IOP, URGENT_IOP = 21, 30  # mmHg
FAST_LOSS = -1.0  # dB a year


def check_level(level: float) -> None:
    if not LEVELS[0] <= level <= LEVELS[-1]:
        raise InputError(f"An interval's level must be from {LEVELS[0]} to {LEVELS[-1]}, not {level:g}.")


def mark(table: pd.DataFrame, simulated: bool) -> pd.DataFrame:
    """Results that rest on simulated data say so in every row."""
    return table.assign(simulated=1) if simulated else table


@one_thread()
def predictions(model: Model, cohort: Cohort, level: float) -> pd.DataFrame:
    card = model.card
    eyes = scope(card, cohort)
    ensemble = Ensemble.from_arrays(model.weights, card.kind == "yes-no")
    output = np.where(eyes.unanswered, np.nan, ensemble.predict(eyes.x))
    if card.kind == "yes-no":
        low, high = (card.cutoffs.low, card.cutoffs.high) if card.cutoffs else (0.0, 1.0)
        columns = {"probability": output, "decision": np.where(eyes.doubtful, "refer", decide(output, low, high))}
    else:
        half, outcome = ensemble.half_width(eyes.x, output, level), variable(card.outcome.name)
        ceiling = np.full(len(output), outcome.high)
        if card.request.task == "iop-reduction" and card.window.anchor in eyes.table:  # no fall exceeds the IOP
            first = eyes.table[card.window.anchor].to_numpy()
            ceiling = np.fmin(ceiling, first - variable("iop").low)
            urgent = f"An IOP of {URGENT_IOP} mmHg or more needs attention: do not count on it to fall by itself."
            eyes.notes[first >= URGENT_IOP] = [f"{urgent} {note}".rstrip() for note in eyes.notes[first >= URGENT_IOP]]
        ends = {"prediction": output, "lower": output - half, "upper": output + half}
        columns = {name: values.clip(outcome.low, ceiling) for name, values in ends.items()}
    return cohort.eyes.assign(**columns, note=eyes.notes)


def years_since_field(cohort: Cohort, series: Series) -> np.ndarray:
    """From each eye's latest field to its last visit, which may have had none."""
    if not cohort.has("years"):
        return np.zeros(len(series.last))
    last_visit = cohort.frame["years"].fillna(0).groupby(cohort.eye_index).max().to_numpy()
    return last_visit[series.eye[series.last]] - series.years[series.last]


def check_years(years: Sequence[float]) -> None:
    if not len(years) or not all(0 <= year <= MAX_YEARS for year in years):
        raise InputError(f"Give one or more years to forecast, each from 0 to {MAX_YEARS}.")


@one_thread()
def forecasts(model: Model, cohort: Cohort, years: Sequence[float], level: float) -> pd.DataFrame:
    check_years(years)
    series, count = Series.of(cohort), len(cohort.eyes)
    measured = series.eye[series.last]
    ahead = np.full((count, len(years)), np.nan)
    ahead[measured] = years_since_field(cohort, series)[:, None] + np.array(years, dtype=float)
    values = np.full((3, count, len(years)), np.nan)
    values[:, measured] = (
        Forecaster.from_arrays(model.weights)
        .quantiles(
            series, series.last.repeat(len(years)), ahead[measured].ravel(), [0.5, (1 - level) / 2, (1 + level) / 2]
        )
        .reshape(3, len(measured), -1)
    )

    latest = eye_table(cohort, ["md", "age", "iop", "treated"], Window(end="latest"))
    usual_care = "and the forecast assumes usual care: it may be too hopeful."
    remarks = [
        (latest["md"].isna().to_numpy(), "There is no MD to forecast from."),
        (refused_eyes(cohort, "md"), "An impossible or unreadable MD was left out."),
        *((beyond(entry, latest[entry.name].to_numpy()), outside_training(entry)) for entry in model.card.inputs),
        (latest["iop"].gt(HIGH_IOP).to_numpy(), f"The latest IOP is above {HIGH_IOP} mmHg, {usual_care}"),
        (latest["treated"].eq(0).to_numpy(), f"The eye is untreated, {usual_care}"),
    ]
    notes = join(remarks, count)
    slopes = series.slopes()
    for eye, slope in slopes[slopes <= FAST_LOSS].items():
        fast = f"This eye has lost {-slope:.1f} dB a year. The forecast expects care to slow that; it may not."
        notes[eye] = f"{fast} {notes[eye]}".rstrip()
    notes = notes.repeat(len(years))
    far = ahead.ravel() > HORIZON[1]
    notes[far] = [f"{note} This is beyond the {HORIZON[1]} years that were validated.".lstrip() for note in notes[far]]
    md, lower, upper = values.reshape(3, -1)
    rows = cohort.eyes.iloc[np.arange(count).repeat(len(years))].reset_index(drop=True)
    return rows.assign(years=np.tile(years, count), md=md, lower=lower, upper=upper, note=notes)
