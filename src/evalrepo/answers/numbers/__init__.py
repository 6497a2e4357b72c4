"""Read numbers out of prose."""
