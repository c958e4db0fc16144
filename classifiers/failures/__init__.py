"""The known failures that an issue matches, and the facts that it lacks."""
