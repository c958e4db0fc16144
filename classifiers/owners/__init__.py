"""Who might take an issue: whoever handled its like, or whom CODEOWNERS names."""
