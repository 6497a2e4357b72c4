"""Plan, collect, store and regrade runs."""
