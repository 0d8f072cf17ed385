"""Encoded rows, split for training, choosing and reporting."""

from collections.abc import Container
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel

from reaudit.base import rows as schema
from reaudit.disparity.counts import Labelled
from reaudit.learning.encoding import Encoder, Rarity, positions_among
from reaudit.learning.groupings import groupings_of
from reaudit.settings.columns import Columns
from reaudit.settings.normalize import Normalize
from reaudit.settings.section import Access

UNKNOWN = -1


@dataclass(frozen=True)
class Rows:
    features: np.ndarray
    """(n, d) float32, with no protected column."""
    protected: np.ndarray
    """(n, p) float32: every protected column."""
    group: np.ndarray
    """The mitigated attribute, as a position in `Preparation.groups`, or UNKNOWN.

    Where it is estimated, every row's is UNKNOWN."""
    label: np.ndarray
    """1, 0 or UNKNOWN."""
    weight: np.ndarray
    """The user's sample weight over the chance of being sampled. Figures must use it."""
    amount: np.ndarray | None = None
    """The mitigated attribute's own number (NaN if unknown), where it is continuous."""
    raw: np.ndarray | None = None
    """(n, k): each feature as it was given, or its category's code. NaN is missing."""
    shares: np.ndarray | None = None
    """(n, groups): each training row's weight in each estimated group, for a fairness penalty."""
    deployed: np.ndarray | None = None
    """The deployed decision's own score, if it has one. NaN is missing."""

    def __len__(self) -> int:
        return len(self.label)

    @property
    def labelled_weight(self) -> np.ndarray:
        """Each row's weight, or 0 if it has no label."""
        return self.weight * (self.label != UNKNOWN)

    @property
    def members(self) -> np.ndarray:
        """(n, groups): each row's share in each group, whether recorded or estimated."""
        if self.shares is not None:
            return self.shares
        return np.asarray(self.group[:, None] == np.arange(self.group.max() + 1))

    @property
    def columns(self) -> np.ndarray:
        """The inputs for trees: the raw features if available, and otherwise the encoded ones."""
        return self.features if self.raw is None else self.raw

    @property
    def for_trees(self) -> Self:
        """These rows without the encoded columns, which trees do not need and are slow to copy."""
        return replace(self, features=np.empty((len(self), 0), np.float32), raw=self.columns)

    def inputs(self, access: Access) -> np.ndarray:
        """What a model may see. An aware model's protected columns come last."""
        return np.hstack([self.features, self.protected]) if access == "aware" else self.features

    def take(self, index: np.ndarray) -> Self:
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        return replace(self, **{k: v[index] for k, v in arrays.items() if v is not None})

    def __add__(self, other: "Rows") -> Self:
        pairs = {f.name: (getattr(self, f.name), getattr(other, f.name)) for f in fields(self)}
        return replace(self, **{k: np.concatenate(v) for k, v in pairs.items() if v[0] is not None})


class Preparation(BaseModel):
    """Everything that turns ingested rows into `Rows`."""

    features: Encoder
    protected: Encoder
    attribute: str
    groups: list[str]
    continuous: bool
    is_estimated: bool = False
    """Whether `attribute` is known only as probabilities, so that no row has a group."""
    copies: dict[str, str | None] = {}
    """The columns that are not features because they repeat another, as in `copies_in`."""
    dates: list[str] = []
    """The features that are dates, and are held as numbers of days."""
    min_people: int = 1
    """No value that fewer people hold may be named."""
    leaks: list[str] = []
    """The features from which the label can almost be read."""

    @property
    def names(self) -> list[str]:
        """The user's name for each feature."""
        return list(map(schema.source_name, self.features.types))

    @property
    def without_features(self) -> Self:
        return self.model_copy(update={"features": Encoder(parts=[])})

    def encode(self, frame: pd.DataFrame) -> Rows:
        label = frame.get(schema.LABEL, pd.Series(np.nan, frame.index))
        weight = frame.get(schema.WEIGHT, pd.Series(1.0, frame.index))
        return Rows(
            features=self.features.transform(frame),
            protected=self.protected.transform(frame),
            group=_positions(frame, self.attribute, self.groups),
            label=label.fillna(UNKNOWN).to_numpy(np.int64),
            weight=weight.to_numpy(float),
            amount=frame[schema.PROTECTED + self.attribute].to_numpy(float)
            if self.continuous
            else None,
            raw=self.features.raw(frame),
            deployed=frame[schema.SCORE].to_numpy(float) if schema.SCORE in frame else None,
        )


@dataclass(frozen=True)
class Dataset:
    frame: pd.DataFrame
    """The ingested rows with their split. `part` gives them in the order of each `Rows`."""
    preparation: Preparation
    unlabelled: pd.DataFrame | None = None
    """The rows of people without a usable label, whom a model would also decide on."""
    labelled: Labelled = "all"

    @classmethod
    def encode(cls, frame: pd.DataFrame, preparation: Preparation) -> Self:
        """Build a dataset that encodes each split when it is first used."""
        return cls(frame, preparation)

    @cached_property
    def train(self) -> Rows:
        return self.preparation.encode(self.part("train"))

    @cached_property
    def validation(self) -> Rows:
        return self.preparation.encode(self.part("validation"))

    @cached_property
    def test(self) -> Rows:
        return self.preparation.encode(self.part("test"))

    @property
    def has_labels(self) -> bool:
        """True when every row has a label, and both labels occur. Otherwise no row has one."""
        return bool(self.frame.filter([schema.LABEL]).notna().any(axis=None))

    def part(self, split: str) -> pd.DataFrame:
        return self.frame[self.frame[schema.SPLIT] == split]

    @property
    def everyone(self) -> pd.DataFrame:
        """The rows of all splits, with a label or without."""
        if self.unlabelled is None:
            return self.frame
        return pd.concat([self.frame, self.unlabelled], ignore_index=True)

    def applicants(self, split: str) -> tuple[Rows, pd.DataFrame]:
        """Everyone in a split, with a label or without."""
        rows, frame = getattr(self, split), self.part(split)
        if self.unlabelled is None:
            return rows, frame
        others = self.unlabelled[self.unlabelled[schema.SPLIT] == split]
        if others.empty:
            return rows, frame
        return rows + self.preparation.encode(others), pd.concat([frame, others], ignore_index=True)


class CannotApply(Exception):
    """Raised when the rows do not allow a method. The rest of the audit continues."""


NEEDS_LABELS = "models need enough known outcomes of both kinds, and this snapshot has too few"
MIN_ROWS_PER_LABEL = 10
MAX_ENCODED_COLUMNS = 2_500


def prepare(
    frame: pd.DataFrame,
    columns: Columns,
    settings: Normalize,
    *,
    seed: int,
    min_people: int = 1,
    copies: dict[str, str | None] | None = None,
) -> tuple[pd.DataFrame, Preparation]:
    """Split ingested rows and fit their encoding. Pass both results to `Dataset.encode`.

    Rows still without a label are left out. Where the labelled rows cannot train a classifier,
    all rows are kept and none has a label, so that work which needs no label can go on.

    The encoding, which an export holds, names no value of fewer than `min_people` people. It
    leaves out the `copies` of other columns.
    """
    attribute = mitigated_attribute(frame, columns, settings.mitigate)
    is_estimated = schema.GROUP + attribute not in frame
    if columns.protected[attribute].is_area_only:
        raise CannotApply(
            f"{attribute} is estimated from a ZIP code alone, which cannot tell its groups apart"
        )
    frame = with_answers_only(_with_usable_labels(frame, settings), columns)
    features = [name for name in frame if name.startswith(schema.FEATURE)]
    features = [name for name in features if schema.source_name(name) not in (copies or {})]
    protected = [name for name in frame if name.startswith(schema.PROTECTED)]
    if is_estimated and schema.LABEL not in frame:
        raise CannotApply(NEEDS_LABELS)
    sizes = _sizes(frame, attribute, columns)
    groups = sorted(sizes.index[sizes >= settings.min_group_rows])
    if not features:
        raise CannotApply(
            "every feature repeats a protected column or the decision"
            if copies
            else "there are no feature columns"
        )
    if len(frame) < settings.min_rows:
        raise CannotApply(f"{len(frame):,} rows are too few; models need {settings.min_rows:,}")
    if len(groups) < 2:
        raise CannotApply(
            too_few_groups(attribute, f"{settings.min_group_rows:,} rows", is_estimated)
        )
    frame = frame.assign(**{schema.SPLIT: _split(frame, attribute, groups, settings, seed)})
    training = frame[frame[schema.SPLIT] == "train"]
    rarity = Rarity(min_people, _persons(training))
    encoder = Encoder.fit(training[features], settings, rarity)
    if len(encoder.sources) > MAX_ENCODED_COLUMNS:
        raise CannotApply(
            f"the features make {len(encoder.sources):,} columns once encoded, and the limit is "
            f"{MAX_ENCODED_COLUMNS:,}; list fewer, or lower normalize.max_categories"
        )
    return frame, Preparation(
        features=encoder,
        protected=Encoder.fit(training[protected], settings, rarity),
        attribute=attribute,
        groups=groups,
        continuous=columns.protected[attribute].continuous,
        is_estimated=is_estimated,
        copies=copies or {},
        min_people=min_people,
    )


def mitigated_attribute(names: Container[str], columns: Columns, mitigate: str | None) -> str:
    """The attribute that params name, or else the first recorded one, or else an estimated one."""

    def rank(name: str) -> tuple[bool, bool]:
        return schema.GROUP + name not in names, columns.protected[name].is_area_only

    return mitigate or min(columns.protected, key=rank)


def too_few_groups(attribute: str, rows: str, is_estimated: bool) -> str:
    size = f"an effective sample size of {rows}" if is_estimated else rows
    return f"fewer than two groups of {'estimated ' * is_estimated}{attribute} have {size}"


def _sizes(frame: pd.DataFrame, attribute: str, columns: Columns) -> pd.Series:
    """Each group's rows, or an estimated group's effective size."""
    if schema.GROUP + attribute in frame:
        return frame[schema.GROUP + attribute].astype("str").value_counts()
    grouping = groupings_of(frame, columns)[attribute]
    weight = frame.get(schema.WEIGHT, pd.Series(1.0, frame.index)).to_numpy(float)
    return pd.Series(grouping.support(weight), grouping.names)


def _positions(frame: pd.DataFrame, attribute: str, groups: list[str]) -> np.ndarray:
    if schema.GROUP + attribute not in frame:
        return np.full(len(frame), UNKNOWN)
    return positions_among(groups, frame[schema.GROUP + attribute])


def split_unlabelled(
    frame: pd.DataFrame,
    preparation: Preparation,
    columns: Columns,
    settings: Normalize,
    *,
    seed: int,
) -> pd.DataFrame:
    """Split the unlabelled rows in the same proportions as the labelled ones."""
    frame = with_answers_only(frame, columns)
    group = _positions(frame, preparation.attribute, preparation.groups)
    split = stratified_split(pd.DataFrame({"group": group}), settings, seed=seed)
    return frame.assign(**{schema.LABEL: np.nan, schema.SPLIT: split})


def with_answers_only(frame: pd.DataFrame, columns: Columns) -> pd.DataFrame:
    """Replace non-answers in the protected columns with missing values."""
    masked = {}
    for name, protected in columns.protected.items():
        if (groups := frame.get(schema.GROUP + name)) is not None:
            answers = list(filter(protected.is_answer, groups.dropna().unique()))
            masked[schema.GROUP + name] = groups.where(groups.isin(answers))
    return frame.assign(**masked)


def _split(
    frame: pd.DataFrame, attribute: str, groups: list[str], settings: Normalize, seed: int
) -> np.ndarray:
    """Assign splits, stratified by label and group. A person's rows stay in one split."""
    strata = frame.filter([schema.LABEL]).assign(group=_positions(frame, attribute, groups))
    people, person_of_row = np.unique(_persons(frame), return_inverse=True)
    split = stratified_split(strata.iloc[people], settings, seed=seed)[person_of_row]
    if len(set(split)) < 3:
        raise CannotApply(f"{len(people):,} different ids are too few to split three ways")
    return split


def _persons(frame: pd.DataFrame) -> pd.Series:
    """For each row, the position of its person's first row. A row with no id is its own person."""
    first_row = pd.Series(np.arange(len(frame)), frame.index)
    if column := schema.person_column(frame):
        person = pd.factorize(frame[column])[0]
        return first_row.where(person < 0, first_row.groupby(person).transform("min"))
    return first_row


def stratified_split(strata: pd.DataFrame, settings: Normalize, *, seed: int) -> np.ndarray:
    """Shuffle each stratum and cut it in the same shares, to the nearest row."""
    order = np.random.default_rng(seed).permutation(len(strata))
    grouped = strata.iloc[order].groupby(list(strata), sort=False)
    stratum = grouped.ngroup().to_numpy()
    position = np.empty(len(strata))
    position[order] = (grouped.cumcount().to_numpy() + 0.5) / np.bincount(stratum)[stratum]
    held_out = [position < settings.test, position < settings.test + settings.validation]
    return np.select(held_out, ["test", "validation"], "train")


def too_few_to_judge(
    frames: list[pd.DataFrame], preparation: Preparation, columns: Columns, settings: Normalize
) -> str:
    """Why the test rows could not tell a fairer model from another. Empty if they could."""
    test = pd.concat(frame[frame[schema.SPLIT] == "test"] for frame in frames)
    sizes = _sizes(test, preparation.attribute, columns).reindex(preparation.groups, fill_value=0)
    if (sizes >= settings.min_test_rows).sum() >= 2:
        return ""
    rows = f"{settings.min_test_rows:,} test rows"
    return too_few_groups(preparation.attribute, rows, preparation.is_estimated)


def can_train_on(labelled: int, favourable: int, settings: Normalize) -> bool:
    rarer = min(favourable, labelled - favourable)
    return labelled >= settings.min_rows and rarer >= MIN_ROWS_PER_LABEL


def _with_usable_labels(frame: pd.DataFrame, settings: Normalize) -> pd.DataFrame:
    if schema.LABEL in frame:
        labelled = frame[frame[schema.LABEL].notna()]
        if can_train_on(len(labelled), int(labelled[schema.LABEL].sum()), settings):
            frame = labelled
        else:
            frame = frame.drop(columns=schema.LABEL)
    return frame.reset_index(drop=True)
