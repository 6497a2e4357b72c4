"""The one doorway to git. It takes and returns plain values."""
