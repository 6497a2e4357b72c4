"""Questions in other formats: spreadsheets and suites."""
