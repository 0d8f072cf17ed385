"""Excel and OpenDocument workbooks."""

import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from reaudit.base.errors import InputError
from reaudit.base.matching import counted, listing, name_key
from reaudit.reading.account import Account
from reaudit.reading.layout import TOP_ROWS, locate, note_title
from reaudit.reading.table import RawTable, as_text, as_texts, batch_rows
from reaudit.reading.xlsx import refuse_oversized, too_many_cells, uncomputed_formulas
from reaudit.settings.ingest import Ingest

_UNCOMPUTED = (
    "holds formulas with no stored result, which would read as blanks or zeros. Open the workbook "
    "in a spreadsheet program and save it, or list the column in columns.ignore."
)


@dataclass(frozen=True)
class _Sheet:
    rows: list[list]
    corner: tuple[int, int]
    """Where the first cell of `rows` lies in the sheet."""
    merged: list[tuple[tuple[int, int], tuple[int, int]]]

    @classmethod
    def of(cls, sheet: CalamineSheet, skip: int) -> Self:
        rows = sheet.to_python(skip_empty_area=not skip)[skip:]
        corner = (skip, 0) if skip else sheet.start or (0, 0)
        return cls(rows, corner, sheet.merged_cell_ranges or [])

    def place(self, row: int, column: int) -> tuple[int, int]:
        """Convert a position in the sheet to a position in `rows`."""
        return row - self.corner[0], column - self.corner[1]


def open_workbook(
    path: Path, settings: Ingest, wanted: Sequence[str], account: Account
) -> RawTable:
    sheets = _sheets(path, settings)
    tops = {
        name: [[as_text(cell) for cell in row] for row in sheet.rows[:TOP_ROWS]]
        for name, sheet in sheets.items()
    }
    layouts = {name: locate(top, wanted, settings.names) for name, top in tops.items()}
    best = max(layouts, key=lambda name: layouts[name].fit)
    layout = layouts[best]
    rivals = [name for name in layouts if layouts[name].fit[0] == layout.fit[0] > 0]
    if len(rivals) > 1:
        raise InputError(f"the sheets {listing(rivals)} all fit. Name one in ingest.sheet.")
    if settings.names and not layout.fit[0]:
        raise InputError(
            f"ingest.names lists {len(settings.names)} columns, but the sheet has {layout.fit[1]}."
        )
    if len(sheets) > 1:
        account.note(f"Of {len(sheets)} sheets, {best!r} was read.")
    note_title(tops[best], layout, account)
    _fill_merged(sheets[best], layout.first_data_row, account)
    rows = sheets[best].rows[layout.first_data_row :]
    formulas = uncomputed_formulas(path, best) if zipfile.is_zipfile(path) else []
    places = (sheets[best].place(*cell) for cell in formulas)
    # The last row may be one of totals.
    last = max(len(sheets[best].rows) - 1, layout.first_data_row + 1)
    faults = {at: _UNCOMPUTED for row, at in places if layout.first_data_row <= row < last}

    def read(positions: list[int]) -> Iterator[pa.Table]:
        step = batch_rows(len(layout.names))
        for start in range(0, len(rows), step):
            part = rows[start : start + step]
            columns = [as_texts((row[at] for row in part), settings.decimal) for at in positions]
            yield pa.table(columns, names=list(map(str, positions)))

    return RawTable(layout.names, read, is_sheet=True, faults=faults)


def _sheets(path: Path, settings: Ingest) -> dict[str, _Sheet]:
    try:
        if zipfile.is_zipfile(path):
            refuse_oversized(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            names = workbook.sheet_names
            chosen = [name for name in names if name_key(name) == name_key(settings.sheet or name)]
            if not chosen:
                raise InputError(
                    f"no sheet {settings.sheet!r}, which ingest.sheet names. "
                    f"Its sheets are {listing(names)}."
                )
            skip = settings.skip_lines
            return {name: _Sheet.of(workbook.get_sheet_by_name(name), skip) for name in chosen}
    except (CalamineError, zipfile.BadZipFile, zlib.error, NotImplementedError, EOFError) as error:
        if "Cell limit" in str(error):
            raise too_many_cells("a sheet is") from None
        raise InputError(
            f"it is empty, damaged, locked or not a workbook ({error}). Save it again."
        ) from None


def _fill_merged(sheet: _Sheet, first_data_row: int, account: Account) -> None:
    """Copy the value of each vertically merged cell to all the rows that it covers."""
    filled = 0
    for (top, left), (bottom, _) in sheet.merged:
        (top, left), (bottom, _) = sheet.place(top, left), sheet.place(bottom, left)
        if first_data_row <= top < len(sheet.rows) and 0 <= left < len(sheet.rows[top]):
            for row in sheet.rows[top + 1 : bottom + 1]:
                row[left], filled = sheet.rows[top][left], filled + 1
    if filled:
        account.note(f"Merged cells gave their value to {counted(filled, 'cell')} below them.")
