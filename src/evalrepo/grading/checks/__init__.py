"""The checks: pure functions of a question and one attempt's evidence."""
