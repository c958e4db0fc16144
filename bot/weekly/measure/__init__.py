"""From rows to the report's figures."""
