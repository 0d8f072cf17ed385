"""A reproducible fairness audit for tabular decisions."""

from typing import TYPE_CHECKING, Any

from reaudit.base.errors import InputError

if TYPE_CHECKING:
    from reaudit.quick_audit import Audit, audit

__all__ = ["Audit", "InputError", "audit"]


def __getattr__(name: str) -> Any:
    # Every stage imports this package, and some must start without pandas.
    if name in __all__:
        from reaudit import quick_audit

        return getattr(quick_audit, name)
    if name == "__version__":
        from importlib.metadata import version

        return version("reaudit")
    raise AttributeError(f"module 'reaudit' has no attribute {name!r}")
