"""The five views of the chain. Each only reads, and says "unknown" rather than guess."""
