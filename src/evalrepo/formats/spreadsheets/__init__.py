"""Questions in CSV, TSV and xlsx files."""
