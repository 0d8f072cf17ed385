"""Great Expectations, loaded without telemetry, logging or its connectors."""

import logging
import os
from typing import Any

from reaudit.base.environment import hidden

os.environ["GX_ANALYTICS_ENABLED"] = "false"
with hidden("sqlalchemy", "boto3", "botocore"):
    import great_expectations
    from great_expectations.data_context.types.base import ProgressBarsConfig

# Its log quotes cell values, and says nothing that the results do not.
_log = logging.getLogger("great_expectations")
_log.handlers, _log.propagate = [logging.NullHandler()], False

gx: Any = great_expectations
__all__ = ["ProgressBarsConfig", "gx"]
