"""Pipelines for GitHub and GitLab, and the steps that they call."""
