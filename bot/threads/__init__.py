"""How a stored thread stands. The weekly report, `waiting` and `today` all read it this way."""
