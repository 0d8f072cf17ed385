"""Searches whatever reaudit has written for values that were planted in a snapshot."""

import gzip
import io
import re
import zipfile

import numpy as np
import pandas as pd
from safetensors.numpy import load

_NUMBER = re.compile(r"\d+(?:\.\d+)?(?:e[-+]?\d+)?")
_NOT_FIGURES = re.compile(r"[0-9a-f]{32,}|<svg.*?</svg>|^tree_sizes=.*?$", re.DOTALL | re.MULTILINE)


def text_in(content, name=""):
    """Of a file in any of our formats, unpacked."""
    if content.startswith(b"\x1f\x8b"):
        return text_in(gzip.decompress(content))
    if content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(content)) as book:
            return "\n".join(text_in(book.read(part)) for part in book.namelist())
    if content.startswith(b"PAR1"):
        return pd.read_parquet(io.BytesIO(content)).to_csv()
    if name.endswith(".safetensors"):
        return "\n".join(
            text_in(a.tobytes()) if a.dtype == np.uint8 else " ".join(map(str, a.ravel().tolist()))
            for a in load(content).values()
        )
    return content.decode(errors="replace")


def planted_in(text, planted):
    """The planted texts that occur, and the planted numbers that do to within half a unit."""
    ungrouped = re.sub(r"(?<=[>\s])(\d{1,3}),(\d{3})\b", r"\1\2", _NOT_FIGURES.sub(" ", text))
    numbers = np.array(_NUMBER.findall(ungrouped), float)
    return [
        value
        for value in planted
        if (
            value.casefold() in text.casefold()
            if isinstance(value, str)
            else np.isclose(numbers, value, rtol=8e-6, atol=0).any()
        )
    ]


def leaks(folder, planted):
    """By file, what it holds of the planted values."""
    files = [path for path in sorted(folder.rglob("*")) if path.is_file()]
    assert files, f"{folder} is empty"
    found = {p.relative_to(folder).as_posix(): text_in(p.read_bytes(), p.name) for p in files}
    return {name: own for name, text in found.items() if (own := planted_in(text, planted))}
