"""Hold an agent's rows against the trusted ones."""
