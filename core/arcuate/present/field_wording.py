"""Sentences about visual fields that the pages, the report and the command line share. All are plain text."""

import pandas as pd

from arcuate.fields.archetypes import Archetypes
from arcuate.fields.maps import RELIABLE
from arcuate.fields.rules import RULES, WORSENING
from arcuate.present.wording import counted, number

PROMISE = (
    "The verdict flags at most 1 stable eye in 20 at one look, and more over repeated visits. It says that the field "
    "has worsened, not that glaucoma is the cause: healthy eyes can drift over the years too. It misses slow loss and "
    "short series."
)
FORECAST = (
    "The forecast draws each point's line towards those of its neighbours and of UWHVF's eyes under care. It knows "
    "nothing of IOP, and has been tested mainly on synthetic eyes, up to 3.5 years ahead."
)
UNRELIABLE = (
    "Unreliable: "
    + ", or ".join(f"{name.replace('_', ' ')} over {most}%" for name, most in RELIABLE.items())
    + ". False positives can hide a loss, so such a test is always left out of a series that has others."
)
CRITERIA = {"hpa": "Hodapp-Parrish-Anderson", "foster": "Foster", "ukgts": "UKGTS", "logts": "LoGTS", "kang": "Kang"}


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}" if p < 0.1 else f"p = {p:.2f}"


def when(visit: pd.Series) -> str:
    """A visit's name among its eye's."""
    if pd.notna(visit.get("date")):
        return f"{visit['date']:%d %b %Y}"
    if pd.notna(visit.get("years")):
        return f"Year {visit['years']:.2f}"
    return f"Visit {visit['visit']:g}" if pd.notna(visit.get("visit")) else "Undated"


def verdict(eye: pd.Series) -> str:
    if pd.isna(eye["progressing"]):
        return "Progression cannot be judged" + (", but there is a large loss." if eye["unconfirmed"] else ".")
    evidence = f"{counted(int(eye['fields']), 'field')}, {p_value(eye['p_value'])}"
    if eye["progressing"]:
        return f"The field is getting worse ({evidence})."
    if eye["unconfirmed"]:
        return f"There is a large loss that our test does not confirm ({evidence})."
    return f"No worsening is shown ({evidence}). That does not prove the eye stable."


def summary(field: pd.Series) -> str:
    """One row of the table of fields, in a line."""
    stage = field["stage"] if field["stage"] == "no defect" else f"{field['stage']} loss on this field alone"
    return (
        f"{when(field)}: MD {number(field['md'])} dB, PSD {number(field['psd'])} dB, VFI {field['vfi']:.0f}%; {stage}; "
        f"hemifield test {field['ght']}."
        + " Unreliable test."
        * bool(pd.notna(field["unreliable"]) and field["unreliable"])
    )


def agreement(eye: pd.Series) -> str:
    said = eye[list(RULES)].dropna()
    if said.empty:
        return "No classical rule can judge this series."
    worse = [RULES[name].title for name in said.index[said == WORSENING]]
    if not worse:
        return f"None of the {len(said)} classical rules that apply finds worsening."
    return f"{len(worse)} of {len(said)} classical rules find{'s' * (len(worse) == 1)} worsening: {'; '.join(worse)}."


def flagged(eyes: pd.DataFrame) -> str:
    judged = eyes["progressing"].dropna()
    worse = f"Getting worse: {judged.sum():,.0f} of the {counted(len(judged), 'eye')} that could be judged."
    doubts = int(eyes["unconfirmed"].sum())
    more = f" A large loss that the verdict cannot confirm: {counted(doubts, 'eye')}." * (doubts > 0)
    return (worse if len(judged) else "No eye could be judged.") + more


def unanswered(table: pd.DataFrame, column: str, noun: str) -> list[str]:
    """The commonest reasons why rows lack this figure."""
    reasons = table.loc[table[column].isna(), "note"].value_counts().head(5)
    return [f"{counted(count, noun)}: {note}" for note, count in reasons.items()]


def archetype_key(archetypes: Archetypes) -> str:
    names = "; ".join(f"{k} {name}" for k, name in enumerate(archetypes.names, 1))
    return f"{archetype_source(archetypes)} {names}."


def archetype_source(archetypes: Archetypes) -> str:
    simulated = " Those fields were simulated." * archetypes.simulated
    return f"Archetypes of {archetypes.source}.{simulated} Their names are model-labelled."
