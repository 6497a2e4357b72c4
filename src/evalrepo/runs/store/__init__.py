"""Runs, baselines and journals, kept in git."""
