"""Read the members of a list from an answer."""
