"""Reads delimited text, such as CSV and TSV."""

import csv
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from reaudit.base.errors import InputError
from reaudit.base.matching import counted
from reaudit.reading.account import Account
from reaudit.reading.footers import without_footer
from reaudit.reading.layout import TOP_ROWS, Layout, locate, note_title
from reaudit.reading.table import FOOTER_LINES, RawTable
from reaudit.reading.unpacking import TextFile, open_text
from reaudit.settings.ingest import Ingest

SEPARATORS = ",;\t| "
BLOCK_CHARACTERS = 2**24
_MAX_LINES_IN_A_CELL = 1000
_CLEAR_DECIMAL = re.compile(r"-?(0\.\d+|\d+\.(\d\d?|\d{4,}))")


def open_delimited(
    path: Path, settings: Ingest, wanted: Sequence[str], account: Account
) -> RawTable:
    with open_text(path, settings.encoding) as file:
        lines = [file.lines() for _ in range(settings.skip_lines + TOP_ROWS)]
    lines = lines[settings.skip_lines :]
    if lines[0].count("\0") > len(lines[0]) / 3:
        raise InputError("it is not plain text. If it is UTF-16, say so in ingest.encoding.")
    options = [_Top(lines, mark, wanted, settings) for mark in settings.separator or SEPARATORS]
    top = max(options, key=lambda option: option.preference)
    layout, separator = top.layout, top.separator
    if settings.names and layout.names and not layout.fit[0]:
        raise InputError(
            f"ingest.names lists {len(settings.names)} columns, but the first row has "
            f"{layout.fit[1]} fields. Correct the list, or set ingest.separator or "
            "ingest.skip_lines."
        )
    note_title(top.rows, layout, account)
    skipped = settings.skip_lines + top.lines_before[layout.first_data_row]

    def read(positions: list[int]) -> Iterator[pa.Table]:
        with open_text(path, settings.encoding) as file:
            for _ in range(skipped):
                file.lines()
            line, width, following = skipped + 1, len(layout.names), _next_block(file)
            while block := following:
                following, footer = _next_block(file), 0
                if not following:
                    block, footer = without_footer(block, separator, width)
                table = _parse(block, separator, width, line).select(positions)
                yield table.replace_schema_metadata({FOOTER_LINES: str(footer)})
                line += block.count("\n")

    shows_points = any(_CLEAR_DECIMAL.fullmatch(cell.strip()) for row in top.rows for cell in row)
    doubts = separator == ";" and not shows_points
    return RawTable(layout.names, read, is_sheet=True, separator=separator, doubts_points=doubts)


class _Top:
    """The first lines, as one separator would split them."""

    def __init__(
        self, lines: list[str], separator: str, wanted: Sequence[str], settings: Ingest
    ) -> None:
        self.separator = separator
        self.rows: list[list[str]] = []
        self.lines_before = [0]
        reader = csv.reader((_tighten(line, separator) for line in lines), delimiter=separator)
        try:
            for row in reader:
                self.rows.append(row)
                self.lines_before.append(reader.line_num)
        except csv.Error:
            pass  # An overlong field: the rows above it decide, and the real reader judges it.
        self.layout: Layout = locate(self.rows, wanted, settings.names)

    @property
    def preference(self) -> tuple[int, bool, int]:
        """A sort key for separators. Any text splits at spaces, so they are the last resort."""
        found, width = self.layout.fit
        return found, width > 1 and self.separator != " ", width


def _tighten(text: str, separator: str) -> str:
    """Remove the spaces that would hide a quote, or pass for empty fields."""
    if separator == " ":
        return re.sub(r"(?m)^ +| +$| (?= )", "", text)
    if f'{separator} "' not in text:
        return text
    # A quoted field is matched whole, so that the same characters inside one stay.
    return re.sub(rf'(?m)(?:^|(?<={re.escape(separator)})) ?("[^"]*+(?:""[^"]*+)*+"?)', r"\1", text)


def _next_block(file: TextFile) -> str:
    """Read the next block of whole lines, without ending inside quotes."""
    pieces = [file.lines(BLOCK_CHARACTERS)]
    quotes = pieces[0].count('"')
    while quotes % 2 and len(pieces) < _MAX_LINES_IN_A_CELL:
        pieces.append(file.lines())
        quotes += pieces[-1].count('"')
    return "".join(pieces)


def _parse(block: str, separator: str, width: int, first_line: int) -> pa.Table:
    ragged: list[arrow_csv.InvalidRow] = []

    def on_ragged(row: arrow_csv.InvalidRow) -> str:
        if not row.text.strip(f" \t\x1a{separator}"):
            return "skip"
        ragged.append(row)
        return "error"

    block = _tighten(block, separator)
    data = (block if block.endswith("\n") else block + "\n").encode()
    names = [str(position) for position in range(width)]
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(data),
            arrow_csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
            arrow_csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, invalid_row_handler=on_ragged
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        if not ragged:
            raise
        line = first_line + block.count("\n", 0, f"\n{block}\n".find(f"\n{ragged[0].text}\n"))
        raise InputError(
            f"line {line:,} has {counted(ragged[0].actual_columns, 'field')}, not {width}. "
            f"The file may be cut short, end in a footnote, or hold a {separator!r} outside "
            "quotes. Mend that line, or set ingest.separator."
        ) from None
    if '"' in block and table.num_rows < data.count(b"\n"):
        _refuse_swallowed_rows(table, block, separator, first_line)
    return table


def _refuse_swallowed_rows(table: pa.Table, block: str, separator: str, first_line: int) -> None:
    """Reject an unclosed quote, which merges later rows into one cell of a valid-looking row."""
    for column in table.columns:
        for cell in column.filter(pc.match_substring(column, "\n")).to_pylist():
            opening, *below = filter(None, f" {cell}".split("\n"))
            if below and cell.count(separator) == (table.num_columns - 1) * len(below):
                line = first_line + block.partition(f'"{opening[1:]}\n')[0].count("\n")
                raise InputError(
                    f"a quote on line {line:,} is not closed, so the rows below it would be read "
                    "as one cell. Close or remove the quote."
                )
