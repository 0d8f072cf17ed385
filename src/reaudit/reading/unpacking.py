"""Opens a text file, packed or not, and stops one that unpacks beyond reason."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from reaudit.base.errors import InputError
from reaudit.base.matching import listing
from reaudit.reading import limits

_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, NotImplementedError)


class TextFile:
    """Reads whole lines with plain line feeds, within the limits in `reading.limits`."""

    def __init__(self, text: IO[str], packed: IO[bytes]) -> None:
        self._text, self._packed, self._unpacked = text, packed, 0

    def lines(self, characters: int = 0) -> str:
        """That many characters and the rest of their last line. Empty at the end of the file."""
        start, end = self._text.read(characters), self._text.readline(limits.LONGEST_LINE + 1)
        if _has_overlong_line(text := start + end):
            raise InputError(f"a line passes the limit of {limits.LONGEST_LINE:,} characters.")
        self._unpacked += len(text)
        allowed = limits.MAX_UNPACKING_RATIO * self._packed.tell()
        if self._unpacked > max(limits.FREELY_UNPACKED_BYTES, allowed):
            raise InputError(
                f"it unpacks to more than {limits.MAX_UNPACKING_RATIO} times its size, which is "
                "the limit. If it is genuine, unpack it first."
            )
        return text


def _has_overlong_line(text: str) -> bool:
    start = 0
    while len(text) - start > limits.LONGEST_LINE:
        if not (start := text.rfind("\n", start, start + limits.LONGEST_LINE + 1) + 1):
            return True
    return False


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[TextFile]:
    codec = "utf-8-sig" if encoding.lower() in ("utf-8", "utf8") else encoding
    with path.open("rb") as packed:
        try:
            with io.TextIOWrapper(_unpacked(packed, path.suffix.lower()), codec) as text:
                yield TextFile(text, packed)
        except UnicodeError:
            raise InputError(
                f"it is not {encoding} text. Save it as UTF-8, or give its encoding in "
                "ingest.encoding (for init, --encoding): Windows often writes cp1252 or utf-16."
            ) from None
        except _DAMAGE as error:
            raise InputError(f"it is damaged or cut short ({error}). Copy it again.") from None


def _unpacked(packed: IO[bytes], suffix: str) -> Any:
    if suffix != ".zip":
        module: Any = {".gz": gzip, ".bz2": bz2, ".xz": lzma}.get(suffix)
        return module.open(packed) if module else packed
    archive = zipfile.ZipFile(packed)
    members = [
        member
        for member in archive.infolist()
        if not member.is_dir() and not Path(member.filename).name.startswith(".")
    ]
    if len(members) != 1:
        names = listing(member.filename for member in members)
        raise InputError(f"a zip must hold one file, and this holds {names}. Unpack the right one.")
    if members[0].flag_bits & 1:
        raise InputError("it has a password. Unpack it first.")
    return archive.open(members[0])
