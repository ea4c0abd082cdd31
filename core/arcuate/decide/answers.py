"""Each eye's answer from a model: a prediction, a decision or a forecast, with whatever qualifies it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from arcuate.cohort.cohort import LOST_VISIT, Cohort
from arcuate.cohort.variables import variable
from arcuate.cohort.visits import Window, eye_table, iop_reduction, refused_eyes
from arcuate.decide.scope import LOST_VISIT_NOTE, append, beyond, join, outside_training, scope
from arcuate.decide.triage import triage
from arcuate.device import one_thread
from arcuate.errors import InputError
from arcuate.forecast.fitting import HORIZON
from arcuate.forecast.kalman import Forecaster
from arcuate.forecast.series import Series
from arcuate.learn.ensemble import Ensemble
from arcuate.model import Model

MAX_YEARS = 20
HIGH_IOP, URGENT_IOP = 21, 30  # mmHg
_DOUBTED, _LARGE_LOSS = 2.0, -3.0  # dB
FAST_LOSS = -1.0  # dB a year


@one_thread()
def predictions(model: Model, cohort: Cohort, level: float) -> pd.DataFrame:
    card = model.card
    if card.kind == "yes-no":
        return triage(model, cohort)
    eyes, columns = scope(card, cohort), dict[str, np.ndarray]()
    for number, head in enumerate(model.heads):
        ensemble = Ensemble.from_arrays(head.weights, binary=False)
        output = np.where(eyes.unanswered, np.nan, ensemble.predict(eyes.x))
        half, outcome = ensemble.half_width(eyes.x, output, level), variable(head.card.outcome.name)
        for name, values in {"prediction": output, "lower": output - half, "upper": output + half}.items():
            columns[f"{name}_{outcome.name}" if number else name] = values.clip(outcome.low, outcome.high)
    table = cohort.eyes.assign(**columns, note=eyes.notes)
    return _about_pressure(table, cohort, card.window) if card.request.task == "iop-reduction" else table


def _about_pressure(table: pd.DataFrame, cohort: Cohort, window: Window) -> pd.DataFrame:
    """No fall exceeds the pressure; and the eye's own readings outrank what was seen in others."""
    first = eye_table(cohort, [window.anchor], window)[window.anchor]
    ceiling = np.nan_to_num(first.to_numpy() - variable("iop").low, nan=np.inf)
    table = table.assign(
        **{end: np.minimum(table[end].to_numpy(), ceiling) for end in ("prediction", "lower", "upper")}
    )
    latest = eye_table(cohort, ["iop"], Window(end="latest"))["iop"].fillna(first)
    seen = iop_reduction(cohort) if window.anchor == "iop" and cohort.has("iop") else first * np.nan
    remarks = [
        (
            latest.ge(URGENT_IOP).to_numpy(),
            f"The latest IOP is {URGENT_IOP} mmHg or more and needs attention: do not count on a fall.",
        ),
        (
            ((seen < table["lower"]) | (seen > table["upper"])).to_numpy(),
            "This eye's own later readings are outside this interval.",
        ),
    ]
    return table.assign(note=append(join(remarks, len(table)), table["note"].to_numpy()))


def years_since_field(cohort: Cohort, series: Series) -> np.ndarray:
    """From each eye's latest field to its last visit, which may have had none."""
    if not cohort.has("years"):
        return np.zeros(len(series.last))
    last_visit = cohort.frame["years"].to_numpy()[Window("latest").bounds(cohort)[1]]
    return np.nan_to_num(last_visit[series.eye[series.last]] - series.years[series.last])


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
    forecaster, shares = Forecaster.from_arrays(model.weights), [0.5, (1 - level) / 2, (1 + level) / 2]
    found = forecaster.quantiles(series, series.last.repeat(len(years)), ahead[measured].ravel(), shares)
    values[:, measured] = found.reshape(3, len(measured), -1)
    doubted = np.zeros(count, bool)
    doubted[measured] = (
        forecaster.quantiles(series, series.last, np.zeros(len(measured)), [0.5])[0] - series.md[series.last] > _DOUBTED
    )

    latest = eye_table(cohort, ["md", "age", "iop", "treated"], Window(end="latest"))
    usual_care = "and the forecast assumes usual care: it may be too hopeful."
    remarks = [
        (latest["md"].isna().to_numpy(), "There is no MD to forecast from."),
        (
            doubted,
            "The latest field is much worse than those before, and is partly taken for noise. "
            "Repeat it: if it holds, this forecast is too hopeful.",
        ),
        (refused_eyes(cohort, LOST_VISIT), LOST_VISIT_NOTE),
        (refused_eyes(cohort, "md"), "An impossible or unreadable MD was left out."),
        *((beyond(entry, latest[entry.name].to_numpy()), outside_training(entry)) for entry in model.card.inputs),
        (latest["iop"].gt(HIGH_IOP).to_numpy(), f"The latest IOP is above {HIGH_IOP} mmHg, {usual_care}"),
        (latest["treated"].eq(0).to_numpy(), f"The eye is untreated, {usual_care}"),
    ]
    notes = join(remarks, count)
    first = series.last - series.position[series.last]
    loss, span = series.md[series.last] - series.md[first], series.years[series.last] - series.years[first]
    steep = loss <= _LARGE_LOSS  # too large to wait for fields enough for a trend line
    slopes = series.slopes().combine_first(pd.Series(loss[steep] / span[steep].clip(min=1), measured[steep]))
    for eye, slope in slopes[slopes <= FAST_LOSS].items():
        fast = f"This eye has lost {-slope:.1f} dB a year. The forecast expects care to slow that; it may not."
        notes[eye] = f"{fast} {notes[eye]}".rstrip()
    notes = notes.repeat(len(years))
    far = ahead.ravel() > HORIZON[1]
    notes[far] = append(notes[far], f"This is beyond the {HORIZON[1]} years that were validated.")
    md, lower, upper = values.reshape(3, -1)
    rows = cohort.eyes.iloc[np.arange(count).repeat(len(years))].reset_index(drop=True)
    return rows.assign(years=np.tile(years, count), md=md, lower=lower, upper=upper, note=notes)
