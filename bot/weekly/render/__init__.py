"""The report in words, as a page, and for programs."""
