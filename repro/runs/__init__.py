"""A run's life: requested, advanced a job at a time, and judged."""
