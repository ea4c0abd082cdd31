"""The target pressure: from stage and untreated pressure, tightened by the eye's own course.

Every step here is monotone in damage and in loss, so that a worse eye can never get a higher target.
"""

import numpy as np
import pandas as pd

from arcuate.cohort.cohort import Cohort
from arcuate.decide.course import Course
from arcuate.decide.rules import LOWEST_TARGET, STAGES, Rules
from arcuate.decide.scope import Remarks, each, join
from arcuate.fields import has_points, scores
from arcuate.fields.maps import Maps
from arcuate.fields.series import Series

HYPERTENSION, EARLY, ADVANCED = 0, 1, 3  # places in STAGES
MODERATE_MD, ADVANCED_MD = -6.0, -12.0  # dB
_MODERATE_CUP, _ADVANCED_CUP = 0.7, 0.9
_NORMAL_MD, _NORMAL_PSD = -3.0, 3.5  # dB; past these an eye is staged as glaucoma, whatever it was called
_WIDTH = 2  # mmHg, of the range
_LEAST_YEARS, _UNKNOWN_YEARS = 5.0, 15.0  # that a course is followed for; and when the age is unknown
SCENARIO_YEARS = 5


def _by_points(cohort: Cohort) -> np.ndarray:
    """Hodapp, Parrish and Anderson's stage where there are 24-2 points: the milder of the last two fields'."""
    found = np.full(len(cohort.eyes), EARLY)
    if has_points(cohort) and (rows := np.flatnonzero(Series(maps := Maps(cohort)).mapped)).size:
        names = scores.stage(maps.md[rows], maps.sensitivity[rows], maps.pdp[rows], np.ones(len(rows), bool))
        each_field = pd.Series(EARLY + (names == "moderate") + 2 * (names == "severe"), cohort.eye_index[rows])
        confirmed = each_field.groupby(level=0).tail(2).groupby(level=0).min()
        found[confirmed.index] = confirmed
    return found


def stages(course: Course, cup: np.ndarray, psd: np.ndarray, suspect: np.ndarray) -> np.ndarray:
    """An eye that is only a suspect stays so while its field and disc look normal."""
    md = course.settled
    by_field = EARLY + (md <= MODERATE_MD) * 1 + (md < ADVANCED_MD)
    by_field = np.maximum(by_field, _by_points(course.cohort))
    by_disc = EARLY + (cup >= _MODERATE_CUP) * 1 + (cup >= _ADVANCED_CUP)
    mild = suspect & ~(md < _NORMAL_MD) & ~course.line[1] & (by_disc < ADVANCED) & (by_field == EARLY)
    return np.where(
        mild, np.where((by_disc > EARLY) | (psd > _NORMAL_PSD), EARLY, HYPERTENSION), np.maximum(by_field, by_disc)
    )


def targets(
    course: Course, stage: np.ndarray, unstaged: np.ndarray, normal_tension: np.ndarray, rules: Rules
) -> pd.DataFrame:
    ceiling, untreated = np.array(rules.ceilings)[stage], course.pressure["untreated_iop"].to_numpy()
    percent = np.maximum(np.array(rules.reductions)[stage], rules.normal_tension_reduction * normal_tension)
    reduced = np.floor(untreated * (100 - percent) / 100 + 1e-9)
    start = np.fmin(ceiling, reduced)

    slope, losing = course.line
    md, during = course.settled, course.pressure["iop_mean"].to_numpy()
    years = np.nan_to_num(rules.by_age - course.age, nan=_UNKNOWN_YEARS).clip(_LEAST_YEARS)
    to_floor = np.minimum(rules.floor - md, 0) / years
    allowed = np.maximum(to_floor, -rules.tolerable_loss)
    tighten = losing & (slope < allowed)
    needed = during - (allowed - slope) / rules.most_effect
    lower = np.fmin(start, np.floor(during))
    steps = np.nan_to_num(np.ceil((lower - needed) / rules.step), nan=1).clip(1, rules.most_steps)
    tightened = np.minimum(start, np.maximum(lower - steps * rules.step, rules.no_benefit_below))
    wanted = np.where(tighten, tightened, start)
    top = wanted.clip(LOWEST_TARGET)
    beyond_reach = tighten & (needed < rules.no_benefit_below)

    floor = f"{rules.floor:g}".replace("-", "−")
    crosses, known, everyone = tighten & (slope < to_floor), np.isfinite(untreated), np.ones(len(stage), bool)
    status, name = course.pressure["treated"].to_numpy(), np.array([one.capitalize() for one in STAGES])[stage]
    reasons: Remarks = [
        each(everyone, "{}: at most {} mmHg.", np.where(unstaged, "Whatever the stage", name), ceiling),
        each(known, "At least {}% below the untreated {:.3g}: at most {:.0f}.", percent, untreated, reduced),
        (~known & (status == 1), "The untreated pressure is unknown, so no reduction from it is asked."),
        (~known & (status != 1), "No reading is marked as untreated. If one was, say so: the target may be lower."),
        each(tighten, "A line through its fields loses {:.1f} dB a year,", -slope),
        (crosses & (md <= rules.floor), f"and it is past {floor} dB already."),
        each(
            crosses & (md > rules.floor),
            f"and reaches {floor} dB within {{:.0f}} years.",
            _years_to(rules.floor, md, slope),
        ),
        (tighten & ~crosses, f"more than the {rules.tolerable_loss:g} that is tolerated."),
        each(tighten & (wanted < start), "So the target is {:.0f} mmHg lower.", start - wanted),
        (tighten & (wanted == start), f"No benefit is assumed below {rules.no_benefit_below} mmHg."),
        (beyond_reach, "Pressure alone cannot slow this loss enough, on the assumed effect of a mmHg."),
        (tighten & ~beyond_reach & (needed < wanted), "That may not be enough: review it after the next fields."),
        (wanted < top, f"No target is set under {LOWEST_TARGET} mmHg."),
    ]
    return pd.DataFrame(
        {
            "target_low": (top - _WIDTH).clip(LOWEST_TARGET),
            "target_iop": top,
            "needed_reduction": (course.pressure["iop"].to_numpy() - top).clip(0).round(1),
            "pressure_not_enough": beyond_reach.astype(float),
            "target_reason": join(reasons, len(stage)),
        }
    )


def _years_to(floor: float, md: np.ndarray, slope: np.ndarray) -> np.ndarray:
    return np.ceil((floor - md) / np.where(slope < 0, slope, np.nan)).clip(2)


def scenarios(assessed: pd.DataFrame, rules: Rules) -> pd.DataFrame:
    """The eye's own rate, moved by the assumed effect of a mmHg, at pressures around the target and the recent mean.

    A lower pressure can stop loss, but not reverse it.
    """
    eyes = assessed.dropna(subset=["target_iop", "iop_mean", "line_rate"])
    top, during = eyes["target_iop"], eyes["iop_mean"]
    held = pd.concat([during.round() + 4, during.round(), top + 2, top, (top - 2).clip(LOWEST_TARGET)]).rename("iop")
    held = held.rename_axis("row").reset_index().drop_duplicates().sort_values(["row", "iop"], ascending=[True, False])
    eyes, iop = eyes.loc[held["row"]].reset_index(drop=True), held["iop"].to_numpy()
    fall = eyes["iop_mean"].round().clip(rules.no_benefit_below) - iop.clip(rules.no_benefit_below)
    own = eyes["line_rate"].where(eyes["line_shows_loss"] == 1, eyes["rate"]).clip(upper=0)
    worse, better = np.sort(
        [(own + effect * fall).clip(upper=0) for effect in (rules.least_effect, rules.most_effect)], axis=0
    )
    later = {
        f"md_{SCENARIO_YEARS}y_{end}": (eyes["md"] + SCENARIO_YEARS * rate).clip(-35)
        for end, rate in (("worse", worse), ("better", better))
    }
    return eyes[["patient_id", "eye"]].assign(iop=iop, rate_worse=worse, rate_better=better, **later)
