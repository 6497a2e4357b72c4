"""Check an AI agent's answers against trusted numbers, and keep the checks in git."""

__all__: list[str] = []
