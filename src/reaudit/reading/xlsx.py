"""What an .xlsx file's own XML says, and the library that reads its cells does not."""

import fnmatch
import re
import zipfile
from functools import reduce
from pathlib import Path
from xml.etree import ElementTree

from reaudit.base.errors import InputError
from reaudit.reading.limits import MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES

_FORMULA = re.compile(
    rb'<c r="([A-Z]{1,3})(\d+)"([^>]*)>\s*<f\b(?:[^>]*/>|[^<]*</f>)\s*(?:<v>([^<]*)</v>)?'
)


def refuse_oversized(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
            raise InputError(
                f"it unpacks to over {MAX_WORKBOOK_BYTES // 2**30} GB, the limit for a workbook. "
                "Export the sheet as CSV."
            )
        for name in fnmatch.filter(archive.namelist(), "xl/worksheets/*.xml"):
            with archive.open(name) as sheet:
                corner = re.search(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', sheet.read(4096))
            if corner and _column_number(corner[1]) * int(corner[2]) > MAX_SHEET_CELLS:
                raise too_many_cells(f"a sheet reaches to {(corner[1] + corner[2]).decode()},")


def too_many_cells(what: str) -> InputError:
    return InputError(
        f"{what} past the limit of {MAX_SHEET_CELLS:,} cells. Delete any stray rows and columns, "
        "or export the sheet as CSV."
    )


def uncomputed_formulas(path: Path, sheet: str) -> list[tuple[int, int]]:
    """The row and column, from 0, of each formula that has no stored result.

    Programs that write formulas leave the result out, or store 0 and ask for it to be computed.
    """
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return []
        book = archive.read("xl/workbook.xml")
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        entry = next(e for e in ElementTree.fromstring(book).iter() if e.get("name") == sheet)
        target = next(e.attrib["Target"] for e in links if e.get("Id") in entry.attrib.values())
        formulas = _FORMULA.findall(archive.read(f"xl/{target.lstrip('/').removeprefix('xl/')}"))
    are_fillers = b'fullCalcOnLoad="1"' in book and all(f[3] in (b"", b"0") for f in formulas)
    return [
        (int(row) - 1, _column_number(letters) - 1)
        for letters, row, attributes, result in formulas
        if are_fillers or not (result or b't="str"' in attributes)
    ]


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - 64, letters, 0)
