"""The agents under test: one module for each kind."""
