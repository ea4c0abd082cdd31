"""One eye, typed into a form. Unlike a file, it is refused at the first impossible value."""

from collections.abc import Mapping
from datetime import date

import pandas as pd

from arcuate.cohort.cohort import Cohort
from arcuate.cohort.reading import Reading
from arcuate.cohort.timeline import arrange
from arcuate.cohort.variables import variable
from arcuate.errors import InputError

FormValue = float | str | None


def one_eye(form: Mapping[str, FormValue], visits: pd.DataFrame, *, simulated: bool = False) -> Cohort:
    """`form` holds what is given once: the age at the last visit, the rest for every visit. `visits` has `date`."""
    visits = visits.set_axis(range(1, len(visits) + 1)).assign(date=lambda frame: pd.to_datetime(frame["date"]))
    visits = visits[visits.drop(columns="date").notna().any(axis=1)]
    given = {name: value for name, value in form.items() if value is not None}
    errors = [message for name, value in given.items() if (message := _impossible(name, value))]
    for row, visit in visits.iterrows():
        errors += [
            f"Visit {row}: {message}" for name, value in visit.dropna().items() if (message := _impossible(name, value))
        ]
        if pd.isna(visit["date"]) and len(visits) > 1:
            errors.append(f"Visit {row} has no date. With more than one visit, each needs its date.")
        elif visit["date"] > pd.Timestamp(date.today()) or visit["date"] < pd.Timestamp("1950"):
            errors.append(f"Visit {row} is dated {visit['date']:%d %b %Y}. Check the year.")
    for row in visits.index[visits["date"].duplicated() & visits["date"].notna()]:
        errors.append(f"Visit {row} has the date of an earlier row. Keep one row for each day.")
    if errors:
        raise InputError("\n".join(errors))

    frame = visits.sort_values("date").reset_index(drop=True).reindex(range(max(len(visits), 1)))
    for name, value in given.items():
        frame[name] = pd.Series({len(frame) - 1: value}) if name == "age" else value
    frame = frame.dropna(axis=1, how="all").assign(patient_id="This patient", simulated=float(simulated))
    return Cohort(arrange(frame, Reading({})), "This patient")


def both_eyes(eyes: Mapping[str, Mapping[str, FormValue]]) -> Cohort:
    """One visit, from each side's values."""
    errors = [_impossible(name, value) for values in eyes.values() for name, value in values.items()]
    if any(errors):
        raise InputError("\n".join(dict.fromkeys(filter(None, errors))))
    rows = [
        {"eye": side} | {name: value for name, value in own.items() if value is not None} for side, own in eyes.items()
    ]
    return Cohort(pd.DataFrame(rows).assign(patient_id="This patient"), "This patient")


def _impossible(name: str, value: object) -> str:
    entry = variable(name)
    if isinstance(value, int | float) and not entry.low <= value <= entry.high:
        sign = " Loss is negative." if name == "md" and value > 0 else ""
        return f"{entry.label} of {value:g} is not possible ({entry.possible}).{sign} Correct it or leave it empty."
    return ""


def example_eye() -> tuple[dict[str, FormValue], pd.DataFrame]:
    """A made-up eye, to show the page at work."""
    visits = pd.DataFrame(
        {
            "date": pd.to_datetime(["2021-03-15", "2021-11-02", "2022-09-20", "2023-08-08", "2024-10-01"]),
            "iop": [26.0, 19.0, 18.0, 19.0, 17.0],
            "md": [-4.1, -4.0, -5.2, -5.6, -6.7],
            "treated": [0.0, 1.0, 1.0, 1.0, 1.0],
            "psd": [4.4, 4.6, 5.5, 6.1, 6.8],
            "vfi": [91.0, 91.0, 88.0, 87.0, 84.0],
            "rnfl": [74.0, 73.0, 71.0, 70.0, 68.0],
        }
    )
    return {"age": 66.0, "sex": "F", "cct": 528.0, "rnfl": 74.0}, visits
