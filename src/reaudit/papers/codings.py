"""The ways in which the NRL paper may have turned categories into numbers. It does not say."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from reaudit.learning.dataset import Preparation, Rows
from reaudit.learning.encoding import Encoder

ORDERS: dict[str, Callable[[pd.Series], np.ndarray]] = {
    "alphabetical": lambda text: pd.factorize(text, sort=True)[0],
    "first seen": lambda text: pd.factorize(text)[0],
    "by frequency": lambda text: text.value_counts().index.get_indexer(text),
    "commonest against the rest": lambda text: (text != text.mode()[0]).to_numpy(int),
}
SCALES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "raw": lambda codes: codes,
    "standardised": lambda codes: (codes - codes.mean()) / (codes.std() or 1),
    "from 0 to 1": lambda codes: codes / (codes.max() or 1),
}


def recoded(frame: pd.DataFrame, preparation: Preparation) -> Iterator[Rows]:
    """Yield the rows under each integer coding of the categories. Numbers stay standardised."""
    rows = preparation.encode(frame)
    for order in ORDERS.values():
        for scale in SCALES.values():
            features, protected = (
                _coded(frame, encoder, order, scale)
                for encoder in (preparation.features, preparation.protected)
            )
            yield replace(rows, features=features, protected=protected)


def _coded(
    frame: pd.DataFrame,
    encoder: Encoder,
    order: Callable[[pd.Series], np.ndarray],
    scale: Callable[[np.ndarray], np.ndarray],
) -> np.ndarray:
    columns = [
        part.transform(frame[part.column])
        if part.kind == "number"
        else scale(order(frame[part.column].astype("str").fillna("")))
        for part in encoder.parts
    ]
    return np.column_stack(columns).astype(np.float32)
