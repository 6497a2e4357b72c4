"""Change and merge definition files, keeping every byte that need not change."""
