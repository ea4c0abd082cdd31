"""What each input contributed to each eye's result."""

from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import torch

from arcuate.device import in_parallel, one_thread
from arcuate.explain.shapley import Explanation, full_budget, least_budget, shapley
from arcuate.forecast.kalman import TYPICAL_AGE, TYPICAL_MD, Forecaster
from arcuate.forecast.series import Series
from arcuate.learn.ensemble import Ensemble
from arcuate.learn.problem import to_matrix
from arcuate.model import Model
from arcuate.progress import Progress, silent

_EYES_A_CALL, _ROWS_A_CALL, _PILOT = 512, 32_768, 8


@one_thread()
def explain_inputs(model: Model, eyes: pd.DataFrame, table: pd.DataFrame, progress: Progress = silent) -> Explanation:
    """SHAP values of the prediction, or of the probability, against the model's summary background."""
    ensemble = Ensemble.from_arrays(model.weights, model.card.kind == "yes-no")
    x = ensemble.tensor(to_matrix(table, model.card.inputs))
    background = ensemble.tensor(model.weights["background"])

    def worth(rows: torch.Tensor, report: Progress, masks: np.ndarray) -> np.ndarray:
        own, outputs = torch.tensor(masks, device=x.device)[None, :, None], []
        blocks = rows.split(max(1, _ROWS_A_CALL // len(masks) // len(background)))
        for number, block in enumerate(blocks):
            report(number / len(blocks) * (len(masks) > 1))
            outputs.append(ensemble.output(torch.where(own, block[:, None, None], background).flatten(0, 2)))
        return torch.cat(outputs).view(len(rows), len(masks), -1).double().mean(dim=2).T.cpu().numpy()

    def solve(rows: torch.Tensor, samples: int, heard: Progress = silent) -> np.ndarray:
        blocks = rows.tensor_split(min(len(rows), 2 * -(-len(rows) // (2 * _EYES_A_CALL))))
        parts = in_parallel(
            lambda own, report: shapley(partial(worth, own, report), x.shape[1], samples), blocks, heard
        )
        return np.concatenate(parts)

    samples = full_budget(x.shape[1])
    if len(x) > 4 * _PILOT:
        samples = least_budget(partial(solve, x[:: len(x) // _PILOT][:_PILOT]), x.shape[1])
    inputs = model.card.inputs
    return Explanation(
        eyes.reset_index(drop=True),
        np.full(len(x), float(ensemble.output(background).double().mean())),
        ensemble.output(x).double().cpu().numpy(),
        pd.DataFrame(solve(x, samples, progress), columns=[entry.name for entry in inputs]),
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

    def medians(masks: np.ndarray) -> np.ndarray:
        """Every coalition's version of every eye goes through the filter together."""
        level, course, age = masks.T[..., None]
        copies = np.arange(len(masks))[:, None]
        md = np.where(level, latest, TYPICAL_MD) + course * (series.md - latest)
        eye = series.eye + copies * (series.eye[-1] + 1)
        versions = Series(
            eye.ravel(), np.tile(series.years, len(masks)), md.ravel(), np.where(age, series.age, TYPICAL_AGE).ravel()
        )
        return forecaster.quantiles(versions, versions.last, np.tile(years, len(masks)), [0.5]).reshape(len(masks), -1)

    table = medians(np.array(list(product([False, True], repeat=3))))
    contributions = shapley(lambda masks: table[masks @ [4, 2, 1]], 3, full_budget(3))
    first = last - series.position[last]
    values = {"md": series.md[last], "md_course": series.md[last] - series.md[first], "age": series.age[last]}
    return Explanation(
        eyes.reset_index(drop=True),
        table[0],
        table[-1],
        pd.DataFrame(contributions, columns=list(values)),
        pd.DataFrame(values),
        {"md": "Latest MD", "md_course": "Change across the fields", "age": "Age"},
        {"md": "dB", "md_course": "dB", "age": "years"},
    )
