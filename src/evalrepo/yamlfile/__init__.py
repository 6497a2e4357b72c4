"""YAML files: read them with each value's line, check them against a model, and edit them in place."""
