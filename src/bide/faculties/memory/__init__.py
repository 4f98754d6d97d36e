"""Memory as a faculty: its tools, forgetting, and changes to many notes at once."""
