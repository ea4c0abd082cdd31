"""When to test the field again: sooner where the forecast makes a real loss likely to be waiting unseen."""

import numpy as np
import pandas as pd

from arcuate.decide.course import LINE_FIELDS, Course
from arcuate.decide.rules import Rules

EVENT = 3.0  # dB: a loss that counts
_UNSEEN = (
    0.15  # months: test when the months waited, times the chance that the true loss reached EVENT in them, make this
)
_SHOWN = 0.5  # or when the forecast makes a field that shows it this likely
CLOSELY, ADVANCED = 6, 12  # months


def baselines(course: Course) -> np.ndarray:
    """The mean of each eye's first two fields, until two fields running show a loss of EVENT and take their place."""
    series = course.series
    level = (series.values[series.first] + series.values[np.minimum(series.first + 1, series.last)]) / 2
    number = np.arange(len(series.last)).repeat(series.counts)
    for entries in series.steps[3:]:
        entries = entries[
            entries < series.last[number[entries]]
        ]  # a loss that has only just shown is not yet a baseline
        entries = entries[
            np.maximum(series.values[entries - 1], series.values[entries]) <= level[number[entries]] - EVENT
        ]
        level[number[entries]] = (series.values[entries - 1] + series.values[entries]) / 2
    return course.spread(level)


def next_tests(course: Course, rules: Rules, limits: list[tuple[np.ndarray, int, str]]) -> pd.DataFrame:
    """Months from the last visit, negative if it was due before.

    `limits` are the caller's: which eyes, at most how many months, and why.
    """
    series, months = course.series, np.arange(rules.soonest_test, rules.latest_test + 1)
    event, ahead = baselines(course) - EVENT, months[:, None] / 12
    elapsed = series.years[series.last] - series.years[series.first]
    lost = course.spread(course.rates.below(-EVENT / (elapsed + np.r_[[[1e-6]], ahead])))
    chance = course.below(event, ahead - course.since)
    due = (months[:, None] * (lost[1:] - lost[0]) >= _UNSEEN) | (chance >= _SHOWN) | (months == months[-1])[:, None]
    chosen = due.argmax(axis=0)
    interval, risk = months[chosen].astype(float), np.nan_to_num(chance[chosen, np.arange(len(event))])
    words = np.array(
        [f"Chance of a field {EVENT:g} dB below its baseline by then: about {max(n, 1)}%." for n in range(101)],
        dtype=object,
    )
    reason = words[(risk * 100).round().astype(int)]
    for which, most, why in [
        (course.fields < LINE_FIELDS, CLOSELY, f"A rate takes {LINE_FIELDS} fields or more."),
        (
            course.latest <= event,
            rules.soonest_test,
            f"The latest field is {EVENT:g} dB or more below the baseline: confirm it.",
        ),
        (course.doubted, rules.soonest_test, "The latest field is much worse than expected: repeat it."),
        (course.lucky, rules.soonest_test, "The latest field is much better than those before: repeat it."),
        (course.unreliable, rules.soonest_test, "The latest field has too many false positives: repeat it."),
        (course.incomplete, CLOSELY, "Some of its visits could not be read as they are."),
        *limits,
    ]:
        sooner = which & (interval > max(most, rules.soonest_test))
        interval[sooner], reason[sooner] = max(most, rules.soonest_test), why
    left = np.nan_to_num(interval - np.round(course.since * 12))
    reason[left <= 0], reason[course.fields == 0] = "The next field is due already.", "There is no MD yet."
    return pd.DataFrame({"next_test_months": left, "next_test_reason": reason})
