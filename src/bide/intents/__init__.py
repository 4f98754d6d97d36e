"""What a standing intent is, and how it is read from words and stored. `faculties/intents` runs it."""
