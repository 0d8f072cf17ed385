"""Opens a file, a folder or a DataFrame with the reader that its name calls for."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from reaudit.base.errors import InputError
from reaudit.reading.account import Account
from reaudit.reading.delimited import open_delimited
from reaudit.reading.json_lines import open_json_lines
from reaudit.reading.names import CODECS, FORMATS, PACKINGS, format_of
from reaudit.reading.parquet import open_parquet
from reaudit.reading.parts import open_folder
from reaudit.reading.table import RawTable
from reaudit.reading.workbook import open_workbook
from reaudit.settings.ingest import Ingest

if TYPE_CHECKING:
    import pandas as pd

Data: TypeAlias = "Path | pd.DataFrame"

_PARQUET = b"PAR1"
_EXPORT = "Export the table as CSV or Parquet"
_NOT_TEXT: dict[bytes | tuple[bytes, ...], str] = {
    b"SQLite format 3": f"a SQLite database. {_EXPORT}, or query it under `source`",
    (b"$FL2@", b"$FL3@"): "an SPSS file. Give it the extension .sav",
    b"\x89HDF": f"an HDF5 file. {_EXPORT}",
    b"Obj\x01": f"an Avro file. {_EXPORT}",
    (b"ORC\n", b"ORC\x00", b"ORC\x11"): f"an ORC file. {_EXPORT}",
    b"\x00\x01\x00\x00Standard": f"an Access database. {_EXPORT}",
    (b"\x80\x04\x95", b"\x80\x05\x95"): f"a pickle, which could run code. {_EXPORT}",
    b"%PDF-": f"a PDF. {_EXPORT}",
    (b"7z\xbc\xaf", b"Rar!\x1a", b"\x28\xb5\x2f\xfd"): "packed with 7z, RAR or zstd. Unpack it",
    _PARQUET + b"\x15": "Parquet. Give it the extension .parquet",
    b"ARROW1\x00": "Feather. Give it the extension .feather",
    b"<stata_dta>": "a Stata file. Give it the extension .dta",
    b"\xd0\xcf\x11\xe0": "an old or locked workbook. Give it the extension .xls, or unlock it",
    b"PK\x03\x04": "a workbook or a zip. Give it the extension .xlsx or .zip",
    b"\x1f\x8b": f"packed with gzip, as R's files are. If it holds text, add .gz. Else: {_EXPORT}",
}
"""Other formats by their first bytes, so that an error can name the format, not an encoding."""


def open_table(data: Data, settings: Ingest, wanted: Sequence[str], account: Account) -> RawTable:
    if not isinstance(data, Path):
        from reaudit.reading.frames import open_frame

        return open_frame(data, settings.decimal)
    if not data.exists():
        raise FileNotFoundError(data)
    if data.is_dir():
        return open_folder(data, lambda part: _open_part(part, settings, wanted, account), account)
    kind, is_packed = format_of(data), data.suffix.lower() in PACKINGS
    if kind == "text":
        if not is_packed:
            _refuse_other_formats(data)
        return open_delimited(data, settings, wanted, account)
    if kind == "json_lines":
        return open_json_lines(data, settings)
    if is_packed or (kind != "parquet" and data.suffix.lower() in CODECS):
        raise InputError("only text is read from a packed file. Unpack it first.")
    if kind == "workbook":
        return open_workbook(data, settings, wanted, account)
    if kind == "parquet":
        return open_parquet(data)
    from reaudit.reading.frames import open_feather, open_statistical

    return open_feather(data) if kind == "feather" else open_statistical(data, settings, account)


def _open_part(part: Path, settings: Ingest, wanted: Sequence[str], account: Account) -> RawTable:
    """Open one part. Those from Hive, Athena and Redshift have no extension, so check its bytes."""
    if part.suffix.lower() not in FORMATS:
        with part.open("rb") as file:
            if file.read(len(_PARQUET)) == _PARQUET:
                return open_parquet(part)
    return open_table(part, settings, wanted, account)


def _refuse_other_formats(path: Path) -> None:
    with path.open("rb") as file:
        start = file.read(16)
    for signature, what in _NOT_TEXT.items():
        if start.startswith(signature):
            raise InputError(f"it is {what}.")
