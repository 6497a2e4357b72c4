"""Short, stable names for JSON trees."""

import hashlib
import json


def digest(tree: object) -> str:
    """Stored runs hold these, so the recipe never changes."""
    return hashlib.sha256(json.dumps(tree, sort_keys=True).encode()).hexdigest()[:24]
