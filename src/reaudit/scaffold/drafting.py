"""Drafts params from a file. It never chooses the label, or what is favourable."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from reaudit.base.errors import InputError
from reaudit.base.matching import listing, match_key
from reaudit.reading.account import Account
from reaudit.reading.features import FeatureReader
from reaudit.reading.notation import USUAL_MARKERS
from reaudit.reading.source import Batch, Source, naming
from reaudit.reading.survey import Survey, is_named_like_an_id, words_of
from reaudit.settings.columns import UNCONFIRMED
from reaudit.settings.ingest import Ingest
from reaudit.validation.leaks import leaking_columns

_MAIN_ATTRIBUTES = (r"sex|gender|male|female", r"race\w*|rac|ethnic\w*", r"agep?")
_OTHER_ATTRIBUTES = (
    r"marital|marriage|married|religio\w*|disab\w*|nationality|origin|citizen\w*|foreign|native"
    r"|hispanic|veterans?|pregnan\w*|orientation|language|birth"
)
_AGE_BINS = [25, 46]
_MAX_CANDIDATES = 8
_MAX_DRAFTED_GROUPS = 50


@dataclass
class Draft:
    values: dict[str, Any] = field(default_factory=lambda: {"columns": {}, "ingest": {}})
    comments: dict[str, str] = field(default_factory=dict)

    def put(self, key: str, value: Any) -> None:
        section, name = key.split(".")
        self.values[section][name] = value

    def remark(self, key: str, sentence: str) -> None:
        self.comments[key] = f"{self.comments.get(key, '')}\n{sentence}".strip()


def blank_draft() -> Draft:
    draft = Draft()
    draft.put("columns.label", {"name": UNCONFIRMED, "favourable": [UNCONFIRMED]})
    draft.put("columns.protected", {UNCONFIRMED: {}})
    draft.remark("columns.label", "To audit a decision alone, fill in `decision` and remove this.")
    draft.remark("columns.decision", "For example: {name: score, at_least: 600}.")
    draft.remark("columns.protected", "For example: {sex: {reference: M}, age: {bins: [25, 46]}}.")
    return draft


def draft_params(path: Path, *, encoding: str, label: str | None, favourable: list[str]) -> Draft:
    """It looks at the file's first batch of rows. `label` and `favourable` are the user's."""
    draft = blank_draft()
    draft.put("ingest.encoding", encoding)
    try:
        settings = Ingest(encoding=encoding)
    except ValueError:
        raise InputError(f"--encoding {encoding!r} is no encoding; try cp1252.") from None
    with naming(path):
        batch = _first_rows(path, settings, label, draft)
        label = batch.source.header.require(label, "--label") if label else None
        frame, surveys = _read_columns(batch, draft)
    protected = _draft_protected(frame.drop(columns=label or []), draft)
    unusable = [n for n, seen in surveys.items() if seen.unusable and not seen.doubt]
    unusable = [name for name in unusable if name not in (label, *protected)]
    keys = [n for n in unusable if is_named_like_an_id(n) and frame[n].is_unique][:1]
    draft.put("columns.id", keys[0] if keys else None)
    draft.put("columns.ignore", [name for name in unusable if name not in keys])
    if unusable:
        draft.remark("columns.ignore", f"Likely identifiers or free text: {_all(unusable)}.")
    spare = frame.drop(columns=[*protected, *unusable])
    _draft_label(spare, label, favourable, draft)
    _describe_types(spare, surveys, draft)
    return draft


def _first_rows(path: Path, settings: Ingest, label: str | None, draft: Draft) -> Batch:
    source = Source(path, settings, [label] if label else [], Account())
    if width := source.width_if_headerless():
        names = [f"column_{n + 1}" for n in range(width)]
        draft.put("ingest.names", names)
        draft.remark("ingest.names", "The file seems to have no header. Rename these, everywhere.")
        source = Source(path, settings.model_copy(update={"names": names}), [], Account())
    names = source.header.names
    batch = next(source.batches(names, Account()), None)
    if batch is None:
        raise InputError("it has 0 rows, so there is nothing to draft from.")
    return batch


def _read_columns(batch: Batch, draft: Draft) -> tuple[pd.DataFrame, dict[str, Survey]]:
    surveys = {name: Survey(name) for name in batch.table.column_names}
    columns = {}
    for name, seen in surveys.items():
        try:
            seen.see(batch[name])
            is_text = seen.type in (None, "category")
            read = (
                batch[name].texts() if is_text else FeatureReader(seen.type or "").read(batch[name])
            )
            columns[name] = read.to_pandas()
        except InputError as error:
            columns[name] = pd.Series(None, range(len(batch)), "str")
            seen.type = seen.type or "number"
            draft.remark("ingest.types", f"To settle: {error}")
    return pd.DataFrame(columns), surveys


def _draft_protected(frame: pd.DataFrame, draft: Draft) -> list[str]:
    def named(pattern: str) -> list[str]:
        return [n for n in frame if any(re.fullmatch(pattern, word) for word in words_of(n))]

    protected: dict[str, dict[str, Any]] = {}
    for pattern in _MAIN_ATTRIBUTES:
        for name in sorted(named(pattern), key=len):
            values = frame[name].dropna()
            is_age = pattern.startswith("age") and pd.api.types.is_numeric_dtype(values)
            if is_age and values.min() < _AGE_BINS[1] and values.max() > _AGE_BINS[0]:
                protected[name] = {"bins": _AGE_BINS}
            elif 2 <= values.nunique() <= _MAX_DRAFTED_GROUPS:
                protected[name] = {}
            if name in protected:
                break
    if protected:
        draft.put("columns.protected", protected)
        draft.remark("columns.protected", "Chosen by their names: check them, and any bins.")
    others = named("|".join((*_MAIN_ATTRIBUTES, _OTHER_ATTRIBUTES)))
    if others := [name for name in others if name not in protected]:
        draft.remark("columns.protected", f"These may be protected too: {_all(others)}.")
    return list(protected)


def _draft_label(
    frame: pd.DataFrame, label: str | None, favourable: list[str], draft: Draft
) -> None:
    binary = [name for name in reversed(frame.columns) if frame[name].nunique() == 2]
    if label:
        draft.put("columns.label", {"name": label, "favourable": favourable or [UNCONFIRMED]})
    elif binary:
        draft.remark("columns.label", "Columns with two values, last first:")
    for name in [label] if label else binary[:_MAX_CANDIDATES]:
        values = sorted({f"{v:g}" if isinstance(v, float) else v for v in frame[name].dropna()})
        leaks = leaking_columns(frame.drop(columns=name), frame[name]) if name in binary else []
        given_away = f" These give it away, so ignore them if it is the label: {_all(leaks)}."
        draft.remark("columns.label", f"- {name}: {listing(values)}.{given_away * bool(leaks)}")


def _describe_types(frame: pd.DataFrame, surveys: dict[str, Survey], draft: Draft) -> None:
    kinds = {"Numbers": "number", "Dates": "date", "Categories": "category", "Blank": None}
    for heading, kind in kinds.items():
        if names := [name for name in frame if surveys[name].type == kind]:
            draft.remark("ingest.types", f"{heading}: {_all(names)}.")
    numbers = [name for name in frame if surveys[name].type == "number"]
    if codes := [n for n in numbers if 2 < frame[n].nunique() <= 12 or "code" in words_of(n)]:
        draft.remark("ingest.types", f"These numbers may really be codes: {_all(codes)}.")
    for seen in surveys.values():
        if seen.doubt:
            draft.remark("ingest.types", seen.doubt)
    texts = {t for n in frame if surveys[n].type == "category" for t in frame[n].dropna().unique()}
    if markers := sorted(text for text in texts if match_key(text) in USUAL_MARKERS):
        draft.remark("ingest.missing", f"Now read as categories, but may be: {_all(markers)}.")


def _all(names: list[str]) -> str:
    return listing(names, limit=100)
