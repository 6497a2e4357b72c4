"""Find the days, months, quarters and years in an answer, and choose the one that it commits to."""
