"""The default compactor: language rules and MiniLM, with no key and no network."""

from bide.memory.embedded.compactor import EmbeddedCompactor

__all__ = ["EmbeddedCompactor"]
