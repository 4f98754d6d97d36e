"""The default compactor: language rules and MiniLM, with no key and no network."""

from bide.memory.embedded.compactor import EmbeddedCompactor
from bide.memory.embedded.resolver import resolve

__all__ = ["EmbeddedCompactor", "resolve"]
