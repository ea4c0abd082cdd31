"""A yes-or-no model's decision for each eye and each patient, with the reason for every referral."""

import numpy as np
import pandas as pd

from arcuate.cohort.cohort import Cohort
from arcuate.cohort.patients import person_ids
from arcuate.decide.cutoffs import decide
from arcuate.decide.exclusions import exclusions
from arcuate.decide.scope import append, join, scope
from arcuate.learn.ensemble import Ensemble
from arcuate.model import Model

_WIDER = "oag_or_therapy_10y"  # holds whenever the other endpoint does


def triage(model: Model, cohort: Cohort) -> pd.DataFrame:
    heads, count = model.heads, len(cohort.eyes)
    scopes = [scope(head.card, cohort) for head in heads]
    notes, forced = scopes[0].notes, np.zeros(count, bool)
    if model.card.request.task == "screening":
        table = exclusions(cohort)
        forced = table.eq(1).any(axis=1).to_numpy()
        for value, lead in ((table.eq(1), "Always referred"), (table.isna(), "Not checked")):
            listed = join([(value[name].to_numpy(), name) for name in table], count, "; ")
            notes = append(notes, np.where(listed == "", "", f"{lead}: " + listed + "."))

    limits = [(head.card.cutoffs.low, head.card.cutoffs.high) if head.card.cutoffs else (0.0, 1.0) for head in heads]
    chances = [
        np.where(eyes.unanswered, np.nan, Ensemble.from_arrays(head.weights, True).predict(eyes.x))
        for head, eyes in zip(heads, scopes, strict=True)
    ]
    calls = [decide(chance, *pair) for chance, pair in zip(chances, limits, strict=True)]
    in_band = (calls[0] == "refer") & ~scopes[0].unanswered
    clash = np.zeros(count, bool)
    if len(heads) == 2:
        # The second endpoint gives way to the first. Decisions only ever become referrals, so both promises stand.
        wider = int(heads[1].card.outcome.name == _WIDER)
        clash = (calls[wider] == "negative") & (calls[1 - wider] == "positive")
        chances[1] = (np.maximum if wider else np.minimum)(chances[1], chances[0])
        calls[1] = np.where(decide(chances[1], *limits[1]) == calls[1], calls[1], "refer")
    calls = [np.where(forced | clash | eyes.doubtful, "refer", call) for call, eyes in zip(calls, scopes, strict=True)]

    band = (
        "The model is no better than chance."
        if limits[0] == (0, 1) and not model.card.useful
        else "The score is between the cut-offs."
    )
    notes = append(join([(in_band, band), (clash, "The two endpoints disagree.")], count), notes)
    table = cohort.eyes.assign(probability=chances[0], decision=calls[0])
    for head, chance, call in zip(heads[1:], chances[1:], calls[1:], strict=True):
        table[f"probability_{head.card.outcome.name}"], table[f"decision_{head.card.outcome.name}"] = chance, call
    if (cutoffs := model.card.cutoffs) and cutoffs.set_by == "hand":
        table = table.assign(miss_limit=cutoffs.miss_limit, false_alarm_limit=cutoffs.false_alarm_limit)
    by_patient = (
        table["decision"].map({"negative": 0, "refer": 1, "positive": 2}).groupby(person_ids(cohort)).transform("max")
    )
    return table.assign(patient_decision=np.array(["negative", "refer", "positive"])[by_patient], note=notes)
