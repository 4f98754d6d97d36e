"""Word lists and phrase patterns, apart from the logic that uses them. A few hold other languages too."""
