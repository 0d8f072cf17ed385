"""Every way in which today's tables differ from an earlier release's, and why.

`reaudit verify` reports these as explained. Any other difference is a mismatch.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from reaudit.base.premises import (
    LABELS,
    LEFT_OUT,
    NEW_PEOPLE,
    ONE_ROW_EACH,
    REFERENCE,
    SAME_RULE,
    STRATA,
    Premise,
)
from reaudit.settings.params import Params

CsvRow = Mapping[str, str]
"""A row of a CSV file, by column."""


@dataclass(frozen=True)
class Recomputed:
    """What decides whether a change can have touched an audit."""

    params: Params
    failed_premises: list[str]
    has_unlabelled: bool
    had_absent_group: bool
    """The published audit had an open finding that it could not judge."""
    tracks_another_reference: bool
    audits_more_rows: bool
    checked_a_sample: bool
    judged_non_answers: bool
    reads_otherwise: bool
    """The same file now gives other columns, types, blanks or categories."""

    def fails(self, *premises: Premise) -> bool:
        return any(premise.name in self.failed_premises for premise in premises)


@dataclass(frozen=True)
class MethodChange:
    methods: int
    """The first version of the methods that has it."""
    tables: tuple[str, ...]
    why: str
    rows: Callable[[CsvRow], bool] = lambda row: False
    """Which rows it may have added, removed or changed."""
    columns: tuple[str, ...] = ()
    """Whose figures it changes, in the other rows."""
    applies: Callable[[Recomputed], bool] = lambda audit: True


def _files(names: str) -> tuple[str, ...]:
    return tuple(f"{name}.csv" for name in names.split())


_OF_CHANGE = _files("history changes attribution")
_OF_RATES = _files("groups gaps calibration findings reliability") + _OF_CHANGE
_OF_MODELS = _files("models model_effects")
_OF_LEARNING = _files("proxies representations representation_groups projection encoder_weights")
_OF_STUDIES = _files("flipping sweeps paper_protocol")


def _is_of_a_reference(row: CsvRow) -> bool:
    """A row of findings.csv that only a failed premise gives, and that had no test of its own."""
    is_assessed = row.get("status") != "not_assessable"
    return bool(row.get("withheld_by")) and is_assessed and not row.get("p_breach")


def _any_row(row: CsvRow) -> bool:
    return True


def _of_another_metric(row: CsvRow) -> bool:
    return row.get("metric", "impact_ratio") != "impact_ratio"


METHOD_CHANGES = [
    MethodChange(
        2,
        ("groups.csv",),
        "adverse_ratio and false_positive_rate_ratio are now measured",
        rows=lambda row: row.get("metric") in ("adverse_ratio", "false_positive_rate_ratio"),
    ),
    MethodChange(
        2,
        ("checks.csv",),
        "the check two_outcomes could not fail, and is no longer made",
        rows=lambda row: row.get("check") == "two_outcomes",
    ),
    MethodChange(
        2,
        ("history.csv", "changes.csv"),
        "change is now tracked for each of the policy's metrics",
        rows=_of_another_metric,
    ),
    MethodChange(
        2,
        ("history.csv", "changes.csv"),
        "the impact ratio is no longer tracked under a policy that does not judge it",
        rows=lambda row: not _of_another_metric(row),
        applies=lambda audit: "impact_ratio" not in audit.params.policy.metrics,
    ),
    MethodChange(
        2,
        ("changes.csv",),
        "Holm's correction now covers the tests of all the policy's metrics",
        columns=("low", "high", "changed", "smallest_detectable"),
        applies=lambda audit: len(audit.params.policy.judged) > 1,
    ),
    MethodChange(
        3,
        ("findings.csv",),
        "the test over all months is new",
        rows=lambda row: row.get("window") == "all",
    ),
    MethodChange(
        3,
        ("findings.csv",),
        "a finding now closes only if no window has a warning or a ratio past the limit, and the "
        "test over all months can open or close one",
        columns=("open_since",),
    ),
    MethodChange(
        3,
        ("findings.csv",),
        "a pass is now withheld where one of its premises fails",
        rows=_is_of_a_reference,
        columns=("status", "note"),
        applies=lambda audit: audit.fails(LEFT_OUT, REFERENCE, STRATA),
    ),
    MethodChange(
        3,
        ("groups.csv",),
        "adjusted_impact_ratio now counts only the people who have a match in their stratum",
        rows=lambda row: row.get("metric") == "adjusted_impact_ratio",
    ),
    MethodChange(
        3,
        ("groups.csv",),
        "a stratum is now the same in every month, whatever its letter case",
        rows=lambda row: bool(row.get("window") and row.get("stratum")),
    ),
    MethodChange(
        3,
        ("findings.csv", "reliability.csv"),
        "a finding now follows its group when that is respelt or becomes the reference",
        rows=_any_row,
        applies=lambda audit: audit.had_absent_group,
    ),
    MethodChange(
        3,
        ("findings.csv", "reliability.csv"),
        "without a named reference, a small group with the best rate no longer hides a breach",
        columns=(
            *("status", "reference", "value", "low", "high", "reference_rate", "people_short"),
            *("p_breach", "reference_n", "note"),
        ),
        applies=lambda audit: not all(p.reference for p in audit.params.columns.protected.values()),
    ),
    MethodChange(
        3,
        _OF_CHANGE,
        "change is no longer tracked against a group that is too small in a usual month",
        rows=_any_row,
        applies=lambda audit: audit.tracks_another_reference,
    ),
    MethodChange(
        3,
        (*_OF_RATES, *_OF_MODELS, *_OF_LEARNING, *_OF_STUDIES),
        "figures that need the outcomes of people who get none are now undefined",
        rows=_any_row,
        applies=lambda audit: audit.fails(LABELS),
    ),
    MethodChange(
        3,
        ("groups.csv", *_OF_MODELS),
        "models' rates and ratios are now over all applicants, with a label or without",
        rows=lambda row: row.get("subject") not in ("label", "decision"),
        applies=lambda audit: audit.has_unlabelled or audit.params.normalize.window > 1,
    ),
    MethodChange(
        3,
        (*_OF_RATES, "counts.csv"),
        "people now count once, and months are compared but not pooled across a change of rule",
        rows=_any_row,
        applies=lambda audit: audit.fails(ONE_ROW_EACH, NEW_PEOPLE, SAME_RULE),
    ),
    MethodChange(
        3,
        (
            *_OF_RATES,
            *_OF_MODELS,
            *_OF_LEARNING,
            *_OF_STUDIES,
            *_files("counts features drift checks"),
        ),
        "many rows with no group and no outcome now count as people, and not as footnotes",
        rows=_any_row,
        applies=lambda audit: audit.audits_more_rows,
    ),
    MethodChange(
        4,
        ("checks.csv",),
        "your own checks now see every row, in the types that pandas would give",
        rows=lambda row: row.get("check", "").lower().startswith("expect"),
    ),
    MethodChange(
        4,
        ("checks.csv",),
        "these checks now cover every row of a large file",
        rows=lambda row: (
            row.get("check") in ("blank_column", "two_groups", "some_weight", "repeated_id")
        ),
        applies=lambda audit: audit.checked_a_sample,
    ),
    MethodChange(
        5,
        (*_OF_RATES, *_OF_MODELS, *_OF_LEARNING, *_OF_STUDIES, *_files("local_law_144 premises")),
        "non-answers, such as Unknown, are no longer judged as groups",
        rows=_any_row,
        applies=lambda audit: audit.judged_non_answers,
    ),
    MethodChange(
        5,
        (
            *(*_OF_RATES, *_OF_MODELS, *_OF_LEARNING, *_OF_STUDIES),
            *_files("counts features drift checks local_law_144 premises"),
        ),
        "money, percents, merged cells, footnotes and text in bytes are now read for what they are",
        rows=_any_row,
        applies=lambda audit: audit.reads_otherwise,
    ),
    MethodChange(
        6,
        ("local_law_144.csv",),
        "categories under 2% now have a ratio unless params give a reason; strata and people with "
        "no decision have rows",
        rows=lambda row: (
            bool(row.get("stratum"))
            or not row.get("metric", "").endswith(("_rate", "unknown_rows"))
        ),
    ),
    MethodChange(
        7,
        ("groups.csv", *_OF_MODELS),
        "trees are now LightGBM's, and models are chosen by AUC at the deployed share favoured, "
        "where the test rows are enough to judge them",
        rows=lambda row: row.get("subject") not in ("label", "decision"),
    ),
    MethodChange(
        7,
        (*_OF_LEARNING, *_OF_STUDIES),
        "probes are now LightGBM's, and networks train only where test rows can judge them",
        rows=_any_row,
    ),
]
METHODS = max(change.methods for change in METHOD_CHANGES)
