"""What needs a person today: a stored row for each issue, kept up to date, and the list of them."""
