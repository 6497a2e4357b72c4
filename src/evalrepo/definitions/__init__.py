"""What people write: evaluations, metrics and environments."""
