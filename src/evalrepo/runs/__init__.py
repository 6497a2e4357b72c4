"""Plan, execute, score and store runs. A run passes through plan, execute, score and store/refs, in that order."""

SCHEMA_VERSION = 1  # of the report, and of all else that `--json` prints
