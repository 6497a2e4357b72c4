"""From a definition and evidence to verdicts and the gate. Pure."""
