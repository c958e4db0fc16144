"""How much an issue needs a person: its harm, what last happened in its thread, and the sum of it all."""
