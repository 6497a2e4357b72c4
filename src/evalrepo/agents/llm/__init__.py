"""Calls to language models: one module for each vendor, and the judge."""
