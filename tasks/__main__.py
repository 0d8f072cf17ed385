"""`python -m reaudit.tasks STAGE [METHOD]`: the command behind every stage in dvc.yaml."""

import os
import sys

from reaudit.environment import NO_TELEMETRY, ONE_THREAD

if __name__ == "__main__":
    os.environ.update(ONE_THREAD | NO_TELEMETRY)
    from reaudit.tasks.runner import main

    sys.exit(main(sys.argv[1:]))
