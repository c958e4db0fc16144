"""What resolved earlier issues, and whether it applies to a new one."""
