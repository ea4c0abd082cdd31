"""Fit the forecaster to real series, and validate it on patients that it has not seen."""

import numpy as np
import pandas as pd
import torch

from arcuate import __version__
from arcuate.card import LEVEL, Card, CohortFacts, Input, Outcome
from arcuate.cohort.cohort import Cohort
from arcuate.cohort.patients import patient_groups
from arcuate.cohort.variables import variable
from arcuate.device import best_device
from arcuate.forecast.kalman import Forecaster
from arcuate.forecast.series import Series
from arcuate.learn.metrics import bootstrap, estimate, mean_of
from arcuate.learn.splits import FOLDS, patient_folds
from arcuate.model import Model
from arcuate.request import Request

HORIZON = (0.5, 5.5)  # years
_SHRINKAGE = 1e-3


def fit_forecaster(series: Series, iterations: int = 120) -> Forecaster:
    """Maximise the likelihood of every later field from every earlier one: the forecast is what gets judged."""
    forecaster = Forecaster().to(best_device())
    start = [parameter.detach().clone() for parameter in forecaster.parameters()]
    origins, targets = series.pairs(0, HORIZON[1] + 1)
    years, md = series.years[targets] - series.years[origins], forecaster.tensor(series.md[targets])
    optimiser = torch.optim.LBFGS(forecaster.parameters(), max_iter=iterations, line_search_fn="strong_wolfe")

    def objective() -> torch.Tensor:
        optimiser.zero_grad()
        value = -forecaster.predict(series, origins, years).log_density(md).logsumexp(dim=1).mean()
        for now, then in zip(forecaster.parameters(), start, strict=True):
            value = value + _SHRINKAGE / 2 * (now - then).square().sum()
        value.backward()
        return value

    optimiser.step(objective)
    return forecaster.requires_grad_(False)


def held_out_forecasts(series: Series, patient: np.ndarray, seed: int = 0) -> pd.DataFrame:
    """One row for each pair of fields within the horizon, forecast by a model fitted without that patient."""
    fold = patient_folds(patient, None, FOLDS, seed)[series.eye]
    parts = []
    for k in range(FOLDS):
        forecaster, test = fit_forecaster(series.take(fold != k)), series.take(fold == k)
        origins, targets = test.pairs(*HORIZON)
        years = test.years[targets] - test.years[origins]
        md, lower, upper = forecaster.quantiles(test, origins, years, [0.5, (1 - LEVEL) / 2, (1 + LEVEL) / 2])
        parts.append(
            pd.DataFrame(
                {"md": md, "lower": lower, "upper": upper}
                | {"patient": patient[test.eye[origins]], "fields": test.position[origins] + 1, "years": years}
                | {"last": test.md[origins], "observed": test.md[targets]}
            )
        )
    return pd.concat(parts, ignore_index=True)


def forecast_model(cohort: Cohort, model_id: str, notes: tuple[str, ...] = ()) -> Model:
    series, patient = Series.of(cohort), patient_groups(cohort)
    pairs = held_out_forecasts(series, patient)
    statistics: dict[tuple[str, str], np.ndarray] = {}
    for suffix, rows in (("", pairs), *((f"_from_{n}", pairs[pairs["fields"] == n]) for n in (1, 3, 5))):
        columns = {
            ("model", f"mae{suffix}"): (rows["md"] - rows["observed"]).abs(),
            ("model", f"coverage{suffix}"): rows["observed"].between(rows["lower"], rows["upper"]),
            ("trivial", f"mae{suffix}"): (rows["last"] - rows["observed"]).abs(),
        }
        means = {key: mean_of(values.to_numpy(dtype=float)) for key, values in columns.items()}
        statistics |= bootstrap(means, pd.factorize(rows["patient"])[0], seed=0)
    metrics, trivial = (
        {name: estimate(draws) for (owner, name), draws in statistics.items() if owner == who}
        for who in ("model", "trivial")
    )
    gain = estimate(statistics["trivial", "mae"] - statistics["model", "mae"])
    spans = {name: np.nanquantile(getattr(series, name), [0.001, 0.995]) for name in ("md", "age")}
    forecaster = fit_forecaster(series)
    card = Card(
        id=model_id,
        title="MD forecast",
        kind="forecast",
        method="State-space model: a mixture of four Kalman filters",
        request=Request(task="forecast"),
        outcome=Outcome(
            name="md", label="MD", unit="dB", rule=f"MD at every later field, {HORIZON[0]} to {HORIZON[1]} years on."
        ),
        cohort=CohortFacts.of(cohort, len(np.unique(patient[series.eye])), len(series.last)),
        inputs=tuple(
            Input(
                name=name, label=variable(name).label, unit=variable(name).unit, low=round(low, 1), high=round(high, 1)
            )
            for name, (low, high) in spans.items()
        ),
        validation=f"{FOLDS}-fold cross-validation by patient",
        metrics=metrics,
        baselines={"trivial": trivial},
        baseline_names={"trivial": "The last value"},
        gains={"trivial": gain},
        useful=gain.lower > 0,
        verdict=f"On new patients it is {'' if gain.lower > 0 else 'not clearly '}better than the last value.",
        notes=notes,
        device=best_device().type,
        arcuate_version=__version__,
    )
    return Model(card, forecaster.arrays())
