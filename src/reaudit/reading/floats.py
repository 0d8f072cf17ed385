"""Numbers that were stored in fewer than 8 bytes, read as the decimals that they stand for.

In 4 bytes, 0.7 is stored as 0.699999988. A plain cast keeps that error, and the number then falls
under a cut at 0.7. Each function here gives the shortest decimal that is stored in the same way,
which is what a text export shows.
"""

from collections.abc import Iterable
from functools import cache

import numpy as np
import pyarrow as pa

_SIGN_AND_EXPONENT_BITS = 11
"""The bits that add no precision: 12 for sign and exponent, less the implicit leading bit."""
_MOST_DECIMALS = 20


def widened(values: pa.Array) -> pa.Array:
    """4-byte floats as 8-byte ones. Any other type is returned as it is."""
    return values.cast(pa.string()).cast(pa.float64()) if values.type == pa.float32() else values


def after_four_bytes(numbers: Iterable[float]) -> list[float]:
    """What these numbers are read as if they were stored in 4 bytes: 99999999 is 100000000."""
    return list(widened(pa.array(list(numbers), pa.float64()).cast(pa.float32())).to_pylist())


def from_two_bytes(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """2-byte floats as 4-byte ones."""
    patterns = pa.chunked_array([part.view(pa.uint16()) for part in values.chunks], pa.uint16())
    return _every_two_byte_float().take(patterns)


@cache
def _every_two_byte_float() -> pa.Array:
    # Arrow would write all their digits, where NumPy writes the fewest.
    return pa.array(np.arange(2**16, dtype=np.uint16).view(np.float16).astype(str).astype("f4"))


def untruncated(numbers: np.ndarray, length: int) -> np.ndarray:
    """Restore the decimals that SAS truncated to `length` bytes of a double."""
    sizes, restored = np.abs(numbers), np.abs(numbers)
    beyond = sizes + np.ldexp(1.0, np.frexp(sizes)[1] - (8 * length - _SIGN_AND_EXPONENT_BITS))
    for decimals in range(_MOST_DECIMALS, -1, -1):
        shorter = np.round((sizes + beyond) / 2, decimals)
        restored = np.where((sizes <= shorter) & (shorter < beyond), shorter, restored)
    return np.where(sizes == np.floor(sizes), numbers, np.copysign(restored, numbers))
