"""The published tables."""

import pandas as pd

from reaudit.base import published
from reaudit.report.inputs import AuditResults

_EVEN_IF_SKIPPED = (published.PROXIES, published.REPRESENTATIONS, published.REPRESENTATION_GROUPS)


def published_tables(results: AuditResults) -> dict[str, pd.DataFrame]:
    """Each stage's tables that have a published table's name."""
    tables = {table.name: table.of() for table in _EVEN_IF_SKIPPED} | {
        name: table
        for result in vars(results).values()
        for name, table in vars(result).items()
        if name in published.TABLES and isinstance(table, pd.DataFrame)
    }
    found = results.alternatives
    return tables | {
        "groups": pd.concat(
            [results.measured.groups, results.month.window_groups, found.model_groups]
        ),
        "models": pd.concat([found.models, found.challenger_models]),
    }
