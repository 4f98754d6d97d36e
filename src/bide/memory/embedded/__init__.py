"""The default compactor: one small trained encoder, with no key and no network."""

from bide.memory.embedded.compactor import EmbeddedCompactor, resolve

__all__ = ["EmbeddedCompactor", "resolve"]
