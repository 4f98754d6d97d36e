"""bide: a self-hosted runtime for an AI agent that lives with its owner for years."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bide.client import Client

__all__ = ["Client"]


def __getattr__(name: str) -> object:
    # Loaded on use, so that `import bide.memory` brings no HTTP library.
    if name == "Client":
        return import_module("bide.client").Client
    raise AttributeError(f"module 'bide' has no attribute {name!r}")
