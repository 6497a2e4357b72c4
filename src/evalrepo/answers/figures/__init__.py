"""Find several named figures in one answer, each under its own name."""
