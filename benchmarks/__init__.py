"""Measurements of evalrepo as whole processes. Run one with `python -m benchmarks.NAME`."""
