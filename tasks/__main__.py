"""`python -m reaudit.tasks STAGE [METHOD]`: the command behind every stage in dvc.yaml."""

import gc
import os
import sys

from reaudit.base.environment import NO_TELEMETRY, ONE_THREAD

if __name__ == "__main__":
    os.environ.update(ONE_THREAD | NO_TELEMETRY)
    # Imports make a million lasting objects, which frequent collections would walk in vain.
    gc.set_threshold(50_000)
    from reaudit.tasks.runner import main

    status = main(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
