"""`python -m reaudit.tasks STAGE [METHOD]`: the command behind every stage in dvc.yaml."""

import gc
import os
import sys

from reaudit.base.environment import NO_TELEMETRY, ONE_THREAD, collect_seldom

if __name__ == "__main__":
    os.environ.update(ONE_THREAD | NO_TELEMETRY)
    collect_seldom()
    from reaudit.tasks.runner import main

    status = main(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
