"""The command line: parse, call, print. Commands import what they use, to keep start-up fast."""
