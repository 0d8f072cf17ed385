"""Excel and OpenDocument workbooks."""

import fnmatch
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from functools import reduce
from pathlib import Path

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook

from reaudit.base.errors import InputError
from reaudit.base.matching import listing, name_key
from reaudit.reading.account import Account
from reaudit.reading.layout import TOP_ROWS, locate, note_title
from reaudit.reading.limits import MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES
from reaudit.reading.table import RawTable, as_text, as_texts, batch_rows
from reaudit.settings.ingest import Ingest


def open_workbook(
    path: Path, settings: Ingest, wanted: Sequence[str], account: Account
) -> RawTable:
    sheets = _sheets(path, settings)
    tops = {
        name: [[as_text(cell) for cell in row] for row in rows[:TOP_ROWS]]
        for name, rows in sheets.items()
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
    rows = sheets[best][layout.first_data_row :]

    def read(positions: list[int]) -> Iterator[pa.Table]:
        step = batch_rows(len(layout.names))
        for start in range(0, len(rows), step):
            part = rows[start : start + step]
            columns = [as_texts((row[at] for row in part), settings.decimal) for at in positions]
            yield pa.table(columns, names=list(map(str, positions)))

    return RawTable(layout.names, read, is_sheet=True)


def _sheets(path: Path, settings: Ingest) -> dict[str, list[list]]:
    try:
        if zipfile.is_zipfile(path):
            _refuse_oversized(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            names = workbook.sheet_names
            chosen = [name for name in names if name_key(name) == name_key(settings.sheet or name)]
            if not chosen:
                raise InputError(
                    f"no sheet {settings.sheet!r}, which ingest.sheet names. "
                    f"Its sheets are {listing(names)}."
                )
            skip = settings.skip_lines
            return {
                name: workbook.get_sheet_by_name(name).to_python(skip_empty_area=not skip)[skip:]
                for name in chosen
            }
    except (CalamineError, zipfile.BadZipFile, zlib.error, NotImplementedError, EOFError) as error:
        raise InputError(
            f"it is empty, damaged, locked or not a workbook ({error}). Save it again."
        ) from None


def _refuse_oversized(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
            raise InputError(
                f"it unpacks to over {MAX_WORKBOOK_BYTES // 2**30} GB, the limit for a workbook. "
                "Export the sheet as CSV."
            )
        for name in fnmatch.filter(archive.namelist(), "xl/worksheets/*.xml"):
            with archive.open(name) as sheet:
                corner = re.search(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', sheet.read(4096))
            if corner is None:
                continue
            columns = reduce(lambda number, letter: 26 * number + letter - 64, corner[1], 0)
            if columns * int(corner[2]) > MAX_SHEET_CELLS:
                raise InputError(
                    f"a sheet reaches to {(corner[1] + corner[2]).decode()}, past the limit of "
                    f"{MAX_SHEET_CELLS:,} cells. Delete the stray rows and columns."
                )
