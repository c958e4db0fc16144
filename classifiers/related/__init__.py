"""Finding the older issues that an issue resembles."""
