"""Evaluations and metrics: their models, the catalog that finds them, and validation."""
