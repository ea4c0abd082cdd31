"""Visit dates, in one reading for the whole column."""

import pandas as pd

from arcuate.cohort.reading import Reading
from arcuate.errors import quoted

_DAY_AND_MONTH = r"^(\d{1,2})\s?[./-]\s?(\d{1,2})\s?[./-]\s?(\d{4}|\d{2})(?:\s.*)?$"
_EXCEL_EPOCH = pd.Timestamp("1899-12-30")
_EARLIEST, _LATEST = pd.Timestamp("1950-01-01"), pd.Timestamp("2100-01-01")


def parse_dates(text: pd.Series, reading: Reading) -> pd.Series:
    column = str(text.name)
    codes, distinct = pd.factorize(text)
    spellings = pd.Series(distinct, dtype="str")
    iso = spellings.str.replace(r"[T ]\d{1,2}:\d\d.*$", "", regex=True)  # a visit is a day

    if iso.str.fullmatch(r"[0-2]\d-(0\d|1[0-2])-([0-2]\d|3[01])").all() and len(iso):
        question = f"Column {quoted(column)} has dates such as {quoted(iso[0])}. Does the year come first or last?"
        if reading.ask("date.year", question, ["first", "last"]) != "last":
            iso = "20" + iso
    parts = iso.str.extract(_DAY_AND_MONTH).dropna()
    if len(parts):
        day, month = (0, 1) if _day_first(parts, spellings, column, reading) else (1, 0)
        year = parts[2].astype(int)
        year = year.where(year >= 100, year + 2000 - 100 * (year + 2000 > pd.Timestamp.now().year))
        iso.loc[parts.index] = year.astype("str") + "-" + parts[month] + "-" + parts[day]
    serial = iso.str.fullmatch(r"\d{5}(\.\d+)?")
    if serial.any():
        days = pd.to_timedelta(iso[serial].astype(float) // 1, unit="D")
        iso.loc[serial] = (_EXCEL_EPOCH + days).dt.strftime("%Y-%m-%d")

    # What is left must give a day, a month and a year in an order that cannot be mistaken.
    numeric = iso.str.fullmatch(r"\d{4}[./-]\d{1,2}[./-]\d{1,2}|\d{8}")
    worded = iso.str.contains(r"[A-Za-z]{3}") & iso.str.contains(r"\d\D+\d\d|\d{4}")
    dates = pd.to_datetime(iso.where(numeric | worded), format="mixed", errors="coerce", utc=True).dt.tz_localize(None)
    dates = dates.where(dates.between(_EARLIEST, _LATEST)).astype("datetime64[s]")
    values = pd.Series(dates.to_numpy()[codes], index=text.index)
    if (future := values[values > pd.Timestamp.now()]).size:
        reading.note(
            f"{len(future):,} dates are in the future (the first in row {future.index[0]}). Check their years.", column
        )
    advice = "is not a date. Write it like 2024-03-28."
    reading.problems(text[values.isna()], column, lambda cell: f"{quoted(cell)} {advice}", len(text))
    return values


def _day_first(parts: pd.DataFrame, spellings: pd.Series, column: str, reading: Reading) -> bool:
    first, second = parts[0].astype(int), parts[1].astype(int)
    day_first, month_first = first.gt(12), second.gt(12)
    if day_first.any() and month_first.any():
        one, other = quoted(spellings[day_first.idxmax()]), quoted(spellings[month_first.idxmax()])
        reading.refusals.append(
            f"Column {quoted(column)} has both {one} and {other}. Write all its dates in one order."
        )
    if day_first.any() or month_first.any() or first.eq(second).all():
        return bool(day_first.any())
    example = quoted(spellings[first.ne(second).idxmax()])
    question = f"Column {quoted(column)} has dates such as {example}. Which comes first, the day or the month?"
    return reading.ask("date.first", question, ["day", "month"]) != "month"
