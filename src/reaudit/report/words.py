"""Small pieces of English."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from reaudit.base import rows as schema
from reaudit.base.metrics import LIKE_FOR_LIKE_GAP, METRICS
from reaudit.base.outcomes import Outcome
from reaudit.report.context import Context
from reaudit.settings.columns import END_TO_END


def listed(items: Iterable[str], limit: int = 4) -> str:
    """a; a and b; a, b and c; a, b and 3 more."""
    names = list(dict.fromkeys(items))
    if len(names) > limit:
        names = [*names[: limit - 1], f"{len(names) - limit + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def who(row: Mapping[str, Any], *more: str) -> str:
    """A group with its attribute: "Female (sex)", or "sex 2" where the file has bare codes."""
    within = [f"within {stratum_name(row)}"] if row.get("stratum") else []
    name = named(row, "group")
    details = [*([row["attribute"]] if name == row["group"] else []), *within, *about(row), *more]
    return f"{name} ({', '.join(details)})" if details else name


def stratum_name(row: Mapping[str, Any]) -> str:
    name: str = row["stratum"]
    return f"{name}(blank)" if name.endswith("=") else name


def about(row: Mapping[str, Any]) -> list[str]:
    """What tells a finding on a stage, an amount or an unexplained gap from the usual one."""
    subject = row.get("subject", "")
    own = [] if subject in ("", schema.LABEL, schema.DECISION) else [subject_name(subject)]
    return [*own, *(["like for like"] if row.get("metric") == LIKE_FOR_LIKE_GAP else [])]


def subject_name(subject: str) -> str:
    return "end to end" if subject == END_TO_END else subject


def whose_ratio(row: Mapping[str, Any], context: Context) -> str:
    """As `who`, with the metric where the policy has several."""
    is_plain = len(context.params.policy.judged) == 1 or row["metric"] not in METRICS
    return who(row) if is_plain else who(row, context.ratio_name(row["metric"]))


def named(row: Mapping[str, Any], side: str) -> str:
    """The row's group or reference. In a sentence, a bare code or "no" would be misread."""
    name: str = row[side]
    is_a_name = any(map(str.isalpha, name)) and name.lower() not in ("yes", "no", "true", "false")
    return name if is_a_name else f"{row['attribute']} {name}"


def with_article(noun: str) -> str:
    return f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"


def rate_words(metric: str, context: Context, verb: str = "were") -> str:
    """Follows a percentage: what share of whom a policy metric compares."""
    return outcome_words(METRICS[metric].outcome, context, verb)


def outcome_words(outcome: Outcome, context: Context, verb: str = "were") -> str:
    among = f"of those {context.happened(outcome.among)} " if outcome.among else ""
    return f"{among}{verb} {context.happened(outcome)}"


class LimitWords(NamedTuple):
    name: str
    past: str
    within: str
    figure: str

    def __str__(self) -> str:
        return f"the {self.name} of {self.figure}"


def limit_words(metric: str, context: Context) -> LimitWords:
    figure = context.ratio(context.params.policy.limit(METRICS[metric]))
    if METRICS[metric].worse == "lower":
        return LimitWords("floor", "under", "above", figure)
    return LimitWords("ceiling", "over", "below", figure)


def limit_of(row: Mapping[str, Any], context: Context) -> LimitWords:
    """As `limit_words`, for a row of any kind. A gap's tolerance can depend on the row."""
    if row["metric"] in METRICS:
        return limit_words(row["metric"], context)
    return LimitWords("tolerance", "worse than", "better than", context.figure(row, row["limit"]))


def outcome_name(subject: str, context: Context) -> str:
    if subject in context.params.columns.measured_amounts:
        return subject
    return f"the share who were {context.about(subject).audited}"


def limits_on(metrics: Iterable[str], context: Context, *, past: bool = False) -> str:
    """Such as "above the floor of 0.80", and on which ratios unless it is the usual one."""
    names: dict[LimitWords, list[str]] = defaultdict(list)
    for metric in dict.fromkeys(metrics):
        names[limit_words(metric, context)].append(f"the {context.ratio_name(metric)}")
    joiner = " or " if past else " and "
    return f",{joiner}".join(
        f"{limit.past if past else limit.within} {limit}"
        + ("" if context.judges_impact_only else f" on {joiner.join(ratios)}")
        for limit, ratios in names.items()
    )


def chance(share: float, draws: int) -> str:
    """A simulated rate, which is never known to be exactly 0 or 1."""
    if share <= 3 / draws:
        return f"under {100 * max(10 / draws, 0.001):.2g}%"
    return "over 99%" if share > 0.99 else f"{share:.1%}" if share < 0.1 else f"{share:.0%}"


def setting_changes(changes: dict[str, tuple[str, str]]) -> str:
    """From `judging_changes`."""
    return "; ".join(
        f"the {key.removeprefix('policy.').replace('_', ' ') if key.startswith('policy.') else key}"
        f"{' setting' * key.startswith('ingest.')} went from {then} to {now}"
        for key, (then, now) in changes.items()
    )
