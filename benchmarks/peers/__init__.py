"""The same work through other tools. They run in an environment of their own, which `make bench` builds."""
