"""From a file's bytes to grids of text."""

import csv
import io
import zipfile
from dataclasses import dataclass

import pandas as pd

from arcuate.errors import InputError, quoted

MAX_BYTES = 500 * 2**20
MAX_UNPACKED_BYTES = 2 * 2**30
MAX_COLUMNS = 2000
_ZIP, _OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_ADVICE = "Save the table as CSV or as an Excel workbook, with one header row and one row for each eye and visit."


@dataclass(frozen=True)
class Sheet:
    name: str  # empty for a text file
    cells: pd.DataFrame  # stripped text, "" where empty, indexed by the spreadsheet's row number
    origin: str


def check_size(size: int, name: str) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{quoted(name)} is over the limit of {MAX_BYTES // 2**20} MB. Remove columns or split it.")


def read_sheets(data: bytes, name: str) -> list[Sheet]:
    sheets = _read_workbook(data, name) if data.startswith((_ZIP, _OLE)) else [_read_text(data, name)]
    sheets = [sheet for sheet in sheets if len(sheet.cells)]
    if not sheets:
        raise InputError(f"{quoted(name)} is empty. {_ADVICE}")
    return sheets


def frame_sheet(frame: pd.DataFrame) -> Sheet:
    """A caller's data frame as the sheet that it would be saved as."""
    frame = frame.reset_index([name for name in frame.index.names if name and name not in frame])
    header = pd.DataFrame([[str(column) for column in frame.columns]])
    body = frame.set_axis(header.columns, axis=1).astype("str")
    return _sheet("", pd.concat([header, body], ignore_index=True), "a data frame")


def _sheet(name: str, grid: pd.DataFrame, origin: str) -> Sheet:
    _check_width(grid.shape[1])
    cells = pd.DataFrame({column: grid[column].astype("str").fillna("").str.strip() for column in grid})
    cells.index = pd.RangeIndex(1, len(cells) + 1)
    filled = cells.ne("")
    return Sheet(name, cells.loc[filled.any(axis=1), filled.any(axis=0)], origin)


def _check_width(width: int) -> None:
    if width > MAX_COLUMNS:
        raise InputError(f"The table has {width:,} columns, and the limit is {MAX_COLUMNS:,}. Remove those not needed.")


def _read_workbook(data: bytes, name: str) -> list[Sheet]:
    from python_calamine import CalamineError

    try:
        if data.startswith(_ZIP):
            unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist())
            if unpacked > MAX_UNPACKED_BYTES:
                raise InputError(f"{quoted(name)} unpacks to over {MAX_UNPACKED_BYTES // 2**30} GB. Save it as CSV.")
        grids = pd.read_excel(
            io.BytesIO(data), sheet_name=None, header=None, dtype=object, na_filter=False, engine="calamine"
        )
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{quoted(name)} is damaged, locked by a password, or not a workbook. {_ADVICE}") from error
    return [_sheet(title, grid, "a workbook") for title, grid in grids.items()]


def _read_text(data: bytes, name: str) -> Sheet:
    import charset_normalizer
    import clevercsv

    matches = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0)
    match = min(matches, key=lambda found: found.encoding == "cp1252", default=None)  # nearly any bytes pass as cp1252
    text = "\0" if match is None else str(match)
    if "\0" in text or text.startswith("%PDF"):
        raise InputError(f"{quoted(name)} is not a table. {_ADVICE}")
    if not text.strip():
        return Sheet("", pd.DataFrame(), "")
    lines = text[:200_000].splitlines()[:60]
    dialect = clevercsv.Sniffer().sniff("\n".join(lines)[:8000], delimiters=list(_SEPARATORS))
    separator = dialect.delimiter if dialect and dialect.delimiter else ","
    try:
        width = max(map(len, csv.reader(lines, delimiter=separator)))
        _check_width(width)
        grid = pd.read_csv(
            io.StringIO(text), sep=separator, names=range(width), dtype="str", na_filter=False, skip_blank_lines=False
        )
    except (pd.errors.ParserError, csv.Error) as error:
        cause = str(error).rpartition("error: ")[2].strip()
        raise InputError(
            f"{quoted(name)} has a broken row ({cause}). Look there for a stray quote or separator."
        ) from error
    return _sheet("", grid, f"text separated by {_SEPARATORS[separator]}")
