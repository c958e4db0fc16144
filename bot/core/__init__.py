"""The one core of every way in: read an issue, decide what it lacks, and write that."""
