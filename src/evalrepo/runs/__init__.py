"""Plan, collect, store and regrade runs."""

SCHEMA_VERSION = 1  # of the report, and of all else that `--json` prints
