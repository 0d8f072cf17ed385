"""Estimators that users pickled under the first release look for this class here."""

from reaudit.learning.fitted import Fitted

__all__ = ["Fitted"]
