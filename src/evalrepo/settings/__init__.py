"""Environments' files: the agent, the warehouse, the gate, variables, secrets and prices."""
