"""bide: a self-hosted runtime for an AI agent that lives with its owner for years."""
