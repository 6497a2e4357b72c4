"""Numbers, dates and tables: parse them, read them out of prose, compare them. Pure."""
