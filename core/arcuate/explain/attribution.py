"""What each input contributed to each eye's result."""

import numpy as np
import pandas as pd
import torch

from arcuate.device import in_parallel, one_thread
from arcuate.explain.shapley import Explanation, shapley
from arcuate.forecast.kalman import TYPICAL_AGE, TYPICAL_MD, Forecaster
from arcuate.forecast.series import Series
from arcuate.learn.ensemble import Ensemble
from arcuate.learn.problem import to_matrix
from arcuate.model import Model
from arcuate.progress import Progress, silent

_EYES_A_CALL = 32


@one_thread()
def explain_inputs(model: Model, eyes: pd.DataFrame, table: pd.DataFrame, progress: Progress = silent) -> Explanation:
    """SHAP values of the prediction, or of the probability, against the model's summary background."""
    ensemble = Ensemble.from_arrays(model.weights, model.card.kind == "yes-no")
    x = ensemble.tensor(to_matrix(table, model.card.inputs))
    background = ensemble.tensor(model.weights["background"])

    def block(rows: torch.Tensor, _: Progress) -> np.ndarray:
        def worth(masks: np.ndarray) -> np.ndarray:
            own = torch.tensor(masks, device=x.device)[:, None]
            outputs = [ensemble.output(torch.where(own, row, background).flatten(0, 1)) for row in rows]
            return torch.stack(outputs).view(len(rows), len(masks), -1).double().mean(dim=2).T.cpu().numpy()

        return shapley(worth, x.shape[1])

    parts = in_parallel(block, x.split(_EYES_A_CALL), progress)
    inputs = model.card.inputs
    return Explanation(
        eyes.reset_index(drop=True),
        np.full(len(x), float(ensemble.output(background).double().mean())),
        ensemble.output(x).double().cpu().numpy(),
        pd.DataFrame(np.concatenate(parts), columns=[entry.name for entry in inputs]),
        table.reset_index(drop=True),
        {entry.name: entry.label for entry in inputs},
        {entry.name: entry.unit for entry in inputs},
    )


@one_thread()
def explain_course(model: Model, eyes: pd.DataFrame, series: Series, years: np.ndarray) -> Explanation:
    """SHAP values of each eye's MD `years` after its latest field, against a typical eye whose fields never changed."""
    forecaster = Forecaster.from_arrays(model.weights)
    last = series.last
    latest = series.md[last[np.searchsorted(last, np.arange(len(series.md)))]]

    def median(level: bool, course: bool, age: bool) -> np.ndarray:
        md = (latest if level else np.full_like(latest, TYPICAL_MD)) + course * (series.md - latest)
        ages = series.age if age else np.full_like(latest, TYPICAL_AGE)
        return forecaster.quantiles(Series(series.eye, series.years, md, ages), last, years, [0.5])[0]

    contributions = shapley(lambda masks: np.stack([median(*mask) for mask in masks]), 3)
    first = last - series.position[last]
    values = {"md": series.md[last], "md_course": series.md[last] - series.md[first], "age": series.age[last]}
    output = median(True, True, True)
    return Explanation(
        eyes.reset_index(drop=True),
        output - contributions.sum(axis=1),
        output,
        pd.DataFrame(contributions, columns=list(values)),
        pd.DataFrame(values),
        {"md": "Latest MD", "md_course": "Change across the fields", "age": "Age"},
        {"md": "dB", "md_course": "dB", "age": "years"},
    )
