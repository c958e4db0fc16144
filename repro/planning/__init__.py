"""From an issue's facts to an environment that can be built."""
