"""What changed between two versions of the definitions, whether it weakens a check, and how two changes merge."""
