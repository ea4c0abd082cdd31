"""The verbs that the pages, the command line and Python callers share.

Modules that import torch are imported where they are used, so that refusals and cached answers come at once.
"""

from arcuate.api.answering import explain, explanation, ohts, predict
from arcuate.api.clinic import forecast
from arcuate.api.deciding import programme, thresholds, tradeoffs
from arcuate.api.imaging import *  # noqa: F403
from arcuate.api.perimetry import *  # noqa: F403
from arcuate.api.reporting import study
from arcuate.api.training import (
    check,
    diagnostics,
    leaderboard,
    learning_curve,
    lofo,
    odds_ratios,
    optimism,
    train,
    validate,
)
from arcuate.cohort.cohort import Cohort
from arcuate.cohort.datasets import dataset
from arcuate.cohort.examples import example
from arcuate.cohort.read import read
from arcuate.errors import AmbiguousInputError, InputError
from arcuate.model import Model
from arcuate.store.archive import export_model
from arcuate.store.library import delete_model, import_model, list_models, load_model

__all__ = [
    "AmbiguousInputError",
    "Cohort",
    "InputError",
    "Model",
    "check",
    "dataset",
    "delete_model",
    "diagnostics",
    "example",
    "explain",
    "explanation",
    "export_model",
    "forecast",
    "import_model",
    "leaderboard",
    "learning_curve",
    "list_models",
    "load_model",
    "lofo",
    "odds_ratios",
    "ohts",
    "optimism",
    "predict",
    "programme",
    "read",
    "study",
    "thresholds",
    "tradeoffs",
    "train",
    "validate",
]  # fmt: skip
