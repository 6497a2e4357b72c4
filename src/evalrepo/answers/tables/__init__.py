"""Hold an agent's rows against the trusted ones.

cells      each trusted column says how cells are read for it
amounts    a column's numbers, in the trusted column's units
columns    which of the agent's columns is which
rows       which of the agent's rows is which
compare    the verdict
difference the rows that are missing, extra or different
"""
