"""Read the name that an answer commits to: its candidates, the claims made of them, and the choice among those."""
