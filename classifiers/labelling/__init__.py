"""The model that labels an issue, and how it is trained and measured."""
