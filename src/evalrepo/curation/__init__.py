"""Grow and tend evaluations. Each change is a proposal first, made through the comment-keeping editor."""
