"""An issue's page, and what can be done there."""
