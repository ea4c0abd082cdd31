"""One eye's assessment in plain words, for the page, the report and the FHIR bundle alike."""

from typing import NamedTuple

import pandas as pd

from arcuate.decide.consultation import Consultation
from arcuate.decide.rules import Rules
from arcuate.forecast.series import HORIZON
from arcuate.present import wording
from arcuate.present.wording import counted, number, percent, span

QUESTIONS = ("Is it worsening?", "MD in 5 years:", "Target pressure:", "Next field:")
NONE = "—"
_COURSES = {
    "worsening": "Yes",
    "possibly worsening": "Possibly",
    "no clear worsening": "Not clearly",
    "too few fields": "Too early",
}


class Answer(NamedTuple):
    question: str
    value: str
    detail: str


def answers(eye: pd.Series, rules: Rules) -> list[Answer]:
    found = (_course(eye), _outlook(eye, rules), _target(eye), _next_field(eye))
    return [Answer(question, *answer) for question, answer in zip(QUESTIONS, found, strict=True)]


def _at_least(risk: float, hopeful: bool) -> str:
    """A chance that may be too low is never given as a small one."""
    return percent(risk) if not hopeful or risk > 0.99 else f"{percent(risk)} or more" if risk >= 0.1 else "unknown"


def rate_in_doubt(eye: pd.Series) -> bool:
    return bool(eye["rate_understated"] or eye["latest_unreliable"])


def _course(eye: pd.Series) -> tuple[str, str]:
    points = "" if pd.isna(eye["points_p"]) else f" Judged point by point, p = {eye['points_p']:.2g}."
    if not eye["fields"]:
        return _COURSES[eye["course"]] if points else NONE, f"No MD is given.{points}"
    fast = f"Chance of losing over 1 dB a year: {_at_least(eye['risk_fast'], rate_in_doubt(eye))}."
    fast += " Some of its loss is taken for noise; if that is real, the loss is faster." * eye["rate_understated"]
    if pd.isna(eye["line_rate"]):
        return _COURSES[eye["course"]], f"A rate takes three fields, and it has {eye['fields']}."
    rate = f"{number(eye['rate'])} dB a year ({span(eye['rate_lower'], eye['rate_upper'])})."
    return _COURSES[eye["course"]], f"{rate} {fast}{points}"


def _outlook(eye: pd.Series, rules: Rules) -> tuple[str, str]:
    if not eye["fields"]:
        return NONE, ""
    hopeful, floor = eye["forecast_hopeful"], f"{number(rules.floor, 0 if rules.floor % 1 == 0 else 1)} dB"

    detail = f"{span(eye['md_5y_lower'], eye['md_5y_upper'])}, if care continues as usual."
    if eye["md"] < rules.floor:
        detail += f" It is past {floor} already."
    else:
        detail += f" Chance of passing {floor}: {_at_least(eye['risk_floor_5y'], hopeful)}"
        if pd.notna(eye["risk_floor_by_age"]):
            far = rules.by_age - eye["age"] + eye["years_since_field"] > HORIZON[1]
            detail += f"; by age {rules.by_age}, {_at_least(eye['risk_floor_by_age'], hopeful)}"
            detail += f" (beyond the {HORIZON[1]} years validated)" * bool(far)
        detail += "."
    if eye["years_since_field"] + 5 > HORIZON[1]:
        detail += f" That is beyond the {HORIZON[1]} years validated from a field."
    return f"{number(eye['md_5y'])} dB{' or worse' * hopeful}", detail


def _target(eye: pd.Series) -> tuple[str, str]:
    if pd.isna(eye["target_iop"]):
        return "None given", ""
    low, top, more = eye[["target_low", "target_iop", "needed_reduction"]]
    value = f"{top:g} mmHg" if low == top else f"{low:g}–{top:g} mmHg"
    staged = eye["fields"] or eye["stage"] == "advanced"  # a field can only make the stage worse
    enough = "at target" if staged else "whether that is low enough depends on its field"
    now = (
        "" if pd.isna(more) else f"Latest IOP {eye['iop']:.3g}: {f'lower it by {more:g} or more' if more else enough}. "
    )
    if not more and eye["dense_mean"] > top:
        now = f"Latest IOP {eye['iop']:.3g}, but the mean of its frequent readings is above target. "
    return value if staged else f"{top:g} mmHg at most", now + eye["target_reason"]


def _next_field(eye: pd.Series) -> tuple[str, str]:
    months = eye["next_test_months"]
    value = (
        "None given"
        if pd.isna(months)
        else f"{counted(int(months), 'month')} after the last visit"
        if months
        else "Now"
    )
    due = (
        ""
        if pd.isna(day := eye.get("next_test_date"))
        else f"{'Overdue since' if day < pd.Timestamp.now() else 'Due'} {day:%B %Y}. "
    )
    return value, due + eye["next_test_reason"]


def dense_readings(eye: pd.Series) -> str:
    if pd.isna(eye["dense_readings"]):
        return ""
    return (
        f"{eye['dense_readings']:.0f} IOP readings in the last 30 days of readings: mean {eye['dense_mean']:.1f}, "
        f"peak {eye['dense_peak']:.3g}, fluctuation (SD) {eye['dense_sd']:.1f} mmHg."
    )


def assumption(rules: Rules) -> str:
    return (
        f"An assumption, not a fitted effect: each mmHg changes the rate by {rules.least_effect:g} to "
        f"{rules.most_effect:g} dB a year, with no further benefit below {rules.no_benefit_below} mmHg."
    )


def basis(consultation: Consultation) -> str:
    md = next(head.card for head in consultation.model.heads if head.card.outcome.name == "md")
    own = "the default" if consultation.rules == Rules() else "edited"
    return (
        f"Times count from the last visit; intervals are 90%. {wording.provenance(md)} The target follows {own} rules."
    )


def cautions(consultation: Consultation) -> list[str]:
    heads = [head.card for head in consultation.model.heads if head.card.outcome.name == "md"]
    marks = [wording.SIMULATED] * consultation.cohort.simulated
    return marks + wording.cautions(
        heads[0] if not consultation.model.card.cohort.simulated else consultation.model.card
    )
