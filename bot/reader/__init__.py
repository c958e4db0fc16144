"""An optional language model as a second reader. It has no tools, and its claims count only with evidence."""
