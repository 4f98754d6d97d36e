"""A real anvil node."""
