"""Great Expectations, loaded without telemetry, logging or its connectors."""

import logging
import os
import sys

# It imports these if they are installed, which takes a fifth of its time. We give it DataFrames.
_CONNECTORS = {"sqlalchemy", "boto3", "botocore"} - set(sys.modules)

os.environ["GX_ANALYTICS_ENABLED"] = "false"
sys.modules.update(dict.fromkeys(_CONNECTORS))  # type: ignore[arg-type]
try:
    import great_expectations as gx
finally:
    for _name in _CONNECTORS:
        del sys.modules[_name]

# Its log quotes cell values, and says nothing that the results do not.
_log = logging.getLogger("great_expectations")
_log.handlers, _log.propagate = [logging.NullHandler()], False

__all__ = ["gx"]
