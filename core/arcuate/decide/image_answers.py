"""An image model's answer for each image; and its figures on another site's images."""

import numpy as np
import pandas as pd

from arcuate.card import Card
from arcuate.decide.cutoffs import decide
from arcuate.decide.tradeoffs import on_another_cohort
from arcuate.errors import InputError
from arcuate.images.collection import NOUNS, ImageSet
from arcuate.images.origin import strangeness
from arcuate.images.problem import Problem
from arcuate.images.scorer import Scorer, half_width
from arcuate.learn.metrics import METRICS
from arcuate.learn.scoring import estimates, resample
from arcuate.progress import Progress


def flaws(card: Card, images: ImageSet) -> pd.Series:
    """For each image, why this model cannot score it."""
    assert card.images
    table, noun = images.table, NOUNS[card.images.modality]
    other = table["modality"] != card.images.modality
    if other.all() and (table["flaw"] == "").any():
        raise InputError(f"This model reads {noun}s, and these are {NOUNS[table['modality'].iloc[0]]}s.")
    return table["flaw"].mask(other, f"It is not a {noun}.")


def answers(scorer: Scorer, images: ImageSet, rows: np.ndarray, level: float, progress: Progress) -> pd.DataFrame:
    """A flawed image gets no number, and is referred. So is a photograph from another camera, with its number."""
    card, table = scorer.model.card, images.table.iloc[rows]
    note = flaws(card, images).iloc[rows]
    sound, value = (note == "").to_numpy(), np.full(len(rows), np.nan)
    value[sound] = scorer.answers([images.pixels[row] for row in rows[sound]], progress)
    if card.images and card.images.modality == "photograph":
        note = note.mask(sound, pd.Series(strangeness(table, scorer.model.weights["spans"]), note.index))
    if card.kind == "number":
        half = half_width(scorer.model.weights, value, level)
        columns = {"prediction": value, "lower": value - half, "upper": value + half}
    else:
        low, high = (card.cutoffs.low, card.cutoffs.high) if card.cutoffs else (0.0, 1.0)
        columns = {"probability": value, "decision": np.where(note == "", decide(value, low, high), "refer")}
    if scorer.model.scores:
        seen = sound & np.isin(images.fingerprints[rows], scorer.model.scores["fingerprints"])
        note = note.mask(seen, "The model learned from this image, so its answer here is too good.")
    return pd.DataFrame({"file": table["file"], **columns, "note": note}).reset_index(drop=True)


def external(scorer: Scorer, problem: Problem, progress: Progress) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """The model as it is, with nothing refitted. Patients with an image that it learned from are left out."""
    model, card, notes = scorer.model, scorer.model.card, problem.notes
    if problem.kind != card.kind:
        raise InputError(f"The model's outcome is {card.kind.replace('-', ' or ')}, and these labels are not.")
    seen = np.isin(problem.images.fingerprints[problem.rows], model.scores["fingerprints"] if model.scores else [])
    new = ~np.isin(problem.patient, problem.patient[seen]) & (problem.images.digest != card.cohort.digest)
    y, patient = problem.y[new], pd.factorize(problem.patient[new])[0]
    if len(set(patient)) < 10 or np.ptp(y) == 0:
        raise InputError("The model learned from these images, or nearly all. Validate it on other patients.")
    if not model.scores:
        notes += ("An exported model cannot tell which images it learned from. Make sure that none is among these.",)
    if not new.all():
        notes += (f"Left out, because the model learned from their patients: {(~new).sum():,} images.",)
    score = scorer.answers([problem.images.pixels[row] for row in problem.rows[new]], progress)
    predictions = {"saved": score, "trivial": np.full(len(y), card.outcome.mean)}
    found = estimates(resample(METRICS[card.kind], y, predictions, patient, 0, "trivial"))
    table = pd.DataFrame(
        {"predictor": who, "metric": name} | one.model_dump() for who in found for name, one in found[who].items()
    )
    if card.cutoffs:
        rates, warnings = on_another_cohort({"outcome": y, "score": score, "patient": patient}, card.cutoffs)
        table, notes = pd.concat([table, rates.assign(predictor="saved")], ignore_index=True), warnings + notes
    return table.assign(outcome=card.outcome.name), notes
