"""A private copy of what bide uses on Base, on anvil, for trying everything without money."""
