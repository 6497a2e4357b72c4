"""Explain failures, find the commit behind them, propose fixes and watch for drift."""
