"""Small pieces of English."""

from collections.abc import Iterable, Mapping
from typing import Any

from reaudit.report.context import Context


def listed(items: Iterable[str], limit: int = 4) -> str:
    """a; a and b; a, b and c; a, b and 3 more."""
    names = list(dict.fromkeys(items))
    if len(names) > limit:
        names = [*names[: limit - 1], f"{len(names) - limit + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def plural(amount: int, one: str, many: str) -> str:
    return f"{amount:,} {one if amount == 1 else many}"


def who(row: Mapping[str, Any]) -> str:
    """A group with its attribute: "Female (sex)", or "sex 2" where the file has bare codes."""
    within = [f"within {row['stratum']}"] if row.get("stratum") else []
    name = named(row, "group")
    details = [row["attribute"]] * (name == row["group"]) + within
    return f"{name} ({', '.join(details)})" if details else name


def named(row: Mapping[str, Any], side: str) -> str:
    """The row's group or reference. A bare code in a sentence would read as a figure."""
    name: str = row[side]
    return name if any(map(str.isalpha, name)) else f"{row['attribute']} {name}"


def rate_words(metric: str, context: Context) -> str:
    """Follows a percentage: what share of whom a policy metric compares."""
    return {
        "impact_ratio": f"were {context.audited}",
        "true_positive_rate_ratio": f"of those {context.deserving} were {context.favoured}",
        "precision_ratio": f"of those {context.favoured} were {context.deserving}",
    }[metric]


def chance(share: float, draws: int) -> str:
    """A simulated rate, which is never known to be exactly 0 or 1."""
    if share <= 3 / draws:
        return f"under {100 * max(10 / draws, 0.001):.2g}%"
    return "over 99%" if share > 0.99 else f"{share:.1%}" if share < 0.1 else f"{share:.0%}"
