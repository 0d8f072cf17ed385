"""Compares a snapshot with the one before it."""

from collections import Counter
from collections.abc import Iterator

from reaudit.base.matching import counted, match_key, name_key
from reaudit.reading.account import Ingested
from reaudit.settings.columns import Columns
from reaudit.settings.ingest import Validation
from reaudit.validation.profile import ColumnProfile, ColumnTally, Profile
from reaudit.validation.results import CheckResult, check_result

_MAX_LISTED = 8
_WOULD_HAVE_BEEN_NAMED = 3
_PLURALS = {"number": "numbers", "date": "dates", "category": "categories"}


def repeated_file(sha256: str, earlier: dict[str, str], settings: Validation) -> CheckResult:
    """Check that the file differs from each earlier snapshot's, whose hashes are in `earlier`."""
    twin = next((name for name, other in earlier.items() if other == sha256), None)
    fault = f"This is the same file as {twin}, so its people would count twice." if twin else ""
    return check_result("repeated_file", "", fault, settings.repeated_file)


def check_changes(
    now: Profile,
    before: Profile,
    tally: ColumnTally,
    ingested: Ingested,
    settings: Validation,
    columns: Columns,
    *,
    since: str,
    min_rows: int,
) -> Iterator[CheckResult]:
    """Compare a snapshot with the one named `since`, naming no value of under `min_rows` rows."""
    jumped = max(now.rows, before.rows) > settings.row_count_factor * min(now.rows, before.rows)
    fault = f"The row count went from {before.rows:,} in {since} to {now.rows:,}."
    yield check_result("row_count_jump", "", fault if jumped else "", settings.row_count_jump)

    in_file = set(map(name_key, ingested.file_columns))
    sources = tally.compared_columns()
    for old in before.columns:
        fault = f"The column {old.name!r} was in {since} and is gone."
        is_gone = name_key(old.name) not in in_file
        yield check_result("column_gone", old.name, fault if is_gone else "", settings.column_gone)
        new = now.column(old.name)
        if new is None:
            continue
        went_blank = new.blank_rows == now.rows and old.blank_rows < before.rows
        fault = f"The column {new.name!r} had values in {since} and has gone blank."
        yield check_result("gone_blank", new.name, fault if went_blank else "", settings.gone_blank)
        if new.type is None or old.type is None:
            continue
        fault = (
            f"{new.name!r} held {_PLURALS[old.type]} in {since} and now holds {_PLURALS[new.type]}."
        )
        yield check_result(
            "type_changed", new.name, fault if new.type != old.type else "", settings.type_changed
        )
        if new.type == old.type == "category":
            counts = tally.categories[sources[new.name]]
            fault = _new_categories(
                _regrouped(old, columns), new, counts, before.rows / now.rows, min_rows
            )
            yield check_result("new_category", new.name, fault, settings.new_category)

    for role, value in now.unfavourable.items():
        earlier = before.unfavourable.get(role, value)
        fault = (
            f"The {role} {value!r} was read as unfavourable, where earlier snapshots had "
            f"{earlier!r}. If it means something else, say so in columns.{role}."
        )
        is_new = match_key(earlier) != match_key(value)
        yield check_result("new_category", role, fault if is_new else "", settings.new_category)


def _regrouped(old: ColumnProfile, columns: Columns) -> ColumnProfile:
    """A group that `merge` has renamed since the earlier profile is not a new one."""
    known = [*old.categories, *old.earlier_categories]
    renamed = [columns.group_name(old.name, category) for category in known]
    return old.model_copy(update={"earlier_categories": known + renamed})


def _new_categories(
    old: ColumnProfile,
    now: ColumnProfile,
    counts: Counter[str],
    earlier_scale: float,
    min_rows: int,
) -> str:
    """Describe the categories that are new since the earlier profile, or return "".

    A profile does not name rare categories. If it had some, a category is reported only if it is
    now so common that it would almost certainly have been named.
    """
    known = set(map(match_key, [*old.categories, *old.earlier_categories]))
    minimum = _WOULD_HAVE_BEEN_NAMED * min_rows / earlier_scale if old.unnamed_rows else 1
    new = sorted((-n, v) for v, n in counts.items() if n >= minimum and match_key(v) not in known)
    if not new:
        return ""
    named = [f"{v!r} ({counted(-n, 'row')})" for n, v in new[:_MAX_LISTED] if v in now.categories]
    if rest := len(new) - len(named):
        named.append(f"{rest:,} too small or too many to name")
    or_rare = ", or rare before" if old.unnamed_rows else ""
    return f"New in {old.name!r}{or_rare}: {', '.join(named)}."
