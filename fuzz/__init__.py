"""Fuzzers, which `make fuzz` runs outside CI. What one finds becomes a row in `tests/`."""
