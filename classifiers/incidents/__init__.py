"""Which issues share one underlying fault."""
