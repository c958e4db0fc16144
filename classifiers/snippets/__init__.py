"""Code and results that reporters paste."""
