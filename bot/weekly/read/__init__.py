"""The store's issues, as rows that a report can count."""
