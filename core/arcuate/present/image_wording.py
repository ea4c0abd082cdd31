"""Sentences and tables about images, which the page and the command line share."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from arcuate.card import Card
from arcuate.errors import quoted
from arcuate.images.collection import NOUNS, ImageSet
from arcuate.present.wording import SIMULATED, counted, metric_title, metric_value, number, percent, span

_LISTED = 50
_DECISIONS = {"negative": "Negative", "refer": "Refer to a clinician", "positive": "Positive"}


def summary(images: ImageSet) -> str:
    table = images.table
    kinds = " and ".join(counted(count, NOUNS[kind]) for kind, count in table["modality"].value_counts().items())
    patients = table["patient_id"].nunique()
    parts = [
        f"{images.name}: {kinds}" + f" of {counted(patients, 'patient')}" * bool(patients) + ".",
        f"Too poor to score: {(table['flaw'] != '').sum():,}." * bool((table["flaw"] != "").any()),
        f"Skipped: {len(images.skipped):,}." * bool(images.skipped),
        SIMULATED * images.simulated,
    ]
    return " ".join(filter(None, parts))


def listing(images: ImageSet) -> pd.DataFrame:
    """Every file, and what became of it."""
    table = images.table
    read = table[["file", "patient_id", "eye", "modality", "mirrored"]].assign(
        status=table["flaw"].eq("").map({True: "read", False: "poor"}), note=table["flaw"]
    )
    skipped = pd.DataFrame({"file": list(images.skipped), "status": "skipped", "note": list(images.skipped.values())})
    return pd.concat([read, skipped], ignore_index=True) if images.skipped else read


def problems(images: ImageSet) -> list[str]:
    rows = listing(images).query("status != 'read'").sort_values("status", ascending=False, kind="stable")
    lines = [f"{row.status.capitalize()}: {quoted(row.file)}. {row.note}" for row in rows.head(_LISTED).itertuples()]
    return lines + [f"`arcuate images read` lists the other {len(rows) - _LISTED:,}."] * (len(rows) > _LISTED)


def answer(card: Card, row: Mapping[str, Any]) -> str:
    if pd.isna(row.get("probability", row.get("prediction"))):
        return f"Not scored: refer to a clinician, or take the image again. {row['note']}"
    if card.kind == "number":
        value = f"{number(row['prediction'])} {card.outcome.unit}".strip()
        return f"{card.outcome.label}: {value} (90% interval {span(row['lower'], row['upper'])})."
    return f"{_DECISIONS[row['decision']]}. {card.outcome.label}: {percent(row['probability'])} likely."


def band(card: Card) -> str:
    assert card.cutoffs and card.outcome.mean is not None
    low, high = card.cutoffs.low, card.cutoffs.high
    return (
        f"From {low:.1%} to {high:.1%}, an image is referred. The probability holds where {card.outcome.mean:.0%} of "
        "images have the outcome, as in training."
    )


def shortcuts_table(card: Card) -> pd.DataFrame:
    assert card.images
    from arcuate.images.baselines import is_shortcut

    metric, found = "auc" if card.kind == "yes-no" else "r", card.images.shortcuts
    return pd.DataFrame(
        {
            "From this alone": [card.baseline_names[who] for who in found],
            metric_title(card, metric): [metric_value(metric, figure) for figure in found.values()],
            "A shortcut": ["yes" if is_shortcut(figure, metric) else "no" for figure in found.values()],
        }
    )


def error_caption(card: Card, row: Mapping[str, Any]) -> str:
    if card.kind == "number":
        return f"{row['file']}: {number(row['outcome'])}, predicted {number(row['held_out'])}"
    return (
        f"{row['file']}: {'has' if row['outcome'] else 'does not have'} the outcome, given {percent(row['held_out'])}"
    )
