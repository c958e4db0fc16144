"""An issue's text, taken apart."""
