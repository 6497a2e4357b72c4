"""Numbers, dates and tables in answers: parse them, read them out of prose, compare them. Pure."""
