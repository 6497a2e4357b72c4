"""Versions are commits and environments are branches: history, restore, merge and sync."""
